#include "tests/support/support.h"

#include <ftw.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void **kept;
static size_t n_kept;
static char root[4096];
static bool any_unavailable;

/* No program that a test runs may touch the user's cache of converted weights. */
__attribute__((constructor)) static void turn_off_cache(void)
{
    setenv("RIDGE_CACHE_GB", "0", 1);
}

_Noreturn void test_fail_at(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void test_check_failure(const char *file, int line, ridge_status got, ridge_status expected,
                        const ridge_error *err, const char *words)
{
    if (got != expected || err->status != expected || !strstr(err->message, words))
        test_fail_at(file, line, "expected status %d with '%s'; got %d with '%s'", expected, words, got,
                     err->message);
}

void test_check_near(const char *file, int line, double got, double expected, double tolerance)
{
    if (!(fabs(got - expected) <= tolerance))
        test_fail_at(file, line, "%.9g is not within %.3g of %.9g", got, tolerance, expected);
}

static void *keep(void *memory)
{
    void **grown = realloc(kept, (n_kept + 1) * sizeof *kept);
    if (!memory || !grown)
        abort();
    kept = grown;
    return kept[n_kept++] = memory;
}

const char *test_string(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return keep(length < 0 ? NULL : text);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_folder(void)
{
    static unsigned count;
    if (!root[0]) {
        const char *tmp = getenv("TMPDIR");
        snprintf(root, sizeof root, "%s/ridge-test-XXXXXX", tmp ? tmp : "/tmp");
        if (!mkdtemp(root))
            test_fail("cannot make %s", root);
        atexit(remove_root);
    }
    const char *folder = test_string("%s/%u", root, count++);
    assert_int_equal(mkdir(folder, 0700), 0);
    return folder;
}

const char *test_write(const char *folder, const char *name, const void *data, size_t bytes)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(test_string("%s/%.*s", folder, (int)(slash - name), name), 0700);
    const char *path = test_string("%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0)
        test_fail("cannot write %s", path);
    return path;
}

const char *test_write_text(const char *folder, const char *name, const char *text)
{
    return test_write(folder, name, text, strlen(text));
}

const char *test_read(const char *path, size_t *size)
{
    struct stat info;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &info) != 0)
        test_fail("cannot open %s", path);
    size_t bytes = (size_t)info.st_size;
    char *data = keep(calloc(bytes + 1, 1));
    assert_int_equal(fread(data, 1, bytes, file), bytes);
    fclose(file);
    if (size)
        *size = bytes;
    return data;
}

_Noreturn void test_unavailable(const char *why)
{
    const char *ci = getenv("CI");
    if (ci && strcmp(ci, "true") == 0)
        test_fail("no test may be skipped under CI=true: %s", why);
    print_message("skipped: %s\n", why);
    any_unavailable = true;
    skip();
    abort();
}

const char *test_data_file(const char *name)
{
    const char *folder = getenv("RIDGE_DATA_DIR");
    const char *path = test_string("%s/%s", folder ? folder : "", name);
    if (!folder || access(path, R_OK) != 0)
        test_unavailable(test_string("RIDGE_DATA_DIR does not hold %s", name));
    return path;
}

int test_exit_status(int failures)
{
    return failures ? 1 : any_unavailable ? 77 : 0;
}
