#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The inputs in one call, for each worker. It is even, so that the two of a row are answered together. */
enum {
    BLOCK = 256
};

static ridge_status blame(const corpus_row *row, ridge_status status, const ridge_error *cause,
                          ridge_error *err)
{
    return ridge_fail(err, status, "%s, line %zu: %s", row->path, row->line, cause->message);
}

static ridge_status tokenize(const ridge_tokens **out, task_side *side, const char *text, ridge_error *err)
{
    ridge_tokens *tokens = &side->inputs.tokens[side->inputs.n_tokens++];
    *out = tokens;
    RIDGE_TRY(ridge_tokenize(tokens, side->tokenizer, text, strlen(text), false, err));
    return task_check_tokens(tokens, &side->subject, err);
}

static ridge_status add_row(task_side *side, const corpus_row *row, ridge_error *err)
{
    encoder_inputs *all = &side->inputs;
    ridge_encoder_input *input = &all->inputs[all->count];
    all->count += all->per_row;
    RIDGE_TRY(tokenize(&input->text, side, row->text, err));
    if (row->pair)
        RIDGE_TRY(tokenize(all->per_row == 2 ? &input[1].text : &input->pair, side, row->pair, err));
    return RIDGE_OK;
}

static ridge_status check_inputs(const task_side *side, const ridge_encoder_options *options,
                                 ridge_error *err)
{
    const encoder_inputs *all = &side->inputs;
    RIDGE_TRY(ridge_encoder_check(side->subject.info, side->tokenizer, options, NULL, err));
    for (size_t i = 0; i < all->count; i++) {
        ridge_error cause;
        ridge_status status =
            ridge_encoder_check(side->subject.info, side->tokenizer, options, &all->inputs[i], &cause);
        if (status != RIDGE_OK)
            return blame(&all->texts->rows[i / all->per_row], status, &cause, err);
    }
    return RIDGE_OK;
}

static ridge_status read_embedding(task_side *side, const ridge_progress *progress, ridge_error *err)
{
    ridge_source *source;
    ridge_source_options options = {.version = RIDGE_API_VERSION, .progress = progress};
    RIDGE_TRY(ridge_source_open(&source, side->subject.name, &options, err));
    ridge_status status = ridge_source_embedding(&side->inputs.embedding, source, err);
    ridge_source_free(source);
    return status;
}

static size_t count_too_long(const task_side *side)
{
    size_t count = 0;
    for (size_t i = 0; i < side->inputs.count; i++) {
        const ridge_encoder_input *input = &side->inputs.inputs[i];
        size_t tokens = input->text->count + (input->pair ? input->pair->count : 0) +
                        ridge_tokenizer_special_count(side->tokenizer, input->pair ? 2 : 1);
        count += tokens > side->subject.info->context;
    }
    return count;
}

ridge_status encoding_prepare(task_side *side, quality_task *task, const corpus *texts, ridge_error *err)
{
    const ridge_model_info *info = side->subject.info;
    encoder_inputs *all = &side->inputs;
    size_t per_row = texts->rows[0].pair ? 2 : 1;
    *all = (encoder_inputs){.texts = texts,
                            .per_row = info->kind == RIDGE_MODEL_ENCODER ? per_row : 1,
                            .inputs = calloc(texts->count * per_row, sizeof *all->inputs),
                            .tokens = calloc(texts->count * per_row, sizeof *all->tokens)};
    if (!all->inputs || !all->tokens)
        return ridge_out_of_memory(err);
    if (info->kind == RIDGE_MODEL_ENCODER)
        RIDGE_TRY(read_embedding(side, task->options.progress, err));
    for (size_t i = 0; i < texts->count; i++) {
        ridge_error cause;
        ridge_status status = add_row(side, &texts->rows[i], &cause);
        if (status != RIDGE_OK)
            return blame(&texts->rows[i], status, &cause, err);
    }
    ridge_encoder_options widest = {.version = RIDGE_API_VERSION,
                                    .chunk = task->options.chunked ? info->context : 0};
    RIDGE_TRY(check_inputs(side, &widest, err));
    all->too_long = count_too_long(side);
    if (all->too_long)
        task_note(&task->notes,
                  "%zu inputs are past the context of %s, so a run with no --chunk, such as the reference's, "
                  "cuts them into chunks of %zu tokens",
                  all->too_long, side->subject.name, info->context);
    return RIDGE_OK;
}

