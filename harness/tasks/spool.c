#include "harness/tasks/spool.h"

#include "kernels/core/common.h"
#include "models/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static ridge_status fail(const trace_spool *spool, int cause, ridge_error *err)
{
    return ridge_fail(err, RIDGE_SYSTEM,
                      "cannot keep the reference's outputs in %s: %s; TMPDIR names the folder", spool->folder,
                      strerror(cause));
}

static int open_nameless(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char path[PATH_MAX];
    if (fd >= 0 || ridge_path(path, NULL, "%s/ridge-XXXXXX", folder) != RIDGE_OK)
        return fd;
    fd = mkostemp(path, O_CLOEXEC); /* some file systems cannot make a file without a name */
    if (fd >= 0)
        unlink(path);
    return fd;
}

static ridge_status reserve(const trace_spool *spool, size_t steps, ridge_error *err)
{
    struct statvfs disk;
    if (fstatvfs(spool->fd, &disk) != 0)
        return fail(spool, errno, err);
    double needed = (double)steps * (double)spool->trace_bytes;
    double room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (needed > room)
        return ridge_fail(
            err, RIDGE_SYSTEM,
            "the reference's outputs need %.2f GB in %s, which has %.2f GB free; lower --limit, "
            "or name another folder in TMPDIR",
            needed / 1e9, spool->folder, room / 1e9);
    int cause = posix_fallocate(spool->fd, 0, (off_t)(steps * spool->trace_bytes));
    return cause ? fail(spool, cause, err) : RIDGE_OK;
}

ridge_status spool_open(trace_spool *out, size_t steps, size_t trace_bytes, ridge_error *err)
{
    const char *folder = ridge_getenv("TMPDIR");
    *out = (trace_spool){.fd = -1, .trace_bytes = trace_bytes, .folder = folder ? folder : "/var/tmp"};
    if (trace_bytes == 0)
        return RIDGE_OK;
    out->fd = open_nameless(out->folder);
    ridge_status status = out->fd < 0 ? fail(out, errno, err) : reserve(out, steps, err);
    if (status != RIDGE_OK)
        spool_close(out);
    return status;
}

void spool_close(trace_spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    spool->fd = -1;
}

ridge_status spool_write(const trace_spool *spool, size_t step, const void *trace, ridge_error *err)
{
    for (size_t done = 0; done < spool->trace_bytes;) {
        ssize_t wrote = pwrite(spool->fd, (const char *)trace + done, spool->trace_bytes - done,
                               (off_t)(step * spool->trace_bytes + done));
        if (wrote < 0 && errno != EINTR)
            return fail(spool, errno, err);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return RIDGE_OK;
}

ridge_status spool_read(void *trace, const trace_spool *spool, size_t step, ridge_error *err)
{
    if (spool->trace_bytes == 0)
        return RIDGE_OK;
    return ridge_file_read_at(trace, spool->fd, step * spool->trace_bytes, spool->trace_bytes,
                              "the reference's outputs", err);
}
