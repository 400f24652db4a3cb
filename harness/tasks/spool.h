/* The reference's traces, on disk. The file has no name, so it goes with the process, however that ends. */
#ifndef RIDGE_TASKS_SPOOL_H
#define RIDGE_TASKS_SPOOL_H

#include <ridge/error.h>

#include <stddef.h>

typedef struct {
    int fd; /* -1 if the traces are empty */
    size_t trace_bytes;
    const char *folder;
} trace_spool;

/* Reserves room for all the traces in TMPDIR, or else in /var/tmp, since /tmp is often memory. Any failure is
 * RIDGE_SYSTEM, and leaves nothing to close. */
ridge_status spool_open(trace_spool *out, size_t steps, size_t trace_bytes, ridge_error *err);
void spool_close(trace_spool *spool);

ridge_status spool_write(const trace_spool *spool, size_t step, const void *trace, ridge_error *err);
ridge_status spool_read(void *trace, const trace_spool *spool, size_t step, ridge_error *err);

#endif
