/* The MEX function GP, for Octave and MATLAB: see GP.m.
 *
 * Raising an error, and running out of memory in the mx API, leave at once and free only what that
 * API made. So all such calls come before or after gp_call_run, when lazymat holds nothing. */
#include <mex.h>

#include "call.h"

enum { HYP, INFERENCE, MEAN, COV, LIKELIHOOD, X, Y, XS };
enum { LIKELIHOOD_ARGUMENTS = 8, PREDICTION_ARGUMENTS = 9 };

/* Octave never frees what mxArrayToString returns, but frees mxMalloc's memory on any return. */
static const char *text_of(const mxArray *a, const char *name, const char *example)
{
    if (!mxIsChar(a) || mxGetM(a) > 1)
        mexErrMsgIdAndTxt("lazymat:usage", "%s must be a character vector such as '%s', not a %s",
                          name, example, mxIsChar(a) ? "matrix" : mxGetClassName(a));
    const size_t size = 4 * mxGetNumberOfElements(a) + 1; /* MATLAB's characters may be wide */
    char *text = mxCalloc(size, 1);
    mxGetString(a, text, (mwSize)size);
    return text;
}

/* A struct's missing field is NULL, and counts as empty. */
static gp_array array_of(const mxArray *a, const char *prefix, const char *name)
{
    if (!a)
        return (gp_array){.type = LM_F64};
    if (!(mxIsDouble(a) || mxIsSingle(a)) || mxIsComplex(a) || mxIsSparse(a) ||
        mxGetNumberOfDimensions(a) > 2)
        mexErrMsgIdAndTxt("lazymat:usage", "%s%s must be a real, full, single or double matrix",
                          prefix, name);
    return (gp_array){mxGetData(a), mxIsSingle(a) ? LM_F32 : LM_F64, (int64_t)mxGetM(a),
                      (int64_t)mxGetN(a)};
}

static gp_call read_call(int count, const mxArray *in[])
{
    if (!mxIsStruct(in[HYP]) || mxGetNumberOfElements(in[HYP]) != 1)
        mexErrMsgIdAndTxt("lazymat:usage", "hyp must be a struct with mean, cov and lik");
    gp_call call = {0};
    for (int part = 0; part < GP_PARTS; part++)
        call.hyp[part] =
            array_of(mxGetField(in[HYP], 0, gp_part_names[part]), "hyp.", gp_part_names[part]);
    call.inference = text_of(in[INFERENCE], "the inference", "exact");
    call.mean = text_of(in[MEAN], "the mean", "zero");
    call.covariance = text_of(in[COV], "the covariance", "seiso");
    call.likelihood = text_of(in[LIKELIHOOD], "the likelihood", "gauss");
    call.option = text_of(in[count - 1], "the option, which comes last,", "cpu");
    call.x = array_of(in[X], "", "x");
    call.y = array_of(in[Y], "", "y");
    return call;
}

static mxArray *new_result(const gp_call *call, int64_t rows, int64_t cols, void **data)
{
    const mxClassID class = gp_call_type(call) == LM_F32 ? mxSINGLE_CLASS : mxDOUBLE_CLASS;
    mxArray *result = mxCreateNumericMatrix((mwSize)rows, (mwSize)cols, class, mxREAL);
    *data = mxGetData(result);
    return result;
}

/* A struct shaped like hyp. */
static mxArray *new_gradient(const gp_call *call, gp_results *results)
{
    mxArray *dnll = mxCreateStructMatrix(1, 1, GP_PARTS, (const char **)gp_part_names);
    for (int part = 0; part < GP_PARTS; part++) {
        const gp_array *hyp = &call->hyp[part];
        mxSetFieldByNumber(dnll, 0, part,
                           new_result(call, hyp->rows, hyp->cols, &results->dnll[part]));
    }
    return dnll;
}

static const char *identifier(lm_status status)
{
    switch (status) {
    case LM_ERR_ARGUMENT:
        return "lazymat:argument";
    case LM_ERR_SHAPE:
        return "lazymat:size";
    case LM_ERR_MEMORY:
        return "lazymat:memory";
    case LM_ERR_DEVICE:
        return "lazymat:device";
    default:
        return "lazymat:failed";
    }
}

/* The latest error, without the name of the C function that met it. */
static const char *cause(void)
{
    int start = 0;
    sscanf(lm_last_error(), "lm_%*[a-z_]: %n", &start);
    return lm_last_error() + start;
}

static void stay_silent(lm_status status, const char *message, void *context)
{
    (void)status, (void)message, (void)context;
}

static void release_memory(void) { lm_release_memory(); }

/* The file has its own copy of lazymat, so the error handler and the device are its alone. It is
 * linked so that it is never unloaded, and needs no mexLock. */
LM_API void mexFunction(int outputs, mxArray *out[], int inputs, const mxArray *in[])
{
    if ((inputs != LIKELIHOOD_ARGUMENTS && inputs != PREDICTION_ARGUMENTS) || outputs > 2)
        mexErrMsgIdAndTxt("lazymat:usage",
                          "use one of\n"
                          "  [nll, dnll] = GP(hyp, 'exact', mean, cov, 'gauss', x, y, option)\n"
                          "  [ymu, ys2]  = GP(hyp, 'exact', mean, cov, 'gauss', x, y, xs, option)");
    gp_call call = read_call(inputs, in);
    gp_results results = {0};
    gp_array xs;
    if (inputs == PREDICTION_ARGUMENTS) {
        xs = array_of(in[XS], "", "xs");
        call.xs = &xs;
        out[0] = new_result(&call, xs.rows, 1, &results.ymu);
        if (outputs == 2)
            out[1] = new_result(&call, xs.rows, 1, &results.ys2);
    } else {
        out[0] = new_result(&call, 1, 1, &results.nll);
        if (outputs == 2)
            out[1] = new_gradient(&call, &results);
    }

    mexAtExit(release_memory);
    lm_on_error(stay_silent, NULL);
    const lm_status status = gp_call_run(&call, &results);
    if (status == LM_ERR_MEMORY)
        release_memory();
    if (status != LM_OK)
        mexErrMsgIdAndTxt(identifier(status), "%s", cause());
    if (results.jitter > 0)
        mexWarnMsgIdAndTxt("lazymat:jitter",
                           "the kernel matrix is singular as rounded, so a jitter of %g was added "
                           "to the noise's variance",
                           results.jitter);
}
