/* lazymat predict on a network that a program saved with lm_net_save. */
#include <inttypes.h>

#include "cli.h"

static bool suits(const lm_net *net, lm_mat samples, const cli_request *request)
{
    if (lm_rows(samples) == lm_net_inputs(net))
        return lm_check_finite(samples, request->data) == LM_OK;
    return CLI_FAIL(LM_ERR_SHAPE, "%s: a sample has %" PRId64 " values, but %" PRId64 " in %s",
                    request->data, lm_rows(samples), lm_net_inputs(net), request->model);
}

bool cli_predict_net(const cli_request *request)
{
    if (!cli_has_output(request, "net", false, false))
        return false;
    lm_net *net = lm_net_load(request->model);
    if (!net)
        return false;
    lm_dataset_options options = lm_dataset_defaults();
    options.type = lm_net_type(net);
    options.table = &request->table;
    lm_dataset *data = lm_dataset_read(request->data, &options);
    const bool ok =
        data && suits(net, lm_dataset_samples(data), request) &&
        cli_write_prediction(request, lm_net_predict(net, lm_dataset_samples(data)), "y", NULL);
    lm_dataset_free(data);
    lm_net_free(net);
    return ok;
}
