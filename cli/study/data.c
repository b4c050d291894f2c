/* A study's data: read as its arguments say, checked, and made ready for a model. */
#include "study.h"

/* ---- Reading -------------------------------------------------------------------------------- */

lm_examples *cli_read_examples(const char *path, const lm_examples_options *options,
                               const lm_model *model)
{
    if (model->kind != LM_MODEL_CODEBOOK && lm_data_kind_of(path) == LM_DATA_DESCRIPTORS)
        CLI_FAIL(LM_ERR_FORMAT, "%s: the folder has no PNG, JPEG or TIFF files", path);
    const lm_preprocessing *known = model->preprocessing;
    lm_examples *examples = cli_got(known ? lm_preprocessing_read(known, path, options)
                                          : lm_examples_read(path, options));
    if (lm_examples_dataset(examples))
        cli_do(lm_check_finite(lm_dataset_samples(lm_examples_dataset(examples)), path));
    return examples;
}

/* One of the options given that only a table has, or NULL. */
static const char *flag_of_tables(const cli_job *job)
{
    const bool drops_labels = job->missing == LM_MISSING_DROP && job->labels;
    return job->columns                    ? "--columns"
           : job->ignore                   ? "--ignore"
           : job->text_columns             ? "--text-columns"
           : job->missing && !drops_labels ? "--missing"
           : job->target && !job->labels   ? "--target"
           : job->bits                     ? "--bits"
           : job->drop_duplicates          ? "--drop-duplicates"
                                           : NULL;
}

/* An option that does not apply is refused, since it shows that the data is not as was thought. */
static void check_options(const cli_job *job, const cli_learner *learner,
                          const lm_examples *examples)
{
    enum { MOST_PIXELS = 1 << 18 }; /* counting each channel, unless a size is given */
    const char *path = job->data;
    const lm_data_kind kind = lm_examples_kind(examples);
    if (job->image_size.height && kind != LM_DATA_IMAGES)
        CLI_MISUSED("%s: --image-size needs a folder of images", path);
    if (kind == LM_DATA_IMAGES && lm_examples_count(examples) == 1)
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: one image is one sample: give a folder of them", path);
    if (kind == LM_DATA_IMAGES && !job->image_size.height && learner->kind != LM_MODEL_CODEBOOK &&
        !job->stack && lm_rows(lm_dataset_samples(lm_examples_dataset(examples))) > MOST_PIXELS)
        CLI_FAIL(LM_ERR_ARGUMENT,
                 "%s: each unit would have a weight for every pixel of these large images: "
                 "choose their size with --image-size",
                 path);
    const char *flag = flag_of_tables(job);
    if (flag && kind != LM_DATA_TABLE)
        CLI_MISUSED("%s: %s needs a table", path, flag);
    if (job->by_label && !learner->classifies)
        CLI_MISUSED("--by-label needs a classifier");
    if ((learner->classifies || job->label_map || job->cap_per_label) &&
        !lm_examples_has_labels(examples))
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: the samples need labels: give --labels FILE%s", path,
                 kind == LM_DATA_ARRAY || kind == LM_DATA_TABLE ? ""
                                                                : ", or a folder for each class");
}

/* Less any duplicates, and samples past the cap. */
static lm_examples *read_chosen(const cli_job *job, const cli_learner *learner,
                                const lm_model *model)
{
    lm_image_options images = lm_image_defaults();
    images.height = job->image_size.height;
    images.width = job->image_size.width;
    lm_examples_options options = cli_reading_options(job, false);
    options.labeled = learner->kind != LM_MODEL_AUTOENCODER && !job->no_labels;
    options.labels_optional = !learner->classifies && !job->label_map && !job->cap_per_label;
    options.images = &images;
    options.on_demand = model->cluster == LM_OWN_SAMPLES;
    if (job->target && !job->labels && !cli_may_be_table(job->data))
        options.label_column = NULL; /* for check_options to refuse */

    lm_examples *examples = cli_read_examples(job->data, &options, model);
    check_options(job, learner, examples);
    if (job->drop_duplicates)
        examples = cli_got(lm_examples_drop_duplicates(examples));
    if (job->cap_per_label)
        examples = cli_got(lm_examples_cap_per_label(examples, job->cap_per_label, job->seed));
    return examples;
}

