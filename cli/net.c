/* lazymat predict on a network that a program saved with lm_net_save. */
#include "files.h"

bool cli_predict_net(const cli_request *request)
{
    if (!cli_has_output(request, "net", false, false))
        return false;
    lm_net *net = lm_net_load(request->model);
    if (!net)
        return false;
    lm_dataset *data = cli_read_samples(request->data, &request->table, lm_net_type(net),
                                        lm_net_inputs(net), request->model);
    const bool ok = data && cli_write_prediction(
                                request, lm_net_predict(net, lm_dataset_samples(data)), "y", NULL);
    lm_dataset_free(data);
    lm_net_free(net);
    return ok;
}
