#include "peer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double run_named(const char *name, const peer_workload *workloads, size_t count)
{
    int64_t numbers[MAX_NAME_NUMBERS];
    for (size_t w = 0; w < count; w++)
        if (match_name(workloads[w].pattern, name, numbers))
            return workloads[w].run(numbers);
    note_failure("no such workload");
    return NAN;
}

int run_peer(const char *peer, const peer_workload *workloads, size_t count, char **argv)
{
    if (!argv[1]) {
        fprintf(stderr, "usage: %s WORKLOAD...\n", argv[0]);
        for (size_t w = 0; w < count; w++)
            fprintf(stderr, "  %s\n", workloads[w].pattern);
        return 2;
    }
    int status = EXIT_SUCCESS;
    puts("workload,peer,microseconds");
    for (char **name = argv + 1; *name; name++) {
        clear_failure();
        double seconds = run_named(*name, workloads, count);
        if (failure()) {
            printf("%s,%s,\"failed: %s\"\n", *name, peer, failure());
            status = EXIT_FAILURE;
        } else {
            printf("%s,%s,%.4f\n", *name, peer, 1e6 * seconds);
        }
        fflush(stdout);
    }
    return status;
}

double next_uniform(void)
{
    static unsigned short state[3] = {1, 2, 3};
    return erand48(state);
}

/* Marsaglia's polar method, which gives two values at a time. */
double next_normal(void)
{
    static double spare;
    static bool have_spare;
    have_spare = !have_spare;
    if (!have_spare)
        return spare;
    double u, v, radius2;
    do {
        u = 2 * next_uniform() - 1;
        v = 2 * next_uniform() - 1;
        radius2 = u * u + v * v;
    } while (radius2 >= 1 || radius2 == 0);
    double scale = sqrt(-2 * log(radius2) / radius2);
    spare = v * scale;
    return u * scale;
}
