#include "harness/cli/command.h"

#include "harness/lab/lab.h"

#include <stdlib.h>
#include <string.h>

static ridge_status run(run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    bool bench = strcmp(options->subcommand, "bench") == 0;
    if (!bench && (options->threads.count || options->repetitions || options->benchmark.count))
        return ridge_fail(err, RIDGE_INVALID, "-t, -r and --benchmark_* are for 'ridge kernels bench' alone");

    variant_list variants;
    ridge_status status = variant_list_of(&variants, options, err);
    if (status == RIDGE_OK)
        status = (bench                                       ? lab_bench
                  : strcmp(options->subcommand, "check") == 0 ? lab_check
                                                              : lab_list)(job, &variants, err);
    free(variants.items);
    return status;
}

static const char *const subcommands[] = {"list", "check", "bench", NULL};

const cli_command command_kernels = {
    .name = "kernels",
    .summary = "every kernel variant: whether it runs here, whether it is right, how fast it is",
    .usage = "list | check | bench [OPTIONS]",
    .description =
        "list   shows each variant, and which are the defaults on this CPU.\n"
        "check  compares each with float64 on edge shapes and extreme values, between guard pages, and\n"
        "       exits with 1 if one is wrong or crashes.\n"
        "bench  checks each, then times those that are right with Google Benchmark, interleaved.\n",
    .examples = "  ridge kernels list\n"
                "  ridge kernels check --seed 7\n"
                "  ridge kernels bench --filter 'gemm_q4_0' -t 1 --benchmark_min_time=0.5\n",
    .subcommands = subcommands,
    .options = OPT_PLUGIN | OPT_FILTER | OPT_ISA | OPT_THREADS | OPT_REPETITIONS | OPT_SEED | OPT_BENCHMARK |
               OPT_RESULT | OPT_QUICK,
    .run = run,
};
