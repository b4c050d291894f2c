/* copy FROM TO [FROM TO]...: reads .npy and safetensors files and writes them again, for
 * exchange.py. It prints each matrix, so that a reader and a writer cannot be wrong alike. */
#include <string.h>

#include <lazymat/io.h>

static void show(const char *name, lm_mat m)
{
    for (int64_t i = 0; i < lm_rows(m); i++)
        for (int64_t j = 0; j < lm_cols(m); j++)
            printf("%s\t%lld\t%lld\t%.17g\n", name, (long long)i, (long long)j, lm_get(m, i, j));
}

static void copy_model(const char *from, const char *to)
{
    enum { MOST = 64 };
    lm_mat matrices[MOST];
    lm_model_file *in = lm_model_file_open(from, NULL, 0), *out = lm_model_file_new("copy", 1);
    int count = 0;
    for (const char *name; count < MOST && (name = lm_model_file_matrix_name(in, count)); count++) {
        matrices[count] = lm_model_file_matrix(in, name, LM_UNTYPED);
        show(name, matrices[count]);
        lm_model_file_add_matrix(out, name, matrices[count]);
    }
    lm_model_file_add_text(out, "note", lm_model_file_text(in, "note"));
    lm_model_file_write(out, to);
    while (count > 0)
        lm_free(matrices[--count]);
    lm_model_file_free(in), lm_model_file_free(out);
}

int main(int argc, char **argv)
{
    for (int k = 1; k + 1 < argc; k += 2) {
        if (strstr(argv[k], ".safetensors")) {
            copy_model(argv[k], argv[k + 1]);
        } else {
            lm_mat m = lm_read_matrix(argv[k], LM_UNTYPED);
            show(argv[k], m);
            lm_write_npy(argv[k + 1], m);
            lm_free(m);
        }
    }
    return lm_last_status() != LM_OK;
}
