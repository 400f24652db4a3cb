/* `ridge fit`: a head and exits for a frozen encoder. */
#ifndef RIDGE_FIT_FIT_H
#define RIDGE_FIT_FIT_H

#include "harness/fit/features.h"
#include "harness/measure/subject.h"

typedef struct {
    const run_job *job;
    ridge_source *source;
    ridge_config config; /* a copy that owns nothing: the source's, and then the fitted model's */
    ridge_tokenizer *tokenizer;
    ridge_encoder_options cutting;
    text_set texts;
    bool *held_out; /* for each text */
    feature_set features;
    model_subject subject;
    run_engine engine;
    json_t *about; /* the fields of every row */
    ridge_fitted *fitted;
} fit_run;

/* Fits, saves and reports. */
ridge_status fit_model(const run_job *job, ridge_error *err);

/* Fits the head on the features' outputs, and replaces them by its logits. */
ridge_status fit_head(fit_run *run, ridge_error *err);

/* Says which layers have exits. */
void fit_place_exits(ridge_fitted *fitted, const ridge_config *config);

/* Fits them to the logits in the features' outputs, and sets their thresholds. */
ridge_status fit_exits(fit_run *run, ridge_error *err);

#endif
