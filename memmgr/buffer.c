#include "memmgr/buffer.h"

#include <string.h>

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

bool lmi_buffer_reserve(lmi_buffer *buffer, lm_device device)
{
    if (buffer->copies[device].data)
        return true;
    const size_t bytes = lmi_buffer_bytes(buffer, device);
    if (bytes == 0)
        return true;
    lmi_block *block = lmi_pool_take(&lmi_memory.pools[device], bytes);
    if (block)
        buffer->copies[device] =
            (lmi_copy){block->data, lmi_padded(buffer->extent.rows, device), block, false};
    return block != NULL;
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
        status = lmi_memory.bus.link->queue_zero(copy->data, lmi_buffer_bytes(buffer, device));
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
    for (int device = LM_CPU; device <= LM_GPU; device++) {
        if (buffer->copies[device].block)
            lmi_pool_give_back(&lmi_memory.pools[device], buffer->copies[device].block);
        buffer->copies[device] = (lmi_copy){0};
    }
}
