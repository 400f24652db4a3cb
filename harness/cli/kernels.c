#include "harness/cli/command.h"

#include "harness/lab/duel.h"
#include "harness/lab/lab.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALWAYS = OPT_SEED | OPT_RESULT,
    CHOOSING = OPT_PLUGIN | OPT_ISA | OPT_TUNING, /* which variants there are, and which are the defaults */
    TIMING = OPT_THREADS | OPT_REPETITIONS | OPT_MODEL | OPT_N_PROMPT | OPT_SHAPE,
    BENCH = CHOOSING | TIMING | OPT_QUANT | OPT_COLD | OPT_FILTER | OPT_BENCHMARK,
    COMPARE = CHOOSING | TIMING | OPT_QUANT | OPT_COLD | OPT_TASK | OPT_CACHE,
    TUNE = TIMING | OPT_FILTER | OPT_ROUNDING,
};

static const char *const subcommands[] = {"list", "check", "bench", "compare", "tune", NULL};

/* In the same order. */
static const struct {
    ridge_status (*run)(run_job *job, const variant_list *variants, ridge_error *err);
    uint64_t options;
} actions[] = {
    {lab_list, CHOOSING | OPT_FILTER},
    {lab_check, CHOOSING | OPT_FILTER | OPT_QUICK},
    {lab_bench, BENCH},
    {lab_compare, COMPARE},
    {lab_tune, TUNE},
};

static ridge_status check_options(const run_options *options, size_t action, ridge_error *err)
{
    uint64_t refused = options->given & ~(actions[action].options | ALWAYS);
    if (refused)
        return ridge_fail(err, RIDGE_INVALID,
                          "'ridge kernels %s' has no option %s; see 'ridge kernels --help'",
                          options->subcommand, options_name(refused));
    if (options->variants[0] && actions[action].run != lab_compare)
        return ridge_fail(err, RIDGE_INVALID, "unexpected argument '%s'; --filter chooses variants",
                          options->variants[0]);
    if (options->repetitions && options->repetitions < DUEL_LEAST_ROUNDS && actions[action].run != lab_bench)
        return ridge_fail(err, RIDGE_INVALID, "-r %zu is too few rounds for an interval; the least is %d",
                          options->repetitions, DUEL_LEAST_ROUNDS);
    return RIDGE_OK;
}

static ridge_status run(run_job *job, ridge_error *err)
{
    size_t action = 0;
    while (action + 1 < RIDGE_COUNT(actions) && strcmp(subcommands[action], job->options->subcommand) != 0)
        action++;
    RIDGE_TRY(check_options(job->options, action, err));
    variant_list variants;
    ridge_status status = variant_list_of(&variants, job->options, err);
    if (status == RIDGE_OK)
        status = actions[action].run(job, &variants, err);
    free(variants.items);
    return status;
}

const cli_command command_kernels = {
    .name = "kernels",
    .summary = "every kernel variant: whether it runs here, whether it is right, how fast it is",
    .usage = "list | check | bench | compare A B | tune [OPTIONS]",
    .description =
        "list     shows each variant, which are the defaults here, and which were only ever emulated.\n"
        "check    compares each with float64 on edge shapes and extreme values, between guard pages, and\n"
        "         exits with 1 if one is wrong or crashes.\n"
        "bench    checks each, then times those that are right against their rooflines, interleaved.\n"
        "compare  checks two, and times them in turns: alone, then in --model. With --task it also\n"
        "         compares the model's answers. -r sets the rounds.\n"
        "tune     finds the fastest variants and blocking here, and saves them for later runs.\n",
    .examples = "  ridge kernels list\n"
                "  ridge kernels check --seed 7\n"
                "  ridge kernels bench --filter gemm_q4_0 --shape 1x4096x4096,512x4096x4096 --cold\n"
                "  ridge kernels bench --model shape:llama-3.2-1b -p 64 -q int4 --benchmark_min_time=0.2\n"
                "  ridge kernels compare gemm_q4_0_avx2_4x16 gemm_int4_avx2_4x16 \\\n"
                "      --model HuggingFaceTB/SmolLM2-135M-Instruct --task wikitext2 --limit 8\n"
                "  ridge kernels tune\n",
    .subcommands = subcommands,
    .takes_variants = true,
    .options = ALWAYS | BENCH | COMPARE | TUNE | OPT_QUICK,
    .lists = OPT_SHAPE | OPT_QUANT,
    .run = run,
};
