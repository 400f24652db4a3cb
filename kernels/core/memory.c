#include "kernels/core/memory.h"

#include "kernels/core/common.h"

#include <assert.h>
#include <sys/mman.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RIDGE_ASAN
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(RIDGE_ASAN)
#include <sanitizer/asan_interface.h>
#define GAP 64
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) ((void)0)
#define GAP 0
#endif

static void *map_pages(void *user, size_t bytes)
{
    (void)user;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void unmap_pages(void *user, void *memory, size_t bytes)
{
    (void)user;
    munmap(memory, bytes);
}

const ridge_allocator ridge_default_allocator = {.alloc = map_pages, .release = unmap_pages};

void *ridge_arena_take(ridge_arena *arena, size_t bytes)
{
    const size_t limit = SIZE_MAX / 4; /* a count that would overflow sticks here, and cannot be committed */
    size_t offset = arena->used;
    arena->used = ridge_min(limit, offset + ridge_round_up(ridge_min(bytes, limit), 64) + GAP);
    if (!arena->base)
        return NULL;
    assert(arena->used <= arena->capacity);
    ASAN_UNPOISON_MEMORY_REGION(arena->base + offset, bytes);
    return arena->base + offset;
}

ridge_status ridge_arena_commit(ridge_arena *arena, const ridge_allocator *allocator, const char *what,
                                ridge_error *err)
{
    size_t bytes = ridge_max(arena->used, 64);
    char *base = allocator->alloc(allocator->user, bytes);
    if (!base)
        return ridge_fail(err, RIDGE_NO_MEMORY, "out of memory: cannot allocate %.1f MB for %s",
                          (double)bytes / 1e6, what);
    ASAN_POISON_MEMORY_REGION(base, bytes);
    *arena = (ridge_arena){.allocator = *allocator, .base = base, .capacity = bytes};
    return RIDGE_OK;
}

void ridge_arena_expose(const ridge_arena *arena, size_t bytes)
{
    assert(bytes <= arena->capacity);
    ASAN_UNPOISON_MEMORY_REGION(arena->base, bytes);
}

void ridge_arena_release(ridge_arena *arena)
{
    if (arena->base) {
        ASAN_UNPOISON_MEMORY_REGION(arena->base, arena->capacity);
        arena->allocator.release(arena->allocator.user, arena->base, arena->capacity);
    }
    *arena = (ridge_arena){0};
}
