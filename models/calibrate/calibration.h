/* The inside of a calibration. */
#ifndef RIDGE_CALIBRATE_CALIBRATION_H
#define RIDGE_CALIBRATE_CALIBRATION_H

#include <ridge/calibration.h>

/* Raised whenever the same tokens would give other weights. */
#define RIDGE_CALIBRATION_VERSION 1

struct ridge_calibration {
    ridge_calibration_info info;
    int32_t *tokens; /* the sequences, end to end */
    size_t *lengths;
    size_t n_sequences, longest;
    char key[65]; /* a digest of the sequences and the version, for caches */
};

#endif
