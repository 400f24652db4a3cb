#include "harness/cli/command.h"

#include "harness/measure/quality.h"
#include "harness/tune/bench.h"
#include "harness/tune/report.h"
#include "kernels/core/common.h"

#include <ridge/clock.h>

#include <stdlib.h>

#define DEFAULT_BUDGET 300.0

typedef struct {
    tune_space space;
    tune_bench bench;
    search_outcome outcome;
} tuning;

static ridge_status tune(tuning *t, run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    const double began = ridge_now(),
                 budget = options->budget.is_set ? options->budget.value : DEFAULT_BUDGET;
    RIDGE_TRY(space_open(&t->space, job, err));
    RIDGE_TRY(bench_find_metric(&t->bench, err));
    search_problem problem = space_problem(&t->space, options->max_drop.value, began + budget);
    search_bench bench = bench_interface(&t->bench);
    RIDGE_TRY(search_run(&t->outcome, &problem, &bench, err));
    job->progress->update(job->progress->user, "timing", 1, 1);

    tune_findings found = {&t->space,        &t->outcome, t->bench.metric,
                           problem.max_drop, budget,      ridge_now() - began};
    bench_record(job->result, &t->bench);
    tune_record(job->result, &found);
    tune_print(job->out, job->result, &found);
    job->check_failed = t->outcome.verdict == VERDICT_REFUTED;
    job->inconclusive = !job->check_failed && !search_recommends(&t->outcome);
    return RIDGE_OK;
}

static ridge_status run(run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    RIDGE_TRY(quality_check_options(options, true, err));
    if (!options->max_drop.is_set)
        return ridge_fail(err, RIDGE_INVALID,
                          "no --max-drop given; 0.01 allows a point of F1, or 1%% of perplexity");
    if (options->flipped)
        return ridge_fail(err, RIDGE_INVALID, "--flipped is for 'ridge eval'");
    tuning *t = calloc(1, sizeof *t);
    if (!t)
        return ridge_out_of_memory(err);
    t->bench.space = &t->space;
    ridge_status status = tune(t, job, err);
    bench_close(&t->bench);
    space_close(&t->space);
    free(t);
    return status;
}

const cli_command command_tune = {
    .name = "tune",
    .summary = "the fastest settings that keep a quality floor",
    .usage = "MODEL... --task NAME --max-drop X [--budget SECONDS] [OPTIONS]",
    .description =
        "Searches recipe, chunk, cascade, workers and batch for encoders, and recipe, KV format and threads\n"
        "for decoders, on half of the task's data. Prints the frontier of speed against quality, and the\n"
        "command for the fastest setting inside --max-drop, if the other half confirms it. Exits with 1 if\n"
        "that refutes it, and with 3 if it cannot tell. A list that you give replaces the default one.\n"
        "Drops are from the first MODEL in f32. To choose kernel variants, see 'ridge kernels tune'.\n",
    .examples = "  ridge tune ./my-classifier --task classify --data reviews.csv --max-drop 0.01\n"
                "  ridge tune ./large ./small --task movie-reviews --max-drop 0.02 --chunk 256,512\n"
                "  ridge tune HuggingFaceTB/SmolLM2-135M-Instruct --task wikitext2 --max-drop 0.03\n",
    .takes_model = true,
    .takes_more_models = true,
    .options = OPT_SEARCH | OPT_TASK | OPT_QUANT | OPT_N_GEN | OPT_THREADS | OPT_WORKERS | OPT_BATCH |
               OPT_CHUNK | OPT_AGREEMENT | OPT_ISA | OPT_NUMA | OPT_TUNING | OPT_CACHE | OPT_SEED |
               OPT_RESULT,
    .lists = OPT_QUANT | OPT_THREADS | OPT_WORKERS | OPT_BATCH | OPT_CHUNK | OPT_AGREEMENT,
    .run = run,
};
