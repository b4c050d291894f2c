/* The commands for scenes, in a build without GDAL. */
#include "flags.h"

static void refuse(void)
{
    CLI_FAIL(LM_ERR_ARGUMENT, "scenes need GDAL, and this lazymat was built without it: "
                              "install libgdal-dev, and configure --with-gdal");
}

void cli_train_scene(int argc, char **argv)
{
    static const char doc[] =
        "Learn the land cover of a scene. This lazymat cannot, since it was built without "
        "GDAL."
        "\vExample:\n"
        "  ./configure --with-gdal && make";
    if (argc == 2 && argv[1][0] == '-') /* for --help or --usage */
        cli_parse(argc, argv, NULL, doc, &(cli_group){0});
    refuse();
}

void cli_predict_scene(const cli_request *request)
{
    (void)request;
    refuse();
}
