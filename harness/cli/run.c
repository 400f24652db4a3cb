#include "harness/cli/command.h"

#include "harness/measure/inference.h"

static ridge_status run(run_job *job, ridge_error *err)
{
    inference model;
    ridge_status status = inference_open(&model, job, err);
    if (status == RIDGE_OK)
        status = model.info->kind == RIDGE_MODEL_DECODER ? inference_generate(&model, err)
                                                         : inference_encode(&model, err);
    inference_close(&model);
    return status;
}

const cli_command command_run = {
    .name = "run",
    .summary = "generate text with a decoder; classify, tag or embed lines with an encoder",
    .usage = "MODEL [-q RECIPE] (--prompt TEXT | --file FILE) [OPTIONS]",
    .description =
        "A decoder continues the text greedily, for -n tokens (default 128) or until it ends the text.\n"
        "An encoder reads one input a line, and writes a line of JSON for each: label and scores,\n"
        "entities, or a mean-pooled embedding. The default recipe is f32, or stored for a quantized file.\n",
    .examples =
        "  ridge run HuggingFaceTB/SmolLM2-135M-Instruct -q q8_0 --prompt 'The capital of France is' -n 16\n"
        "  ridge run distilbert/distilbert-base-uncased-finetuned-sst-2-english -q int8 --file reviews.txt\n"
        "  echo 'Ada Lovelace lived in London.' | ridge run dslim/bert-base-NER --file -\n",
    .takes_model = true,
    .options = OPT_CALIBRATE | OPT_QUANT | OPT_PROMPT | OPT_FILE | OPT_N_GEN | OPT_BATCH | OPT_ENGINE,
    .run = run,
};