void encoding_release(encoder_inputs *inputs)
{
    for (size_t i = 0; i < inputs->n_tokens; i++)
        ridge_tokens_release(&inputs->tokens[i]);
    free(inputs->tokens);
    free(inputs->inputs);
}

static crew_config config_for(const task_side *side, const crew_config *wanted)
{
    crew_config config = wanted ? *wanted : (crew_config){.encoder = {.version = RIDGE_API_VERSION}};
    config.workers = ridge_max(config.workers, 1);
    config.encoder.embedding = side->inputs.embedding;
    if (!config.encoder.chunk && side->inputs.too_long)
        config.encoder.chunk = side->subject.info->context;
    return config;
}

ridge_status task_fit_config(crew_config *config, const quality_task *task, ridge_error *err)
{
    *config = config_for(&task->sides[0], config);
    return check_inputs(&task->sides[0], &config->encoder, err);
}

static bool are_finite(const ridge_encoder_answer *answers, size_t count, size_t width)
{
    for (const ridge_encoder_answer *answer = answers; answer < answers + count; answer++)
        for (size_t i = 0; i < answer->rows * width; i++)
            if (!isfinite(answer->values[i]))
                return false;
    return true;
}

static ridge_status run_blocks(const task_run *run, ridge_encoder *encoder, ridge_encoder_answer *answers,
                               size_t block, answer_handler *handle, ridge_error *err)
{
    const task_side *side = &run->task->sides[run->side];
    const encoder_inputs *all = &side->inputs;
    for (size_t done = 0; done < all->count; done += block) {
        task_progress(run, done, all->count);
        size_t count = ridge_min(block, all->count - done);
        RIDGE_TRY(ridge_encode(encoder, answers, all->inputs + done, count, err));
        for (size_t i = 0; i < count; i += all->per_row) {
            size_t row = (done + i) / all->per_row;
            if (!are_finite(&answers[i], all->per_row, side->subject.info->output_width))
                return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the model's output is not finite",
                                  all->texts->rows[row].path, all->texts->rows[row].line);
            handle(run, row, &answers[i]);
        }
    }
    return RIDGE_OK;
}

ridge_status encoding_run(const task_run *run, answer_handler *handle, ridge_error *err)
{
    const task_side *side = &run->task->sides[run->side];
    const task_runner *runner = &run->runner;
    crew_config config = config_for(side, runner->config);
    RIDGE_TRY(check_inputs(side, &config.encoder, err));
    size_t block = config.workers * ridge_max(BLOCK, 4 * config.encoder.batch);
    ridge_encoder_answer *answers = calloc(block, sizeof *answers);
    if (!answers)
        return ridge_out_of_memory(err);
    run_crew crew = {0};
    ridge_status status = runner->engine
                              ? crew_open(&crew, runner->engine, runner->model, side->tokenizer, &config, err)
                              : ridge_encoder_create(&crew.encoder, &runner->ctx, 1, runner->model,
                                                     side->tokenizer, &config.encoder, err);
    if (status == RIDGE_OK)
        status = run_blocks(run, crew.encoder, answers, block, handle, err);
    crew_close(&crew);
    free(answers);
    return status;
}

const ridge_encoder_input *task_inputs(size_t *count, const quality_task *task)
{
    *count = task->sides[0].inputs.count;
    return task->sides[0].inputs.inputs;
}

const ridge_tokenizer *task_tokenizer(const quality_task *task)
{
    return task->sides[0].tokenizer;
}
