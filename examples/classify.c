/* classify MODEL IMAGE: the class of a PNG, JPEG or TIFF, by a model from `lazymat train cnn`. */
#include <lazymat/cnn.h>
#include <lazymat/examples.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return fputs("usage: classify MODEL IMAGE\n", stderr), 2;
    lm_model_file *file = lm_model_file_open(argv[1], "cnn", 1);
    lm_cnn *cnn = lm_model_file_cnn(file, "");
    lm_classes *names = cnn ? lm_model_file_classes(file, "data.classes") : NULL;
    lm_preprocessing *form = names ? lm_model_file_preprocessing(file, "data.preprocessing") : NULL;
    lm_examples *image = form ? lm_preprocessing_read(form, argv[2], NULL) : NULL;
    lm_mat x = image ? lm_preprocessing_apply(form, image) : LM_NONE;
    double best = lm_valid(x) ? lm_value(lm_colwise_argmax(lm_cnn_forward(cnn, x))) : -1;
    bool ok = best >= 0 && puts(lm_classes_name(names, (int64_t)best)) >= 0;
    lm_free(x), lm_examples_free(image), lm_preprocessing_free(form);
    lm_classes_free(names), lm_cnn_free(cnn), lm_model_file_free(file);
    return ok ? 0 : 1;
}
