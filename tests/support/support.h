/* What every test needs: cmocka, scratch folders, and a visible way to skip. */
#ifndef RIDGE_TESTS_SUPPORT_H
#define RIDGE_TESTS_SUPPORT_H

#include "kernels/core/common.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails the test with a message. Unlike cmocka's own, it is known not to return. */
__attribute__((format(printf, 3, 4))) _Noreturn void test_fail_at(const char *file, int line,
                                                                  const char *format, ...);
#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)

/* The call must succeed. It reports through a ridge_error named err, which the macro supplies. */
#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        ridge_error err = {0};                                                                               \
        if ((call) != RIDGE_OK)                                                                              \
            test_fail("%s: %s", #call, err.message);                                                         \
    } while (0)

/* The call must fail with this status, and a message that holds the given words. */
#define assert_fails(call, status, words)                                                                    \
    do {                                                                                                     \
        ridge_error err = {0};                                                                               \
        test_check_failure(__FILE__, __LINE__, (call), (status), &err, (words));                             \
    } while (0)
void test_check_failure(const char *file, int line, ridge_status got, ridge_status expected,
                        const ridge_error *err, const char *words);

#define assert_near(got, expected, tolerance) test_check_near(__FILE__, __LINE__, got, expected, tolerance)
void test_check_near(const char *file, int line, double got, double expected, double tolerance);

/* A formatted string that lives until the test program ends. */
__attribute__((format(printf, 1, 2))) const char *test_string(const char *format, ...);

/* A new, empty folder, removed when the test program ends. */
const char *test_folder(void);

/* Writes folder/name, making the folders in name, and returns the path. */
const char *test_write(const char *folder, const char *name, const void *data, size_t bytes);
const char *test_write_text(const char *folder, const char *name, const char *text);

/* A whole file with a NUL after it, which lives until the test program ends. size may be NULL. */
const char *test_read(const char *path, size_t *size);

/* Skips the test for want of the network or a data set, and says so. Under CI=true it fails instead. */
_Noreturn void test_unavailable(const char *why);

/* The path of a file under RIDGE_DATA_DIR, such as "sst2/dev.tsv". Without it, the test is unavailable. */
const char *test_data_file(const char *name);

/* main's return value, given cmocka's count of failures: 77 if none failed but some were unavailable. */
int test_exit_status(int failures);

#endif
