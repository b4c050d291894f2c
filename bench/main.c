/* lazymat-bench: the command line. */
#include "catalog.h"
#include "chart.h"
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <lazymat/cluster.h>
#include <lazymat/io.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

typedef struct {
    bool csv, no_limits, cliffs, list, info, help;
    const char *device, *plot;
    chart times;
    int failures;
} command;

static void print_help(void)
{
    puts("usage: lazymat-bench [WORKLOAD...] [--csv] [--device cpu|gpu] [--no-limits] [--plot "
         "FILE]\n"
         "\n"
         "Times workloads on random data, and checks their results against plain loops.\n"
         "A range such as chain_4..64 doubles, and gemm_{f32,f64}_99 gives each choice.\n"
         "The default is the group 'standard'.\n"
         "\n"
         "  --csv             print CSV instead of a table\n"
         "  --device cpu|gpu  default: LAZYMAT_DEVICE, else the GPU if there is one\n"
         "  --no-limits       do not measure the machine's limits, or give shares of them\n"
         "  --cliffs          print only what takes over 50 us and is 5 times off its limit\n"
         "  --plot FILE       draw a sweep as SVG; without --device, on the GPU and then the CPU\n"
         "  --list            print the workloads' names instead of running them\n"
         "  --info            print the device, the BLAS and versions\n"
         "  -h, --help        print this\n");
    print_catalog(stdout);
    puts("\nExample: lazymat-bench chain_256 gemm_f32_64..1024 autoencoder_1000_b128");
}

static int bad_usage(const char *problem, const char *word)
{
    if (problem)
        fprintf(stderr, "lazymat-bench: %s '%s'\n", problem, word);
    fputs("Try 'lazymat-bench --help'.\n", stderr);
    return EXIT_USAGE;
}

static bool parse_options(int argc, char **argv, command *options)
{
    static const struct option known[] = {
        {"csv", no_argument, NULL, 'c'},
        {"device", required_argument, NULL, 'd'},
        {"no-limits", no_argument, NULL, 'n'},
        {"plot", required_argument, NULL, 'p'},
        {"list", no_argument, NULL, 'l'},
        {"info", no_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"cliffs", no_argument, NULL, 'f'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == '?')
            return false;
        if (option == 'd')
            options->device = optarg;
        if (option == 'p')
            options->plot = optarg;
        options->csv |= option == 'c';
        options->no_limits |= option == 'n';
        options->cliffs |= option == 'f';
        options->list |= option == 'l';
        options->info |= option == 'i';
        options->help |= option == 'h';
    }
    return true;
}

static void note_error(lm_status status, const char *message, void *context)
{
    (void)context;
    note_failure("%s (%s)", message, lm_status_name(status));
}

/* A first statement shows whether the device that LAZYMAT_DEVICE asks for is there. */
static bool open_device(const char *device)
{
    lm_on_error(note_error, NULL);
    if (device)
        lm_set_device(strcmp(device, "gpu") == 0 ? LM_GPU : LM_CPU);
    if (!failure())
        lm_free(lm_eval(0));
    if (failure())
        fprintf(stderr, "lazymat-bench: %s\n", failure());
    return !failure();
}

static void run_workload(const char *name, void *context)
{
    command *options = context;
    measurement result;
    if (options->list) {
        puts(name);
        return;
    }
    const bool measured = measure(name, !options->no_limits && !options->plot, &result);
    if (measured && (!options->cliffs || is_cliff(&result)))
        report_row(options->csv, name, &result);
    if (!measured || (options->plot && !chart_add(&options->times, name, result.microseconds))) {
        fprintf(stderr, "lazymat-bench: %s: %s\n", name, failure());
        options->failures++;
    }
}

static void run_requests(char **requests, int count, command *options)
{
    if (!options->list)
        report_begin(options->csv);
    if (count == 0)
        for_each_workload("standard", run_workload, options);
    for (int r = 0; r < count; r++)
        for_each_workload(requests[r], run_workload, options);
    if (!options->list)
        report_end(options->csv);
}

static void plot_requests(char **requests, int count, command *options)
{
    const bool writable = lm_check_writable(options->plot) == LM_OK;
    if (writable)
        run_requests(requests, count, options);
    if (writable && !options->device && lm_get_device() == LM_GPU && !lm_set_device(LM_CPU))
        run_requests(requests, count, options);
    if (!writable || !chart_write(&options->times, options->plot)) {
        fprintf(stderr, "lazymat-bench: %s\n", failure());
        options->failures++;
    }
}

int main(int argc, char **argv)
{
    command options = {0};
    if (!parse_options(argc, argv, &options))
        return bad_usage(NULL, NULL);
    if (options.device && strcmp(options.device, "cpu") != 0 && strcmp(options.device, "gpu") != 0)
        return bad_usage("--device takes cpu or gpu, not", options.device);
    if (options.cliffs && (options.no_limits || options.plot))
        return bad_usage("--cliffs needs the limits, and so cannot go with",
                         options.plot ? "--plot" : "--no-limits");
    if (options.plot && optind == argc)
        return bad_usage("--plot needs a sweep, such as", "sweep_lenet5");
    for (int r = optind; r < argc; r++)
        if (!for_each_workload(argv[r], NULL, NULL))
            return bad_usage("no workload or group is named", argv[r]);

    if (lm_cluster_join() || (lm_cluster_rank() > 0 && !freopen("/dev/null", "w", stdout)))
        return EXIT_FAILURE;
    if (options.plot && lm_cluster_size() > 1)
        return bad_usage("a cluster cannot make the plot", options.plot);

    if (options.help)
        print_help();
    else if (!options.list && !open_device(options.device))
        return EXIT_FAILURE;
    else if (options.info)
        report_info();
    else if (options.plot && !options.list)
        plot_requests(argv + optind, argc - optind, &options);
    else
        run_requests(argv + optind, argc - optind, &options);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "lazymat-bench: cannot write the results: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return options.failures || lm_cluster_leave() ? EXIT_FAILURE : EXIT_SUCCESS;
}
