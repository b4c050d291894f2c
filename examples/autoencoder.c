/* Trains an autoencoder on a file of images, such as MNIST's, and draws the first few above their
 * reconstructions. */
#include <lazymat.h>
#include <lazymat/io.h>
#include <lazymat/nn.h>

static lm_status draw(const char *path, const lm_autoencoder *model, lm_mat images,
                      lm_image_layout layout)
{
    const int64_t pixels = lm_rows(images), n = lm_cols(images) < 10 ? lm_cols(images) : 10;
    lm_mat originals = lm_block(images, 0, 0, pixels, n);
    lm_mat copies = lm_autoencoder_reconstruct(model, originals);
    lm_mat tiles = lm_new(LM_F32, pixels, 2 * n);
    lm_assign(lm_block(tiles, 0, 0, pixels, n), originals);
    lm_assign(lm_block(tiles, 0, n, pixels, n), copies);

    lm_png_options picture = lm_png_defaults();
    picture.tiles_per_row = n;
    picture.zoom = 3;
    const lm_status status = lm_write_png_tiles(path, tiles, layout, &picture);
    lm_free(tiles);
    lm_free(copies);
    return status;
}

static lm_status train_and_draw(const char *path, const lm_dataset *data)
{
    lm_image_layout layout;
    if (!lm_dataset_image_layout(data, &layout))
        return lm_raise(LM_ERR_SHAPE, "the samples are not images");

    lm_mat images = lm_dataset_samples(data);
    const int64_t hidden[] = {64};
    lm_autoencoder *model = lm_autoencoder_new(images, hidden, 1, NULL);
    if (!model)
        return lm_last_status();
    printf("mse_before: %.5f\n", lm_autoencoder_mse(model, images));

    lm_train_options options = lm_train_defaults();
    options.epochs = 5;
    lm_status status = lm_autoencoder_train(model, images, &options);
    if (status == LM_OK) {
        printf("mse_after: %.5f\n", lm_autoencoder_mse(model, images));
        status = draw(path, model, images, layout);
    }
    lm_autoencoder_free(model);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s IMAGES PICTURE.png\n", argv[0]);
        return 2;
    }
    lm_dataset_options options = lm_dataset_defaults();
    options.type = LM_F32;
    lm_dataset *data = lm_dataset_read(argv[1], &options);
    if (!data)
        return 1;
    const lm_status status = train_and_draw(argv[2], data);
    lm_dataset_free(data);
    return status != LM_OK;
}
