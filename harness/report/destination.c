#include "harness/report/destination.h"

#include "kernels/core/common.h"

#include <errno.h>
#include <string.h>

bool destination_is_stdout(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

ridge_status destination_check(destination *out, const char *path, ridge_error *err)
{
    *out = (destination){.path = path};
    if (!path || destination_is_stdout(path))
        return RIDGE_OK;
    RIDGE_TRY(ridge_output_open(&out->file, path, err));
    /* A pipe stays open: its reader would take a close for the end. */
    if (out->file.temporary)
        destination_release(out);
    return RIDGE_OK;
}

ridge_status destination_open(FILE **stream, destination *to, ridge_error *err)
{
    if (!destination_is_stdout(to->path) && !to->file.stream)
        RIDGE_TRY(ridge_output_open(&to->file, to->path, err));
    *stream = to->file.stream ? to->file.stream : stdout;
    return RIDGE_OK;
}

ridge_status destination_commit(destination *to, ridge_error *err)
{
    return to->file.stream ? ridge_output_commit(&to->file, err) : destination_flush_stdout(err);
}

void destination_release(destination *to)
{
    ridge_output_abandon(&to->file);
    to->file = (ridge_output){0};
}

ridge_status destination_flush_stdout(ridge_error *err)
{
    if (fflush(stdout) != 0)
        return ridge_fail(err, RIDGE_SYSTEM, "cannot write to standard output: %s", strerror(errno));
    return ferror(stdout) ? ridge_fail(err, RIDGE_SYSTEM, "cannot write to standard output") : RIDGE_OK;
}
