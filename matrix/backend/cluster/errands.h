/* What the members of a cluster do together. Each errand starts with a look at everyone's header,
 * so that a member who is doing something else is an error and not a hang. Errands are done in the
 * order of their posting. None of this needs the library's lock. */
#ifndef LMI_ERRANDS_H
#define LMI_ERRANDS_H

#include "matrix/backend/cluster/engine.h"

typedef enum {
    LMI_TO_SUM,
    LMI_TO_SHARE,
    LMI_TO_GATHER,
    LMI_TO_TAKE,
    LMI_TO_LINK,
    LMI_TO_LEAVE
} lmi_errand_kind;

typedef struct {
    /* These must be the same for all. */
    int32_t kind, type, from, is_direct; /* the last is for data that goes from GPU to GPU */
    int64_t rows, cols;

    int64_t own[2];
    char text[176];
} lmi_header;

typedef struct lmi_errand {
    lmi_header header;
    lmi_header *all; /* NULL, or room for each member's header */
    void *data;      /* NULL, or `count` elements on the host, to be summed or shared in place */
    int64_t count;

    bool has_agreed, is_done;
    int64_t started; /* elements */
    struct lmi_errand *next;
} lmi_errand;

/* The size is 1 outside a cluster. */
extern lmi_membership lmi_cluster;

lm_status lmi_open_cluster(void);

/* Tells the others `why`, should they not be leaving too. */
lm_status lmi_close_cluster(const char *why);

/* The errand must stay where it is until it has been awaited. If that fails, MPI may yet use its
 * data, which must then never be freed. */
void lmi_post(lmi_errand *errand);
lm_status lmi_await(lmi_errand *errand);

/* Both at once. */
lm_status lmi_run_errand(lmi_errand *errand);

/* Gives the cluster up for all, because of the error that was just recorded. Returns `status`. */
lm_status lmi_abandon_cluster(lm_status status);

/* LM_ERR_CLUSTER with the cause, once the cluster has been given up. */
lm_status lmi_check_cluster(void);

/* What is called then, from any thread, to stop GPUs that wait for each other; or NULL. */
void lmi_on_alarm(void (*cut_links)(void));

#endif
