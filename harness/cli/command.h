/* What a command is, and what it is given. Each has one file here, and one line in commands.def. */
#ifndef RIDGE_CLI_COMMAND_H
#define RIDGE_CLI_COMMAND_H

#include "harness/measure/job.h"

/* The options that a command may take. Any other is an error. */
enum {
    OPT_QUANT = 1 << 0,
    OPT_N_PROMPT = 1 << 1,
    OPT_N_GEN = 1 << 2,
    OPT_N_DEPTH = 1 << 3,
    OPT_THREADS = 1 << 4,
    OPT_REPETITIONS = 1 << 5,
    OPT_BATCH = 1 << 6,
    OPT_ISA = 1 << 7,
    OPT_KERNEL = 1 << 8,
    OPT_SEED = 1 << 9,
    OPT_TASK = 1 << 10, /* --task, --reference, and all that describe its data */
    OPT_PROMPT = 1 << 11,
    OPT_FILE = 1 << 12,
    OPT_LINES = 1 << 13,
    OPT_OUTPUT = 1 << 14,
    OPT_FILTER = 1 << 15,
    OPT_BENCHMARK = 1 << 16, /* --benchmark_* */
    OPT_RESULT = 1 << 17,    /* --json and --csv */
    OPT_MODEL = 1 << 18,
    OPT_SHAPE = 1 << 19,
    OPT_COLD = 1 << 20,
    OPT_ROUNDING = 1 << 21,
    OPT_TUNING = 1 << 22,
    OPT_QUICK = 1 << 25,
    OPT_OPS = 1 << 27,
    OPT_LIMITS = 1 << 28, /* --threshold and --noise */
    OPT_PLUGIN = 1 << 30, /* and --check-timeout */
    OPT_NUMA = 1 << 29,
    OPT_ENGINE = OPT_NUMA | OPT_PLUGIN | OPT_THREADS | OPT_ISA | OPT_KERNEL | OPT_TUNING,
};

typedef struct {
    const char *name;
    const char *summary;            /* one line, for `ridge --help` */
    const char *usage;              /* what follows "ridge NAME" */
    const char *description;        /* whole lines of at most 100 columns */
    const char *examples;           /* whole lines, indented by two spaces */
    const char *const *subcommands; /* if set, one of these words must come first; ends with NULL */
    bool takes_model;
    bool takes_variants; /* up to two names */
    bool takes_results;  /* two files */
    unsigned options;
    unsigned lists; /* the options that may have more than one value */
    /* Prints to job->out and adds rows to job->result, which are saved if it returns RIDGE_OK. */
    ridge_status (*run)(run_job *job, ridge_error *err);
} cli_command;

#define COMMAND(name) extern const cli_command command_##name;
#include "harness/cli/commands.def"
#undef COMMAND

/* Parses the arguments that follow the command's name. If one is --help, only out->help is set.
 * Plug-ins are loaded: call plugins_release() afterwards, even on failure. */
ridge_status options_parse(run_options *out, const cli_command *command, int argc, char **argv,
                           ridge_error *err);

/* The name of the first option that has one of the flags. */
const char *options_name(unsigned flags);

void options_print_help(FILE *stream, const cli_command *command);

#endif
