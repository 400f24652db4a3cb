/* A model's config.json, checked and in our terms. */
#ifndef RIDGE_MODELS_CONFIG_H
#define RIDGE_MODELS_CONFIG_H

#include <ridge/attention.h>
#include <ridge/model.h>
#include <ridge/rowwise.h>

#include "models/fields.h"

#define RIDGE_MAX_EOS 64

typedef struct {
    ridge_model_info info;
    const struct ridge_arch *arch;
    ridge_activation activation;
    ridge_mask mask;
    float norm_epsilon;
    bool tied; /* the output head is the token embeddings */
    bool attention_bias, ffn_bias;
    size_t token_types;
    bool rotary;
    float rope_rates[RIDGE_MAX_HEAD_DIM / 2]; /* radians a position, for each pair of a head */
    /* What info points to. */
    char **labels;
    int32_t eos[RIDGE_MAX_EOS];
} ridge_config;

/* path names the file in messages. A feature that is not implemented is refused, never ignored. The config
 * must stay where it is, and be released whether or not this succeeds. */
ridge_status ridge_config_parse(ridge_config *out, const json_t *json, const char *path, ridge_error *err);
void ridge_config_release(ridge_config *config);

/* Adds the tokens under a file's eos_token_id, one or a list. */
void ridge_config_eos(ridge_config *config, ridge_fields *fields);

/* The rest are for architectures. */

/* The sizes that most configs have. head_dim defaults to width / heads, and every head has its own keys. */
typedef struct {
    const char *layers, *width, *ffn_width, *heads;
    const char *head_dim; /* NULL if the architecture has no such field */
} ridge_size_keys;
void ridge_config_sizes(ridge_config *config, ridge_fields *fields, ridge_size_keys keys);

void ridge_config_activation(ridge_config *config, ridge_fields *fields, const char *key,
                             const char *fallback);

/* Needs head_dim. Reads rope_theta and rope_scaling, or rope_parameters. */
void ridge_config_rope(ridge_config *config, ridge_fields *fields);

/* The kind of model and its labels, from the class that the checkpoint was saved as. */
void ridge_config_decoder_head(ridge_config *config, ridge_fields *fields);
void ridge_config_encoder_head(ridge_config *config, ridge_fields *fields);

#endif