/* ---- Learning from the training data -------------------------------------------------------- */

static void check_classes(const cli_job *job, const cli_learner *learner,
                          const lm_examples *training, int64_t count)
{
    enum { FEW = 20 };
    const char *path = job->labels ? job->labels : job->data;
    const bool guessed = lm_examples_table(training) && !job->labels && !job->target;
    if (guessed && count > FEW && 2 * count > lm_examples_count(training))
        CLI_FAIL(LM_ERR_ARGUMENT,
                 "%s: the last column has %" PRId64 " values in %" PRId64
                 " rows, so it does not look like labels: give --target COL%s",
                 path, count, lm_examples_count(training),
                 learner->classifies ? "" : " or --no-labels");
    if (learner->classifies && count < 2)
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: all samples have one class; a classifier needs two", path);
    if (guessed && !learner->classifies && !job->quiet)
        fputs("the last column is the label, not an input; --no-labels makes it one\n", stderr);
}

/* In a table, a class of one row is often a slip in typing. */
static void point_out_strays(lm_mat labels, const lm_classes *classes)
{
    LM_AUTO const lm_mat sizes = cli_mat(
        lm_eval(lm_sum_cols_by(lm_ones(1, lm_cols(labels)), labels, lm_classes_count(classes))));
    if (lm_value(lm_min(sizes)) == 1)
        lm_warn(NULL,
                "only one row has the class '%s'; if it is misspelt, correct it "
                "or use --label-map",
                lm_classes_name(classes, (int64_t)lm_value(lm_rowwise_argmin(sizes))));
}

/* These may be meant, as NA is for North America. */
static void point_out_missing(const lm_examples *training, lm_mat labels, const lm_classes *classes)
{
    for (int64_t k = 0; k < lm_classes_count(classes); k++) {
        if (!cli_named(lm_classes_name(classes, k), "@(NA|?(#)N/A|NaN|NULL|[?])"))
            continue;
        const double first = lm_value(lm_rowwise_argmax(lm_eq(labels, (double)k)));
        if (first >= 0)
            lm_warn(NULL,
                    "the label '%s', first at sample %" PRId64 ", is taken for a "
                    "class; if it marks missing labels, remove those samples",
                    lm_classes_name(classes, k), lm_examples_origin(training, (int64_t)first) + 1);
    }
}

static lm_classes *learn_classes(const cli_job *job, const cli_learner *learner,
                                 const lm_examples *training)
{
    lm_classes *classes = cli_got(lm_examples_classes(training, job->label_map));
    check_classes(job, learner, training, lm_classes_count(classes));
    LM_AUTO const lm_mat labels = cli_mat(lm_examples_labels(training, classes));
    if (learner->classifies && lm_examples_table(training))
        point_out_strays(labels, classes);
    if (learner->classifies)
        point_out_missing(training, labels, classes);
    return classes;
}

const lm_coding_options *cli_coding(const cli_job *job, lm_model_kind kind)
{
    lm_coding_options *options = cli_allocate(1, sizeof *options);
    *options = lm_coding_defaults();
    if (kind == LM_MODEL_AUTOENCODER)
        options->numbers = job->type == LM_F32 ? LM_NUMBERS_CENTERED : LM_NUMBERS_PLAIN;
    else if (job->units.visible == LM_GAUSSIAN_UNITS)
        options->numbers = LM_NUMBERS_STANDARDIZED;
    options->max_bits = job->bits ? job->bits : options->max_bits;
    return kind == LM_MODEL_CNN ? NULL : options;
}

