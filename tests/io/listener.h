/* Keeps what a download reports. */
#ifndef RIDGE_TESTS_IO_LISTENER_H
#define RIDGE_TESTS_IO_LISTENER_H

#include "tests/support/support.h"

#include <ridge/progress.h>

typedef struct {
    ridge_progress progress;
    char notes[8192];
    uint64_t done, total; /* of the last update */
    unsigned finishes;    /* updates with done == total */
} test_listener;

void test_listener_init(test_listener *listener);
void assert_noted(const test_listener *listener, const char *words);

#endif
