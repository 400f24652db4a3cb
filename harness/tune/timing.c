/* One timing on the task's own texts, already tokenized. Every setting gets the same units. */
#include "harness/tune/bench.h"

#include "kernels/core/common.h"

#include <ridge/clock.h>

#include <stdlib.h>

static size_t spread(size_t index, size_t units, const quality_task *task)
{
    return index * task_get_info(task)->used / units;
}

static ridge_status time_inputs(double *seconds, ridge_encoder *encoder, ridge_encoder_answer *answers,
                                const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    RIDGE_TRY(ridge_encode(encoder, answers, inputs, ridge_div_up(count, SEARCH_WARM_UP), err));
    double began = ridge_now();
    RIDGE_TRY(ridge_encode(encoder, answers, inputs, count, err));
    *seconds = ridge_now() - began;
    return RIDGE_OK;
}

static ridge_status time_encoder(double *seconds, const tune_candidate *one, run_engine *engine,
                                 const crew_config *config, size_t units, ridge_error *err)
{
    const quality_task *task = one->model->parts[PART_SEARCH];
    size_t count;
    const ridge_encoder_input *all = task_inputs(&count, task);
    const size_t each = count / task_get_info(task)->used;
    ridge_encoder_input *inputs = calloc(units * each, sizeof *inputs);
    ridge_encoder_answer *answers = calloc(units * each, sizeof *answers);
    run_crew crew = {0};
    ridge_status status =
        inputs && answers ? crew_open(&crew, engine, one->subject->model, task_tokenizer(task), config, err)
                          : ridge_out_of_memory(err);
    if (inputs && status == RIDGE_OK) {
        for (size_t i = 0; i < units * each; i++)
            inputs[i] = all[spread(i / each, units, task) * each + i % each];
        status = time_inputs(seconds, crew.encoder, answers, inputs, units * each, err);
    }
    crew_close(&crew);
    free(inputs);
    free(answers);
    return status;
}

/* The text's last n_gen tokens go a step each, as if they were being generated, and the rest are the prompt.
 */
static ridge_status replay(ridge_session *session, float *logits, ridge_sequence text, size_t n_gen,
                           ridge_error *err)
{
    size_t count = text.n_tokens - ridge_min(n_gen, text.n_tokens - 1);
    for (size_t at = 0; at < text.n_tokens; at += count, count = 1) {
        ridge_sequence step = {.tokens = text.tokens + at, .n_tokens = count, .position = at, .n_outputs = 1};
        RIDGE_TRY(ridge_forward(session, logits, &(ridge_batch){.sequences = &step, .n_sequences = 1}, err));
    }
    return RIDGE_OK;
}

static ridge_status time_replays(double *seconds, ridge_session *session, float *logits,
                                 const quality_task *task, size_t units, size_t n_gen, ridge_error *err)
{
    ridge_sequence start = task_prompt(task, 0);
    start.n_tokens = ridge_div_up(start.n_tokens, SEARCH_WARM_UP);
    RIDGE_TRY(replay(session, logits, start, 1, err));
    double began = ridge_now();
    for (size_t i = 0; i < units; i++)
        RIDGE_TRY(replay(session, logits, task_prompt(task, spread(i, units, task)), n_gen, err));
    *seconds = ridge_now() - began;
    return RIDGE_OK;
}

static ridge_status time_decoder(double *seconds, const tune_candidate *one, run_engine *engine, size_t units,
                                 size_t n_gen, ridge_error *err)
{
    const quality_task *task = one->model->parts[PART_SEARCH];
    ridge_session_options options = {.version = RIDGE_API_VERSION};
    for (size_t i = 0; i < units; i++)
        options.context = ridge_max(options.context, task_prompt(task, spread(i, units, task)).n_tokens);
    ridge_session *session;
    RIDGE_TRY(ridge_session_create(&session, engine->ctx, one->subject->model, &options, err));
    float *logits = calloc(ridge_source_info(one->model->source)->output_width, sizeof *logits);
    ridge_status status =
        logits ? time_replays(seconds, session, logits, task, units, n_gen, err) : ridge_out_of_memory(err);
    free(logits);
    ridge_session_free(session);
    return status;
}

ridge_status bench_time_units(double *seconds, const tune_space *space, run_engine *engine,
                              search_setting setting, size_t units, ridge_error *err)
{
    const tune_candidate *one = &space->candidates[setting.candidate];
    crew_config config = space_crew(space, setting);
    return one->model->decoder ? time_decoder(seconds, one, engine, units, space->n_gen, err)
                               : time_encoder(seconds, one, engine, &config, units, err);
}
