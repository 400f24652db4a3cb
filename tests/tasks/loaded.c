#include "tests/tasks/loaded.h"

#include "tests/support/support.h"

#include <math.h>

loaded_model loaded_open(const char *name, const char *recipe, size_t threads)
{
    loaded_model model = {0};
    ridge_error cause;
    ridge_status status =
        ridge_source_open(&model.source, name, &(ridge_source_options){.version = RIDGE_API_VERSION}, &cause);
    if (status == RIDGE_SYSTEM)
        test_unavailable(cause.message);
    if (status != RIDGE_OK)
        test_fail("%s", cause.message);
    model.subject = (task_subject){name, ridge_source_info(model.source)};
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .threads = threads};
    assert_ok(ridge_ctx_create(&model.ctx, &options, &err));

    const char *recipes[] = {"f32", recipe};
    for (size_t i = 0; i < 2 && recipes[i]; i++) {
        ridge_recipe parsed;
        assert_ok(ridge_recipe_parse(&parsed, recipes[i], &err));
        assert_ok(ridge_model_load(&model.models[i], model.ctx, model.source, &parsed, NULL, &err));
        model.runners[i] = (task_runner){.ctx = model.ctx, .model = model.models[i]};
    }
    return model;
}

void loaded_close(loaded_model *model)
{
    ridge_model_free(model->models[0]);
    ridge_model_free(model->models[1]);
    ridge_ctx_free(model->ctx);
    ridge_source_free(model->source);
}

const task_metric *metric_of(const task_scores *scores, const char *name)
{
    const task_metric *metric = task_find_metric(scores, name);
    if (!metric)
        test_fail("there is no %s", name);
    return metric;
}

ridge_tokens tokenize(const loaded_model *model, const char *text, size_t length)
{
    ridge_tokenizer *tokenizer;
    ridge_tokens tokens = {0};
    assert_ok(ridge_tokenizer_open(&tokenizer, model->subject.name, NULL, &err));
    assert_ok(ridge_tokenize(&tokens, tokenizer, text, length, true, &err));
    ridge_tokenizer_free(tokenizer);
    return tokens;
}

void run_alone(float *out, const task_runner *runner, const int32_t *ids, size_t count, size_t outputs)
{
    ridge_session *session;
    ridge_session_options options = {.version = RIDGE_API_VERSION, .context = count};
    assert_ok(ridge_session_create(&session, runner->ctx, runner->model, &options, &err));
    ridge_sequence sequence = {.tokens = ids, .n_tokens = count, .n_outputs = outputs};
    assert_ok(ridge_forward(session, out, &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, &err));
    ridge_session_free(session);
}

size_t log_softmax(double *out, const float *logits, size_t width)
{
    double sum = 0;
    size_t top = 0;
    for (size_t i = 0; i < width; i++) {
        sum += exp((double)logits[i]);
        top = logits[i] > logits[top] ? i : top;
    }
    for (size_t i = 0; i < width; i++)
        out[i] = logits[i] - log(sum);
    return top;
}
