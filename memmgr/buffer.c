#include "memmgr/buffer.h"

#include <string.h>

enum { ROOM_FOR_DRIVER = 64 << 20 };

lmi_memory_state lmi_memory;

static lm_device other(lm_device device) { return device == LM_CPU ? LM_GPU : LM_CPU; }

size_t lmi_buffer_bytes(const lmi_buffer *buffer, lm_device device)
{
    const lmi_extent e = buffer->extent;
    return (size_t)(lmi_padded(e.rows, device) * lmi_padded(e.cols, device) * e.size);
}

void lmi_buffer_wrap(lmi_buffer *buffer, void *data, int64_t stride, lm_device home)
{
    buffer->copies[home] = (lmi_copy){.data = data, .stride = stride, .is_current = true};
    buffer->is_wrapped = true;
    buffer->home = home;
}

void lmi_buffer_keep_on_host(lmi_buffer *buffer)
{
    buffer->copies[LM_GPU].is_current = false;
    buffer->is_wrapped = true;
    buffer->home = LM_CPU;
}

static void unlist(lmi_buffer *buffer)
{
    *(buffer->older ? &buffer->older->newer : &lmi_memory.oldest) = buffer->newer;
    *(buffer->newer ? &buffer->newer->older : &lmi_memory.newest) = buffer->older;
}

static void list_as_newest(lmi_buffer *buffer)
{
    buffer->older = lmi_memory.newest;
    buffer->newer = NULL;
    *(buffer->older ? &buffer->older->newer : &lmi_memory.oldest) = buffer;
    lmi_memory.newest = buffer;
}

static void drop_copy(lmi_buffer *buffer, lm_device device)
{
    if (buffer->copies[device].block) {
        lmi_pool_give_back(&lmi_memory.pools[device], buffer->copies[device].block);
        if (device == LM_GPU)
            unlist(buffer);
    }
    buffer->copies[device] = (lmi_copy){0};
}

static bool spill_one(void)
{
    lmi_buffer *buffer = lmi_memory.oldest;
    while (buffer && buffer->holds)
        buffer = buffer->newer;
    if (!buffer || (buffer->copies[LM_GPU].is_current &&
                    (!lmi_buffer_reserve(buffer, LM_CPU) || lmi_buffer_refresh(buffer, LM_CPU))))
        return false;
    drop_copy(buffer, LM_GPU);
    return true;
}

void lmi_spill_all(void)
{
    while (spill_one())
        continue;
}

bool lmi_make_way_for_driver(void)
{
    lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    const size_t before = pool->reserved;
    do
        lmi_pool_trim(pool, 0);
    while (before - pool->reserved < ROOM_FOR_DRIVER && spill_one());
    return pool->reserved < before;
}

/* Padded products read the padding by design. Under a sanitizer it is NaN: that spoils any result
 * which depends on it, and leaves the reports of unwritten memory to real elements. */
static void poison_padding(const lmi_buffer *buffer)
{
    const lmi_copy *copy = &buffer->copies[LM_GPU];
    const size_t size = (size_t)buffer->extent.size, cols = (size_t)buffer->extent.cols;
    const size_t column = (size_t)buffer->extent.rows * size, pitch = (size_t)copy->stride * size;
    const size_t after = lmi_buffer_bytes(buffer, LM_GPU) - cols * pitch;
    const lmi_link *link = lmi_memory.bus.link;
    if (pitch > column)
        link->queue_fill((lmi_runs){NULL, copy->data + column, pitch - column, cols, pitch}, 0xff);
    if (after)
        link->queue_fill(lmi_one_run(copy->data + cols * pitch, after), 0xff);
}

bool lmi_buffer_reserve(lmi_buffer *buffer, lm_device device)
{
    lmi_copy *copy = &buffer->copies[device];
    if (device == LM_GPU && copy->block) {
        unlist(buffer);
        list_as_newest(buffer);
    }
    if (copy->data)
        return true;
    lmi_pool *pool = &lmi_memory.pools[device];
    const size_t bytes = lmi_buffer_bytes(buffer, device);
    if (bytes == 0 || !lmi_pool_could_hold(pool, bytes))
        return bytes == 0;
    lmi_block *block;
    while (!(block = lmi_pool_take(pool, bytes)))
        if (device != LM_GPU || !spill_one())
            return false;
    *copy = (lmi_copy){block->data, lmi_padded(buffer->extent.rows, device), block, false};
    if (device == LM_GPU)
        list_as_newest(buffer);
    if (device == LM_GPU && pool->unshared)
        poison_padding(buffer);
    return true;
}

static lm_status send(const lmi_buffer *buffer, lm_device to)
{
    return lmi_bus_copy(&lmi_memory.bus, to, lmi_buffer_grid(buffer, LM_GPU),
                        lmi_buffer_grid(buffer, LM_CPU), buffer->extent);
}

lm_status lmi_buffer_refresh(lmi_buffer *buffer, lm_device device)
{
    lmi_copy *copy = &buffer->copies[device];
    lm_status status = LM_OK;
    if (copy->is_current || !copy->data)
        return LM_OK;
    if (buffer->copies[other(device)].is_current)
        status = send(buffer, device);
    else if (device == LM_GPU)
        status = lmi_memory.bus.link->queue_fill(
            lmi_one_run(copy->data, lmi_buffer_bytes(buffer, device)), 0);
    else
        memset(copy->data, 0, lmi_buffer_bytes(buffer, device));
    /* The caller may write to wrapped memory at any time, so no other copy of it stays current. */
    copy->is_current = !status && !buffer->is_wrapped;
    return status;
}

lm_status lmi_buffer_wrote(lmi_buffer *buffer, lm_device device)
{
    if (buffer->is_wrapped)
        return device == buffer->home ? LM_OK : send(buffer, buffer->home);
    buffer->copies[device].is_current = true;
    buffer->copies[other(device)].is_current = false;
    return LM_OK;
}

void lmi_buffer_forget(lmi_buffer *buffer)
{
    buffer->copies[LM_CPU].is_current = buffer->copies[LM_GPU].is_current = false;
}

void lmi_buffer_release(lmi_buffer *buffer)
{
    drop_copy(buffer, LM_CPU);
    drop_copy(buffer, LM_GPU);
}
