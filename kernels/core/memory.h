/* Large blocks from an allocator, and arenas cut from them. */
#ifndef RIDGE_CORE_MEMORY_H
#define RIDGE_CORE_MEMORY_H

#include <ridge/ctx.h>

/* Anonymous mappings: untouched pages cost nothing, and released ones go back to the system at once. */
extern const ridge_allocator ridge_default_allocator;

static inline void ridge_allocator_share(const ridge_allocator *allocator, ridge_parts matrix)
{
    if (allocator->share)
        allocator->share(allocator->user, matrix);
}

/* One thread's share, as the GEMM driver cuts a matrix's panels for few tokens. It may be empty. */
static inline ridge_span ridge_share_of(ridge_parts parts, size_t thread, size_t threads)
{
    size_t begin = parts.count * thread / threads, end = parts.count * (thread + 1) / threads;
    return (ridge_span){(const char *)parts.data + begin * parts.part_bytes,
                        (end - begin) * parts.part_bytes};
}

/* Memory that is sized first, sliced, and released together.
 *
 * Lay it out twice with the same code. On a zeroed arena, ridge_arena_take() only counts, and returns NULL.
 * After ridge_arena_commit(), the same calls return zeroed slices aligned to 64 bytes. Under
 * AddressSanitizer the gaps between slices are poisoned. */
typedef struct {
    ridge_allocator allocator;
    char *base;
    size_t used, capacity;
} ridge_arena;

void *ridge_arena_take(ridge_arena *arena, size_t bytes);

/* Allocates what has been counted. what names the memory in the message on failure. */
ridge_status ridge_arena_commit(ridge_arena *arena, const ridge_allocator *allocator, const char *what,
                                ridge_error *err);

/* Makes the first bytes readable as one run, gaps included. */
void ridge_arena_expose(const ridge_arena *arena, size_t bytes);

/* Accepts an arena that was never committed, and leaves it zeroed. */
void ridge_arena_release(ridge_arena *arena);

#endif
