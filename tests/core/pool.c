/* The pool, on addresses that are never touched. */
#include <stdlib.h>

#include "memmgr/pool.h"
#include "tests/harness.h"

enum { KIB = 1024, MIB = 1024 * KIB, ALIGNMENT = 256 };

static struct {
    char *next;
    int live, most_live;
} machine;

static void *take(size_t bytes)
{
    if (machine.live == machine.most_live)
        return NULL;
    char *data = machine.next;
    machine.next += (bytes + MIB) / MIB * MIB;
    machine.live++;
    return data;
}

static void give_back(void *data)
{
    (void)data;
    machine.live--;
}

static lmi_pool new_pool(void)
{
    machine.next = (char *)((uintptr_t)1 << 40); /* NOLINT(performance-no-int-to-ptr) */
    machine.live = 0;
    machine.most_live = INT32_MAX;
    return (lmi_pool){.system = {take, give_back, 0, ALIGNMENT}};
}

static void expect_all_returned(lmi_pool *pool)
{
    assert_int_equal(pool->in_use, 0);
    lmi_pool_trim(pool, 0);
    assert_int_equal(pool->reserved, 0);
    assert_int_equal(machine.live, 0);
    while (pool->spare) {
        lmi_block *record = pool->spare;
        pool->spare = record->next;
        free(record);
    }
}

static void blocks_never_overlap_and_all_merge_again(void **state)
{
    enum { SLOTS = 300 };
    lmi_pool pool = new_pool();
    lmi_block *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    unsigned seed = 1;
    (void)state;
    for (int round = 0; round < 30000; round++) {
        const int s = rand_r(&seed) % SLOTS;
        if (blocks[s])
            lmi_pool_give_back(&pool, blocks[s]);
        sizes[s] = 1 + (size_t)rand_r(&seed) % ((size_t)16 << rand_r(&seed) % 19);
        blocks[s] = lmi_pool_take(&pool, sizes[s]);
        assert_int_equal((uintptr_t)blocks[s]->data % ALIGNMENT, 0);
        for (int t = 0; t < SLOTS; t++)
            if (t != s && blocks[t] && blocks[t]->data < blocks[s]->data + sizes[s])
                assert_true(blocks[t]->data + sizes[t] <= blocks[s]->data);
    }
    for (int s = 0; s < SLOTS; s++)
        lmi_pool_give_back(&pool, blocks[s]);
    expect_all_returned(&pool);
}

static void the_cache_goes_back_before_an_allocation_fails(void **state)
{
    lmi_pool pool = new_pool();
    (void)state;
    machine.most_live = 1;
    lmi_pool_give_back(&pool, lmi_pool_take(&pool, 8 * MIB));
    lmi_block *larger = lmi_pool_take(&pool, 32 * MIB);
    assert_non_null(larger);
    assert_null(lmi_pool_take(&pool, KIB));
    lmi_pool_give_back(&pool, larger);
    expect_all_returned(&pool);
}

static void ever_larger_blocks_do_not_pile_up(void **state)
{
    lmi_pool pool = new_pool();
    (void)state;
    for (size_t size = 100 * MIB; size < 900 * MIB; size += MIB)
        lmi_pool_give_back(&pool, lmi_pool_take(&pool, size));
    assert_in_range(pool.reserved, 1, (size_t)2048 * MIB);
    expect_all_returned(&pool);
}

static void a_limit_below_one_page_still_serves_small_blocks(void **state)
{
    lmi_pool pool = new_pool();
    (void)state;
    pool.limit = 10 * KIB;
    lmi_block *first = lmi_pool_take(&pool, 6 * KIB), *second = lmi_pool_take(&pool, 4 * KIB);
    assert_true(first && second);
    assert_null(lmi_pool_take(&pool, 1));
    lmi_pool_give_back(&pool, first);
    lmi_pool_give_back(&pool, second);
    expect_all_returned(&pool);
}

static void blocks_together_stay_within_the_machine(void **state)
{
    lmi_pool pool = new_pool();
    (void)state;
    pool.system.capacity = 100 * MIB;
    lmi_block *first = lmi_pool_take(&pool, 60 * MIB);
    assert_non_null(first);
    assert_null(lmi_pool_take(&pool, 60 * MIB));
    lmi_pool_give_back(&pool, first);
    expect_all_returned(&pool);
}

static void unshared_blocks_are_exact_and_go_straight_back(void **state)
{
    lmi_pool pool = new_pool();
    (void)state;
    pool.unshared = true;
    lmi_block *block = lmi_pool_take(&pool, 12);
    assert_int_equal(pool.reserved, 12);
    lmi_pool_give_back(&pool, block);
    assert_int_equal(machine.live, 0);
    expect_all_returned(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_never_overlap_and_all_merge_again),
        cmocka_unit_test(the_cache_goes_back_before_an_allocation_fails),
        cmocka_unit_test(ever_larger_blocks_do_not_pile_up),
        cmocka_unit_test(a_limit_below_one_page_still_serves_small_blocks),
        cmocka_unit_test(blocks_together_stay_within_the_machine),
        cmocka_unit_test(unshared_blocks_are_exact_and_go_straight_back),
    };
    return HARNESS_RUN_ONCE(tests);
}
