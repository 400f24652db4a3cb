/* Small helpers for all of the project's C. */
#ifndef RIDGE_CORE_COMMON_H
#define RIDGE_CORE_COMMON_H

#include <ridge/error.h>

#include <stdbool.h>
#include <stddef.h>

#define RIDGE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* For bodies that are specialized by constant arguments. Not under sanitizers, where each copy takes seconds
 * to compile. */
#if defined(RIDGE_SANITIZED)
#define RIDGE_INLINE static inline
#else
#define RIDGE_INLINE static inline __attribute__((always_inline))
#endif

/* Unrolls the next loop whole, so that arrays of accumulators live in registers. Not under sanitizers,
 * where that takes minutes to compile. */
#if defined(RIDGE_SANITIZED)
#define RIDGE_UNROLL _Pragma("GCC unroll 1")
#elif defined(__clang__)
#define RIDGE_UNROLL _Pragma("clang loop unroll(full)")
#else
#define RIDGE_UNROLL _Pragma("GCC unroll 32")
#endif

/* A loop whose count is a constant once inlined, and which is unrolled whole. */
#define RIDGE_EACH(i, count) RIDGE_UNROLL for (size_t i = 0; (i) < (count); (i)++)

/* Calls function(..., n) with n, from 1 up to the number in the macro's name, as a constant. */
#define RIDGE_WITH_COUNT_4(n, function, ...)                                                                 \
    ((n) == 4   ? function(__VA_ARGS__, 4)                                                                   \
     : (n) == 1 ? function(__VA_ARGS__, 1)                                                                   \
     : (n) == 2 ? function(__VA_ARGS__, 2)                                                                   \
                : function(__VA_ARGS__, 3))
#define RIDGE_WITH_COUNT_6(n, function, ...)                                                                 \
    ((n) == 6   ? function(__VA_ARGS__, 6)                                                                   \
     : (n) == 5 ? function(__VA_ARGS__, 5)                                                                   \
                : RIDGE_WITH_COUNT_4(n, function, __VA_ARGS__))
#define RIDGE_WITH_COUNT_8(n, function, ...)                                                                 \
    ((n) == 8   ? function(__VA_ARGS__, 8)                                                                   \
     : (n) == 7 ? function(__VA_ARGS__, 7)                                                                   \
                : RIDGE_WITH_COUNT_6(n, function, __VA_ARGS__))

/* Returns from the caller if a call fails. Only for callers that hold nothing to release. */
#define RIDGE_TRY(call)                                                                                      \
    do {                                                                                                     \
        ridge_status tried = (call);                                                                         \
        if (tried != RIDGE_OK)                                                                               \
            return tried;                                                                                    \
    } while (0)

static inline ridge_status ridge_out_of_memory(ridge_error *err)
{
    return ridge_fail(err, RIDGE_NO_MEMORY, "out of memory");
}

static inline ridge_status ridge_check_version(unsigned version, const char *what, ridge_error *err)
{
    if (version == 0 || version > RIDGE_API_VERSION)
        return ridge_fail(err, RIDGE_INVALID, "%s has version %u; set it to RIDGE_API_VERSION", what,
                          version);
    return RIDGE_OK;
}

static inline size_t ridge_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t ridge_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t ridge_div_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static inline size_t ridge_round_up(size_t a, size_t b)
{
    return ridge_div_up(a, b) * b;
}

/* Appends item to the comma-separated list in a buffer of the given size, for messages that give choices. */
void ridge_list_append(char *list, size_t size, const char *item);

#endif
