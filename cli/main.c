#include <argp.h>
#include <errno.h>
#include <signal.h>

#include "flags.h"
#include "progress.h"

static void info(int argc, char **argv)
{
    static const char doc[] =
        "Show the version, the device that work runs on, the GPU or why there is none, and the "
        "CPU's kernels, threads and BLAS."
        "\vExample:\n"
        "  LAZYMAT_DEVICE=cpu OMP_NUM_THREADS=2 lazymat info";
    if (*cli_parse(argc, argv, NULL, doc, &(cli_group){0}))
        cli_refuse("it takes no arguments");
    for (int k = 0; lm_info_name(k); k++)
        printf("%s: %s\n", lm_info_name(k), lm_info(lm_info_name(k)));
    fflush(stdout);
    /* This fails if LAZYMAT_DEVICE asks for a GPU that is missing. */
    cli_do(lm_set_device(lm_get_device()));
}

/* A member that fails hands its error to member 0 as it leaves. */
static void leave(void) { lm_cluster_leave(); }

static FILE *muted_stderr; /* the real one, in the members that member 0 speaks for */

static void join_cluster(void)
{
    cli_do(lm_cluster_join());
    atexit(leave);
    if (lm_cluster_rank() == 0)
        return;
    muted_stderr = stderr;
    stdout = stderr = cli_got(fopen("/dev/null", "we"));
}

void cli_leave_cluster(void)
{
    const bool is_first = lm_cluster_rank() == 0;
    leave();
    if (!is_first)
        exit(EXIT_SUCCESS);
}

static void train(int argc, char **argv)
{
    static const cli_command kinds[] = {{"autoencoder", cli_train_autoencoder},
                                        {"cnn", cli_train_cnn},
                                        {"codebook", cli_train_codebook},
                                        {"dbn", cli_train_dbn},
                                        {"gp", cli_train_gp},
                                        {"rbm", cli_train_rbm},
                                        {"scene", cli_train_scene},
                                        {0}};
    static const char doc[] =
        "Train a model on DATA, a file with one sample per row.\n\n"
        "Kinds (lazymat train KIND --help lists the options of each):\n"
        "  autoencoder    a network that learns to give back its input\n"
        "  rbm            a restricted Boltzmann machine, which learns features\n"
        "  dbn            a deep belief net: a stack of RBMs with a classifier\n"
        "  codebook       a bag of visual words from an RBM, which classifies images\n"
        "  cnn            a convolutional network, which classifies images\n"
        "  scene          a land-cover classifier, from a scene and some labels\n"
        "  gp             regression by a Gaussian process, exact or sparse"
        "\vExample:\n"
        "  lazymat train autoencoder train.npy --test test.npy --hidden 1000,500 \\\n"
        "      --epochs 3 --seed 1 -o model.safetensors";
    join_cluster();
    cli_dispatch(argc, argv, "kind of model", "KIND DATA [OPTION...]", doc, kinds);
}

static void predict(int argc, char **argv)
{
    join_cluster();
    cli_predict(argc, argv);
}

static const cli_command commands[] = {{"info", info}, {"train", train}, {"predict", predict}, {0}};

static const char help[] =
    "Train and run models, on the CPU or the GPU.\n\n"
    "Commands, each with a --help of its own:\n"
    "  info       show the devices, the BLAS, the threads and the versions\n"
    "  train      train a model on a file of samples\n"
    "  predict    run a saved model on a file of samples"
    "\vExample:\n"
    "  lazymat train autoencoder images.npy -o model.safetensors\n"
    "  lazymat predict model.safetensors new.npy -o reconstructions.csv\n\n"
    "The GPU is used if there is one; LAZYMAT_DEVICE=cpu or gpu decides instead.\n"
    "The exit status is 0, 1 for a failure, or 2 for bad usage.";

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, "lazymat %s\n", lm_info("version"));
}

/* The library's words for its options, and the command's. */
static const struct {
    const char *library, *command;
} remedies[] = {{"set the header option", "give --header yes or --header no"},
                {"set the decimal mark option", "give --decimal-mark"},
                {"the text columns option", "--text-columns"},
                {"choose another, or list it in the text columns option",
                 "choose another with --target, or list it in --text-columns"},
                {"the value is missing",
                 "the value is missing; --missing, in training, can fill it in or drop its row"},
                {"ignore it", "leave it out with --ignore"},
                {"name the field of the classes", "give --label-field"},
                {"pass the same to all, or set the cluster option to LM_OWN_SAMPLES",
                 "every member must read the same data"},
                {"give a size to resize them to", "resize them, or train with --image-size"}};

bool cli_failed;

static void print_message(const char *kind, const char *message)
{
    size_t kept = strlen(message);
    const char *remedy = "";
    for (size_t k = 0; k < sizeof remedies / sizeof *remedies; k++) {
        const char *found = strstr(message, remedies[k].library);
        if (found && strcmp(found, remedies[k].library) == 0) {
            kept = (size_t)(found - message);
            remedy = remedies[k].command;
        }
    }
    cli_progress_break();
    fprintf(stderr, "lazymat: %s%.*s%s\n", kind, (int)kept, message, remedy);
}

/* Once a member is silent, member 0 may be too, so each of the others speaks for itself. */
static void report_silence(const char *message)
{
    const char *cause = strstr(message, "member ");
    if (!muted_stderr || !cause ||
        !(strstr(cause, "no sign of life") || strstr(cause, "stopped while it was leaving")))
        return;
    fprintf(muted_stderr, "lazymat: %s\n", cause);
    muted_stderr = NULL;
}

static void print_error(lm_status status, const char *message, void *context)
{
    (void)context;
    if (status == LM_ERR_CLUSTER)
        report_silence(message);
    if (status == LM_ERR_CLUSTER && cli_failed) /* each later call repeats it */
        return;
    cli_failed = true;
    int function_name = 0; /* which means nothing at the shell */
    sscanf(message, "lm_%*[a-z0-9_]:%*[ ]%n", &function_name);
    if (status != LM_ERR_FILE) /* a file may be named like one */
        message += function_name;
    print_message("", message);
}

/* Data may be read more than once, but each thing is said once. */
static void print_warning(const char *message, void *context)
{
    (void)context;
    static char said[1 << 14] = "\n";
    char line[1024];
    snprintf(line, sizeof line, "\n%s\n", message);
    if (strstr(said, line))
        return;
    snprintf(said + strlen(said), sizeof said - strlen(said), "%s", line + 1);
    print_message("warning: ", message);
}

/* stdio loses output that a signal interrupts. A profiler or another preloaded library may have
 * set handlers that let one do so. */
static void restart_after_signals(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++) {
        if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
            action.sa_handler == SIG_IGN)
            continue;
        action.sa_flags |= SA_RESTART;
        sigaction(number, &action, NULL);
    }
}

int main(int argc, char **argv)
{
    argp_err_exit_status = 2;
    argp_program_version_hook = print_version;
    lm_on_error(print_error, NULL);
    lm_on_warning(print_warning, NULL);
    restart_after_signals();
    cli_dispatch(argc, argv, "command", "COMMAND [ARGUMENT...]", help, commands);
    if (!cli_failed && (fflush(stdout) != 0 || ferror(stdout)))
        CLI_FAIL(LM_ERR_FILE, "cannot write the results: %s", strerror(errno));
    return cli_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