int64_t cli_count_strangers(const lm_prepared *data)
{
    lm_mapping labels;
    int64_t count = 0;
    if (lm_map(data->labels, LM_CPU, LM_READ, &labels))
        return lm_cols(data->labels);
    for (int64_t j = 0, end = lm_cols(data->labels); j < end; j++)
        count += ((const double *)labels.data)[j * labels.col_stride] < 0;
    lm_unmap(data->labels);
    return count;
}

/* A GPU would spend longer on fetching each minibatch from the others than on learning from it. So
 * there the members keep all samples, if each has plenty of room. */
static bool needs_all_samples(const lm_model *model, const lm_examples *examples)
{
    enum { ROOM_PER_VALUE = 32 }; /* bytes */
    const lm_stats memory = lm_get_stats();
    const double room = fmin((double)memory.bytes_limit, (double)memory.host_bytes_limit);
    const double values =
        (double)lm_examples_count(examples) * (double)lm_preprocessing_inputs(model->preprocessing);
    const bool does = lm_get_device() == LM_GPU && ROOM_PER_VALUE * values <= room;
    LM_AUTO const lm_mat against = cli_mat(LM_MATRIX(LM_F32, 1, 1, !does));
    cli_do(lm_cluster_sum(against));
    return lm_value(against) == 0;
}

void cli_read_training(const cli_job *job, const cli_learner *learner, lm_model *model,
                       lm_prepared *data)
{
    if (job->stack)
        cli_do(lm_model_load(model, job->stack, learner->kind));
    if (model->bare) {
        lm_preprocessing_free(model->preprocessing);
        model->preprocessing = NULL;
        model->bare = false;
    }
    /* A codebook draws from all images, and a stack's scale is matched to all values. */
    if (lm_cluster_size() > 1 && learner->kind != LM_MODEL_CODEBOOK && !job->stack &&
        !job->all_samples)
        model->cluster = LM_OWN_SAMPLES;
    lm_examples *examples = read_chosen(job, learner, model);
    if (lm_examples_has_labels(examples) && !model->classes)
        model->classes = learn_classes(job, learner, examples);
    if (!model->preprocessing)
        model->preprocessing = lm_preprocessing_learn(examples, cli_coding(job, learner->kind));
    if (model->cluster == LM_OWN_SAMPLES && model->preprocessing &&
        needs_all_samples(model, examples))
        model->cluster = LM_SAME_SAMPLES;
    cli_do(lm_prepare(data, model, examples));
    if (!job->stack || !learner->classifies || cli_count_strangers(data) == 0)
        return;
    const int64_t stranger = (int64_t)lm_value(lm_rowwise_argmin(data->labels));
    CLI_FAIL(LM_ERR_ARGUMENT, "%s: sample %" PRId64 " is of a class that %s lacks", job->data,
             lm_examples_origin(examples, stranger) + 1, job->stack);
}

void cli_read_test(const cli_job *job, const cli_learner *learner, const lm_model *model,
                   const lm_prepared *training, lm_prepared *test)
{
    lm_examples_options options = cli_reading_options(job, true);
    options.labeled = training->classes && (!job->labels || job->test_labels ||
                                            lm_data_kind_of(job->test) != LM_DATA_TABLE);
    lm_model alone = *model;
    alone.cluster = LM_ALONE;
    cli_do(lm_prepare(test, &alone, cli_read_examples(job->test, &options, model)));
    if (learner->classifies && !test->classes)
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: the test samples need labels: give --test-labels FILE%s",
                 job->test,
                 lm_examples_table(training->examples) && !job->labels
                     ? ", or a label column as in the training data, with the same name"
                     : "");
    if (learner->classifies && cli_count_strangers(test) == lm_cols(test->labels))
        CLI_FAIL(LM_ERR_ARGUMENT, "%s: none of its labels is of a class of the training data",
                 job->test_labels ? job->test_labels : job->test);
}
