/* What the sweeps run. Each function first writes the files that its scenario reads. */
#ifndef TESTS_FAULTS_SCENARIOS_H
#define TESTS_FAULTS_SCENARIOS_H

#include "tests/faults/sweep.h"

/* statements.c */
scenario statements(void), spilling(void);

/* files.c */
scenario array(void), table_of_numbers(void), mixed_table(void), image_folders(void),
    descriptor_folders(void), writers(void);

/* models.c */
scenario autoencoder_run(void), net_run(void), logistic_run(void), rbm_run(void), dbn_run(void),
    codebook_run(void), cnn_run(void), scene_run(void), gp_run(void), sparse_gp_run(void);

#endif
