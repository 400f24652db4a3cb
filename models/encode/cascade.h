/* The inside of a cascade, and what running one has in common with fitting one. */
#ifndef RIDGE_ENCODE_CASCADE_H
#define RIDGE_ENCODE_CASCADE_H

#include <ridge/cascade.h>

#include "models/encode/fitted.h"

struct ridge_cascade {
    const ridge_config *config;
    const ridge_fitted *fitted;
    double thresholds[RIDGE_MAX_EXITS];
};

/* Whether the model's answer is one label of several, which is what an exit predicts. */
static inline bool ridge_cascade_suits(const ridge_model_info *info)
{
    return info->kind == RIDGE_MODEL_CLASSIFIER && !info->multi_label && !info->regression &&
           info->output_width > 1;
}

/* An exit reads the first token's state, then the mean and the maximum over tokens. */
#define RIDGE_EXIT_POOLS 3

/* From hidden[tokens, width] to features[RIDGE_EXIT_POOLS * width]. */
void ridge_exit_features(float *features, const float *hidden, size_t tokens, size_t width);

/* units receives what the hidden layer puts out. */
void ridge_exit_apply(float *logits, float units[RIDGE_EXIT_UNITS], const ridge_exit *door,
                      const float *features);

/* The largest of softmax(logits). */
double ridge_top_score(const float *logits, size_t count);

/* The multiply-adds in the matrices of a sequence's first layers, in units of one token through one layer. */
double ridge_cascade_cost(const ridge_config *config, size_t tokens, size_t layers);

/* The agreement that a setting can promise for new text: see "The margin" in docs/fitting.md. */
double ridge_promised_agreement(size_t disagreements, size_t held_out);

/* The cheapest setting that keeps the promise, or NULL. */
const ridge_exit_setting *ridge_setting_for(const ridge_fitted *fitted, double agreement);

#endif
