/* The parts of a reader that tests check without a clock. */
#ifndef RIDGE_ROOFLINE_BANDWIDTH_H
#define RIDGE_ROOFLINE_BANDWIDTH_H

#include <ridge/bandwidth.h>

#include "roofline/loops/loops.h"

/* NULL after the last. */
const ridge_read_pattern *ridge_read_pattern_at(size_t index);

/* Reads all of a reader's memory once, and returns the wrapping sum of its aligned 64-bit words, taking the
 * bytes outside the spans as zero. */
uint64_t ridge_reader_checksum(const ridge_reader *reader, const ridge_read_pattern *pattern);

/* The tasks of a pass that is taken as one batch, and what each reads. */
size_t ridge_reader_tasks(const ridge_reader *reader);
ridge_span ridge_reader_task(const ridge_reader *reader, size_t task);

/* The bytes that all of a placement's threads should read to be served by a level, given the memory that is
 * available, which may be NaN. */
ridge_status ridge_working_set(size_t *out, const ridge_placement *placement, ridge_level level,
                               double available_bytes, ridge_error *err);

#endif
