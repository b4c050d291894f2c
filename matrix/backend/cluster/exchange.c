#include "matrix/backend/cluster/exchange.h"

lmi_errand lmi_errand_of(const lmi_general *exchange)
{
    const lmi_matrix *m = &exchange->out;
    return (lmi_errand){.header = {.kind = (int32_t)exchange->parameters[LMI_EXCHANGE_KIND],
                                   .type = m->type,
                                   .from = (int32_t)exchange->parameters[LMI_EXCHANGE_FROM],
                                   .rows = m->rows,
                                   .cols = m->cols},
                        .data = m->data,
                        .count = (m->cols - 1) * m->dj + m->rows};
}

lm_status lmi_cpu_exchange(const struct lmi_kernels *kernels, const lmi_general *all)
{
    lmi_errand errand = lmi_errand_of(all);
    (void)kernels;
    return lmi_run_errand(&errand);
}
