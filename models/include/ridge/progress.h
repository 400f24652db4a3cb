/* How slow calls report, since the library never prints. */
#ifndef RIDGE_PROGRESS_H
#define RIDGE_PROGRESS_H

#include <stdint.h>

/* Calls come on the calling thread. Either function may be NULL, as may a pointer to this struct. */
typedef struct {
    /* done of total bytes of the step named what. total is 0 while unknown; the last call has done == total.
     */
    void (*update)(void *user, const char *what, uint64_t done, uint64_t total);
    /* One line worth telling a person, such as a retry. */
    void (*note)(void *user, const char *message);
    void *user;
} ridge_progress;

#endif
