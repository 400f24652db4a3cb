/* --calibrate, for the commands that quantize a model. */
#ifndef RIDGE_MEASURE_CALIBRATE_H
#define RIDGE_MEASURE_CALIBRATE_H

#include "harness/measure/subject.h"

#include <ridge/calibration.h>

/* Reads the file for subjects of one source, and gives it to each whose recipe it can improve. It warns if
 * there is none. The caller frees *out, even on failure; it is NULL without --calibrate. */
ridge_status calibrate_subjects(ridge_calibration **out, model_subject *subjects, size_t count,
                                const run_job *job, ridge_error *err);

/* Sets calibration_sha256 and calibration_tokens, to null if calibration is NULL. */
void calibrate_record(json_t *record, const ridge_calibration *calibration);

#endif
