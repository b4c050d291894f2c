/* A sink, for callers with formats of their own. */

#include "sink.h"

lm_file_writer *lm_file_writer_open(const char *path)
{
    if (lmio_check_path(path))
        return NULL;
    const size_t size = strlen(path) + 1;
    lm_file_writer *writer = lmio_allocate(0, sizeof *writer + size, path);
    if (writer && lmio_sink_open(writer, memcpy(writer + 1, path, size)) == LM_OK)
        return writer;
    free(writer);
    return NULL;
}

void lm_file_writer_add(lm_file_writer *writer, const void *bytes, size_t size)
{
    if (writer && size > 0)
        lmio_sink_write(writer, bytes, size);
}

const char *lm_file_writer_temporary(const lm_file_writer *writer)
{
    if (!lmio_is_given(writer, __func__))
        return NULL;
    if (writer->temporary[0])
        return writer->temporary;
    return LMIO_FAIL_NULL(LM_ERR_FILE, writer->path,
                          "this format cannot be written to a pipe or a device");
}

lm_status lm_file_writer_close(lm_file_writer *writer, lm_status status)
{
    if (!writer)
        return status ? status : LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "the writer is NULL");
    status = lmio_sink_close(writer, status);
    free(writer);
    return status;
}
