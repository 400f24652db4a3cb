#include "harness/cli/command.h"

#include "harness/fit/fit.h"

static ridge_status run(run_job *job, ridge_error *err)
{
    return fit_model(job, err);
}

const cli_command command_fit = {
    .name = "fit",
    .summary = "fit a classifier head and a cascade's exits on a frozen encoder",
    .usage = "MODEL (--data FILE | --task NAME) -o DIR [OPTIONS]",
    .description =
        "A bare encoder gets a head, from labelled texts. A classifier keeps its own, and needs no labels.\n"
        "Both get exits, which --cascade uses to spare easy inputs the later layers. DIR is then a MODEL, "
        "in\n"
        "any recipe; it names its base model and holds no copy of it. The default is -q f32, and a named\n"
        "task's training split.\n",
    .examples =
        "  ridge fit FacebookAI/xlm-roberta-base --task afrisenti --sample 6000 -o sentiment\n"
        "  ridge fit answerdotai/ModernBERT-base --data tickets.csv --chunk 512 --no-exits -o router\n"
        "  ridge fit ./my-classifier --data unlabelled.txt -q int8 --augment 4 -o fast\n",
    .takes_model = true,
    .options = OPT_QUANT | OPT_ENGINE | OPT_SEED | OPT_DATA | OPT_CHUNK | OPT_AGREEMENT | OPT_FITTING |
               OPT_OUTPUT | OPT_RESULT,
    .run = run,
};
