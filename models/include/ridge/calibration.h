/* Sample text, by which the formats of 2 to 6 bits are quantized with less error at the same size. Give it to
 * ridge_model_load_with(), which runs the model on it a layer at a time before converting the weights. */
#ifndef RIDGE_CALIBRATION_H
#define RIDGE_CALIBRATION_H

#include <ridge/model.h>

/* Read-only once made, and for any recipe of one model. */
typedef struct ridge_calibration ridge_calibration;

typedef struct {
    unsigned version;  /* RIDGE_API_VERSION */
    size_t max_tokens; /* default 16,384 */
} ridge_calibration_options;

/* Cuts a UTF-8 file into passages of up to 2 kB, an encoder's at every line, and tokenizes them in a
 * scattered order until it has enough. So a long file is sampled evenly. */
ridge_status ridge_calibration_open(ridge_calibration **out, const char *path, const ridge_source *source,
                                    const ridge_tokenizer *tokenizer,
                                    const ridge_calibration_options *options, ridge_error *err);
void ridge_calibration_free(ridge_calibration *calibration);

typedef struct {
    char sha256[65]; /* of the whole file */
    size_t tokens;   /* that are used */
    size_t file_bytes, used_bytes;
} ridge_calibration_info;

const ridge_calibration_info *ridge_calibration_get_info(const ridge_calibration *calibration);

#endif
