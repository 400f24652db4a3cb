/* What running a model on a calibration's text tells of each matrix's input. */
#ifndef RIDGE_CALIBRATE_STATISTICS_H
#define RIDGE_CALIBRATE_STATISTICS_H

#include "kernels/formats/feedback.h"
#include "models/calibrate/calibration.h"
#include "models/manifest.h"

typedef struct ridge_statistics ridge_statistics;

/* Whether some entry calibrates: is multiplied, has a format of 2 to 6 bits, and is not already stored in it.
 */
bool ridge_manifest_calibrates(const ridge_manifest *manifest);

/* For the matrices of a planned manifest. The model runs in q8_0, with one layer in memory at a time. *out is
 * NULL, and nothing runs, if calibration is NULL or no entry calibrates. */
ridge_status ridge_statistics_gather(ridge_statistics **out, ridge_ctx *ctx, const ridge_manifest *target,
                                     const ridge_calibration *calibration, const ridge_progress *progress,
                                     ridge_error *err);
void ridge_statistics_free(ridge_statistics *statistics);

/* NULL if statistics is, or if the entry does not calibrate. */
const ridge_feedback *ridge_statistics_find(const ridge_statistics *statistics, const ridge_entry *entry);

#endif
