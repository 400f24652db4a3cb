#include "harness/measure/calibrate.h"

#include "models/calibrate/statistics.h"
#include "models/plan.h"

#include <limits.h>

/* Below this, the statistics are more noise than not. */
#define FEW_TOKENS 1000

static ridge_status open_calibration(ridge_calibration **out, const model_subject *subject,
                                     const run_job *job, ridge_error *err)
{
    if (ridge_source_info(subject->source)->random_weights)
        return ridge_fail(err, RIDGE_INVALID, "%s has random weights, which cannot be calibrated",
                          subject->name);
    ridge_tokenizer *tokenizer;
    RIDGE_TRY(ridge_tokenizer_open(&tokenizer, subject->name, job->progress, err));
    const ridge_calibration_options options = {.version = RIDGE_API_VERSION,
                                               .max_tokens = job->options->calibrate_tokens};
    ridge_status status =
        ridge_calibration_open(out, job->options->calibrate, subject->source, tokenizer, &options, err);
    ridge_tokenizer_free(tokenizer);
    return status;
}

static ridge_status offer(model_subject *subject, const ridge_calibration *calibration, ridge_error *err)
{
    ridge_ctx *ctx;
    RIDGE_TRY(engine_dry_context(&ctx, &subject->config, err));
    ridge_manifest manifest;
    ridge_status status = ridge_manifest_plan(&manifest, ctx, subject->source, &subject->recipe, err);
    if (status == RIDGE_OK && ridge_manifest_calibrates(&manifest))
        subject->calibration = calibration;
    ridge_manifest_release(&manifest);
    ridge_ctx_free(ctx);
    return status;
}

static void tell(const ridge_calibration_info *info, const run_job *job)
{
    const char *path = job->options->calibrate;
    if (info->tokens < FEW_TOKENS)
        result_warn(job->result, "%zu tokens of %s are too few to calibrate well; give %d or more",
                    info->tokens, path, FEW_TOKENS);
    if (info->used_bytes == info->file_bytes)
        return;
    char note[PATH_MAX + 128];
    snprintf(note, sizeof note, "calibration samples %zu tokens, %.3g%% of %s; see --calibrate-tokens",
             info->tokens, 100.0 * (double)info->used_bytes / (double)info->file_bytes, path);
    job->progress->note(job->progress->user, note);
}

ridge_status calibrate_subjects(ridge_calibration **out, model_subject *subjects, size_t count,
                                const run_job *job, ridge_error *err)
{
    *out = NULL;
    if (!job->options->calibrate)
        return job->options->calibrate_tokens
                   ? ridge_fail(err, RIDGE_INVALID, "--calibrate-tokens needs --calibrate FILE")
                   : RIDGE_OK;
    RIDGE_TRY(open_calibration(out, subjects, job, err));
    bool used = false;
    for (size_t i = 0; i < count; i++) {
        RIDGE_TRY(offer(&subjects[i], *out, err));
        used = used || subjects[i].calibration;
    }
    if (used)
        tell(ridge_calibration_get_info(*out), job);
    else
        result_warn(job->result, "--calibrate has no effect: no matrix is being converted to 2 to 6 bits");
    return RIDGE_OK;
}

void calibrate_record(json_t *record, const ridge_calibration *calibration)
{
    const ridge_calibration_info *info = calibration ? ridge_calibration_get_info(calibration) : NULL;
    result_set_text(record, "calibration_sha256", info ? info->sha256 : NULL);
    json_object_set_new(record, "calibration_tokens",
                        info ? json_integer((json_int_t)info->tokens) : json_null());
}
