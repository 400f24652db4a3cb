/* `bench --ops`: each operation's time, against the least that its roofs allow. */
#ifndef RIDGE_MEASURE_PROFILE_H
#define RIDGE_MEASURE_PROFILE_H

#include "harness/measure/speed.h"

/* Observes as many more repetitions as the trial has had, and adds their rows. Its samples stay as they are.
 */
ridge_status profile_run(run_result *result, json_t *about, speed_trial *trial, ridge_error *err);

/* Adds the rows of each operation and of the rest of the wall time, for one prefill or the mean decode step.
 * The samples are of the same work, so their tallies have the same entries. */
ridge_status profile_add_rows(run_result *result, json_t *about, const work_shape *shape,
                              const observed_sample *samples, size_t count, ridge_error *err);

#endif
