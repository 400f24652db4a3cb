#include "tests/tasks/loaded.h"

#include "tests/support/support.h"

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
        model.runners[i] = (task_runner){model.ctx, model.models[i]};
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
