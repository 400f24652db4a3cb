/* --plugin: loading shared objects into a registry, checking what they add, and recording them. */
#ifndef RIDGE_LAB_PLUGINS_H
#define RIDGE_LAB_PLUGINS_H

#include "harness/measure/job.h"

/* Loads options->plugins, which have only their paths, and makes options->registry if there are any. Call it
 * while this process has one thread, and call plugins_release() even on failure. */
ridge_status plugins_load(run_options *options, ridge_error *err);
void plugins_release(run_options *options);

/* Checks all that plug-ins add, before a command runs it. What is wrong is reported, and fails the job. Then
 * *proceed is false, unless `partly` is set and barring some variants leaves the rest safe to use. */
ridge_status plugins_verify(bool *proceed, run_job *job, bool partly, ridge_error *err);

/* Adds each plug-in's path and hash to the result, and prints them if out is not NULL. */
void plugins_record(run_result *result, FILE *out, const run_options *options);

#endif
