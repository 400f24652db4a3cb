#include "harness/cli/command.h"

#include "harness/compare/compare.h"

static double share_or(percentage given, double otherwise)
{
    return given.is_set ? given.share : otherwise;
}

static ridge_status run(run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    compare_limits limits = {.speed_threshold = share_or(options->threshold, 0.05),
                             .threshold = share_or(options->threshold, 0.01),
                             .noise = share_or(options->noise, 0.03)};
    json_t *a = NULL, *b = NULL;
    ridge_status status = compare_load(&a, options->results[0], err);
    if (status == RIDGE_OK)
        status = compare_load(&b, options->results[1], err);
    if (status == RIDGE_OK)
        status = compare_results(job->result, a, b, &limits, err);
    if (status == RIDGE_OK) {
        compare_print(job->out, job->result);
        job->check_failed = compare_count(job->result, "regression") > 0;
    }
    json_decref(a);
    json_decref(b);
    return status;
}

const cli_command command_compare = {
    .name = "compare",
    .summary = "what changed between two result files, and whether it is more than noise",
    .usage = "A.json B.json [OPTIONS]",
    .description =
        "Pairs the rows of two files that --json wrote, and tests each change from A to B. Exits with 1 if\n"
        "a speed, a size or a score is worse, significantly and beyond the threshold. Warns if the\n"
        "machines, builds, weights, data or protocols differ.\n",
    .examples = "  ridge compare before.json after.json\n"
                "  ridge compare before.json after.json --threshold 2 --noise 0.5 --csv changes.csv\n",
    .takes_results = true,
    .options = OPT_LIMITS | OPT_RESULT,
    .run = run,
};
