#include "matrix/backend/cuda/modules.h"

#include "matrix/backend/cuda/compiler.h"
#include "matrix/backend/cuda/source.h"
#include "matrix/base/list.h"
#include "matrix/base/runtime.h"

enum { BUCKETS = 4096 };

static lmi_module *modules[BUCKETS];

typedef LMI_LIST(lmi_module *) module_list;

static module_list orders;

static lmi_module **place_of(const lmi_task *task, const lmi_kernel *kernel, lmi_key *key)
{
    lmi_key_of(task, kernel, key);
    lmi_module **place =
        &modules[(lmi_hash(LMI_HASH_START, key->bytes, key->size) >> 32) % BUCKETS];
    while (*place &&
           ((*place)->key_size != key->size || memcmp((*place)->key, key->bytes, key->size) != 0))
        place = &(*place)->next;
    return place;
}

lmi_module *lmi_find_module(const lmi_task *task, const lmi_kernel *kernel)
{
    lmi_key key;
    lmi_module *module = *place_of(task, kernel, &key);
    return module && module->function ? module : NULL;
}

/* NULL if it is new and there is no memory. */
static lmi_module *module_for(const lmi_task *task, const lmi_kernel *kernel)
{
    lmi_key key;
    lmi_module **place = place_of(task, kernel, &key);
    if (*place)
        return *place;
    lmi_module *made = calloc(1, sizeof *made + key.size);
    if (!made || !(made->job.source = lmi_source_of(task, kernel))) {
        free(made);
        return NULL;
    }
    made->key_size = key.size;
    memcpy(made->key, key.bytes, key.size);
    return *place = made;
}

/* ---- Ordering ------------------------------------------------------------------------------- */

static void guess(const lmi_launcher *launcher, const lmi_kernel *kernel)
{
    lmi_module *module = module_for(launcher->task, kernel);
    if (module && !module->loaded)
        lmi_start_job(&module->job, true);
}

/* It counts when it is first needed, so that the count does not depend on when it comes. */
static lm_status start(lmi_module *module)
{
    const lm_status status = module ? lmi_expect_exit_handlers() : lmi_out_of_host_memory();
    if (status)
        return status;
    lmi_runtime.compiles += !module->is_counted;
    module->is_counted = true;
    lmi_start_job(&module->job, false);
    return LM_OK;
}

static lm_status order(lmi_module *module)
{
    for (int o = 0; o < orders.count; o++)
        if (orders.items[o] == module)
            return LM_OK;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    const lm_status status = LMI_MAKE_ROOM(orders, 1) ? start(module) : lmi_out_of_host_memory();
    if (!status)
        orders.items[orders.count++] = module;
    return status;
}

lm_status lmi_order_module(lmi_launcher *launcher, const lmi_kernel *kernel)
{
    lmi_module *module = module_for(launcher->task, kernel);
    if (module && module->function)
        return LM_OK;
    const lm_status status = order(module);
    if (!status && lmi_can_guess() && lmi_job_is_pending(&module->job))
        launcher->guess = guess;
    return status;
}

bool lmi_has_orders(void) { return orders.count > 0; }

bool lmi_orders_are_pending(void)
{
    for (int o = 0; o < orders.count; o++)
        if (lmi_job_is_pending(&orders.items[o]->job))
            return true;
    return false;
}

void lmi_forget_orders(void) { orders.count = 0; }

/* ---- Loading -------------------------------------------------------------------------------- */

static lm_status await(lmi_module *const *wanted, int count)
{
    lmi_unlock();
    for (int m = 0; m < count; m++)
        lmi_await_job(&wanted[m]->job);
    lmi_take_lock();
    return lmi_cuda_enter();
}

static lm_status load(lmi_module *module)
{
    lm_status status;
    CUmodule loaded;
    if (module->loaded)
        return LM_OK;
    if ((status = lmi_finish_job(&module->job)) ||
        (status = LMI_CUDA(cuModuleLoadData, &loaded, module->job.code)))
        return status;
    module->loaded = loaded;
    free(module->job.source);
    free(module->job.code);
    module->job.source = module->job.code = NULL;
    return LM_OK;
}

static lm_status find_function(const lmi_module *module, const char *name, CUfunction *function)
{
    CUfunction found = NULL;
    const lm_status status = LMI_CUDA(cuModuleGetFunction, &found, module->loaded, name);
    *function = status ? NULL : found;
    return status;
}

lm_status lmi_load_modules(void)
{
    const bool lets_go = !lmi_runtime.is_flushing && lmi_orders_are_pending();
    const module_list own = orders;
    orders = (module_list){0};
    lm_status status = lets_go ? await(own.items, own.count) : LM_OK;
    for (int o = 0; o < own.count && !status; o++)
        if (!(status = load(own.items[o])))
            status = find_function(own.items[o], "lazymat", &own.items[o]->function);
    free(own.items);
    return status;
}

lm_status lmi_load_functions(const char *file, const char *const *names, CUfunction *functions,
                             int count)
{
    if (functions[count - 1])
        return LM_OK;
    lmi_module *module = module_for(&(lmi_task){0}, &(lmi_kernel){.file = file});
    lm_status status = start(module);
    if (!status && !lmi_runtime.is_flushing && lmi_job_is_pending(&module->job))
        status = await(&module, 1);
    if (!status)
        status = load(module);
    for (int f = 0; f < count && !status; f++)
        status = find_function(module, names[f], &functions[f]);
    return status;
}
