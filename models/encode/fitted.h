/* What `ridge fit` learns about a frozen encoder, and the one file that holds it: see docs/fitting.md. */
#ifndef RIDGE_ENCODE_FITTED_H
#define RIDGE_ENCODE_FITTED_H

#include "models/config.h"

#include <ridge/rowwise.h>

#define RIDGE_FITTED_FILE "fit.json"
#define RIDGE_FITTED_FORMAT "ridgepoint-fit"
#define RIDGE_FITTED_VERSION 1
#define RIDGE_MAX_EXITS 6
#define RIDGE_EXIT_UNITS 64 /* the most in a hidden layer */

/* A linear classifier, always in f32. */
typedef struct ridge_readout {
    size_t inputs, outputs;
    float *weights; /* [outputs, inputs + 1]: each row ends with its bias */
} ridge_readout;

/* Adds in one fixed order, so the bits are the same on every machine. */
float ridge_dot(const float *a, const float *b, size_t count);

void ridge_readout_apply(float *logits, const ridge_readout *readout, const float *features);

typedef struct {
    size_t layers;        /* that have run before it */
    ridge_readout hidden; /* followed by a ReLU; with no outputs, the exit is linear */
    ridge_readout readout;
} ridge_exit;

/* One choice of thresholds, and how it did on the held-out inputs. */
typedef struct {
    double thresholds[RIDGE_MAX_EXITS]; /* an input leaves if its top score is above this; 1 is never */
    size_t disagreements;
} ridge_exit_setting;

/* It owns all that it points to. */
typedef struct ridge_fitted {
    char *base;         /* a hub name or an absolute path */
    char base_hash[65]; /* see ridge_source_hash() */
    char **labels;      /* head.outputs of them */
    ridge_readout head; /* on the mean of the last states; with no outputs, the base keeps its own */

    ridge_exit exits[RIDGE_MAX_EXITS];
    size_t n_exits;
    ridge_exit_setting *settings; /* from the most careful to the least */
    size_t n_settings, n_held_out;
    double agreement; /* the default */

    char hash[65]; /* of the file that it was read from */
} ridge_fitted;

/* *out is NULL if the name is not that of a folder with such a file. */
ridge_status ridge_fitted_read(ridge_fitted **out, const char *folder, ridge_error *err);
void ridge_fitted_free(ridge_fitted *fitted);
void ridge_fitted_drop_exits(ridge_fitted *fitted);

/* Makes the base model's config that of the fitted one, if they suit each other. The config then borrows the
 * head. name is for messages. */
ridge_status ridge_fitted_attach(ridge_config *config, const ridge_fitted *fitted, const char *name,
                                 ridge_error *err);

/* Accepts a folder that can be made, is empty, or holds an earlier fit. */
ridge_status ridge_fitted_check_folder(const char *folder, ridge_error *err);

/* The file appears only once it is whole. */
ridge_status ridge_fitted_write(const char *folder, const ridge_fitted *fitted, ridge_error *err);

#endif
