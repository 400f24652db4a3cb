#include "tests/io/listener.h"

#include <string.h>

static void on_update(void *user, const char *what, uint64_t done, uint64_t total)
{
    (void)what;
    test_listener *listener = user;
    listener->done = done;
    listener->total = total;
    listener->finishes += done == total;
}

static void on_note(void *user, const char *message)
{
    test_listener *listener = user;
    ridge_list_append(listener->notes, sizeof listener->notes, message);
}

void test_listener_init(test_listener *listener)
{
    *listener = (test_listener){.progress = {.update = on_update, .note = on_note, .user = listener}};
}

void assert_noted(const test_listener *listener, const char *words)
{
    if (!strstr(listener->notes, words))
        test_fail("no note holds '%s': %s", words, listener->notes);
}
