#include "harness/cli/command.h"

#include "harness/measure/input.h"
#include "harness/report/destination.h"
#include "kernels/core/common.h"

#include <ridge/model.h>

#include <inttypes.h>

static ridge_status print_ids(ridge_tokens *tokens, text_input *input, const ridge_tokenizer *tokenizer,
                              const run_job *job, ridge_error *err)
{
    bool lines = job->options->lines;
    do {
        if (lines && (input_would_wait(input) || ferror(job->out)))
            RIDGE_TRY(destination_flush_stdout(err));
        input_text text;
        RIDGE_TRY(lines ? input_read_line(&text, input, err) : input_read_all(&text, input, err));
        if (!text.bytes)
            break;
        RIDGE_TRY(input_tokenize(tokens, input, text, tokenizer, SIZE_MAX, err));
        fputc('[', job->out);
        for (size_t i = 0; i < tokens->count; i++)
            fprintf(job->out, "%s%" PRId32, i ? ", " : "", tokens->ids[i]);
        fputs("]\n", job->out);
    } while (lines);
    return RIDGE_OK;
}

static ridge_status run(run_job *job, ridge_error *err)
{
    text_input input;
    ridge_tokenizer *tokenizer = NULL;
    ridge_tokens tokens = {0};
    ridge_status status = input_open(&input, job->options, err);
    if (status == RIDGE_OK)
        status = ridge_tokenizer_open(&tokenizer, job->options->model, job->progress, err);
    if (status == RIDGE_OK)
        status = input_use_chat(&input, job->options, tokenizer, err);
    if (status == RIDGE_OK)
        status = print_ids(&tokens, &input, tokenizer, job, err);
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
    input_close(&input);
    return status;
}

const cli_command command_tokenize = {
    .name = "tokenize",
    .summary = "print the token ids of a text",
    .usage = "MODEL (--prompt TEXT | --file FILE) [--lines] [--chat]",
    .description =
        "Prints the ids of the whole text, special tokens added, as one JSON array; with --lines, an array\n"
        "for each line. Nothing is truncated, and no weights are downloaded.\n",
    .examples = "  ridge tokenize HuggingFaceTB/SmolLM2-135M-Instruct --prompt 'Hello, world'\n"
                "  ridge tokenize dslim/bert-base-NER --file sentences.txt --lines\n",
    .takes_model = true,
    .options = OPT_PROMPT | OPT_FILE | OPT_LINES | OPT_CHAT,
    .run = run,
};
