/* The thread pool behind a context. The caller is thread 0 and works too. */
#ifndef RIDGE_CORE_POOL_H
#define RIDGE_CORE_POOL_H

#include <ridge/ctx.h>

typedef struct ridge_pool ridge_pool;

/* nodes and start may be NULL. start has run on every thread by the time this returns. */
ridge_status ridge_pool_create(ridge_pool **out, size_t threads, const unsigned *nodes,
                               void (*start)(void *user, size_t thread), void *user, ridge_error *err);
void ridge_pool_free(ridge_pool *pool);

/* Runs count tasks. Unless steal is set, each thread runs its own share and no other. */
void ridge_pool_run(ridge_pool *pool, size_t count, bool steal, ridge_task *task, void *arg);

#endif
