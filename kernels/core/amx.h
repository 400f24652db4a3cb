/* The tiles of every AMX variant. Only files that are built with AMX flags may include this.
 *
 * All eight hold a 2 x 2 product, so that each load serves two multiplications:
 *
 *                 W_LEFT       W_RIGHT
 *     X_UPPER     UPPER_LEFT   UPPER_RIGHT
 *     X_LOWER     LOWER_LEFT   LOWER_RIGHT
 *
 * An x tile is up to 16 rows of up to 64 bytes. A w tile is the matching stretch of a panel, in which each
 * 32-bit lane belongs to one output. A row of sums depends on its own row of x alone.
 *
 * The instructions are assembly that clobbers memory. GCC 12's intrinsics declare that ldtilecfg reads 8 of
 * its 64 bytes and tileloadd none, so the optimizer may drop the stores before them. */
#ifndef RIDGE_CORE_AMX_H
#define RIDGE_CORE_AMX_H

#include <ridge/cpu.h>

#include "kernels/core/common.h"

#include <immintrin.h>
#include <stdint.h>

/* What files that are built with AMX flags may use. */
#define AMX_NEEDS (RIDGE_CPU_AMX | RIDGE_CPU_AVX512_VNNI | RIDGE_CPU_AVX512_BF16)

#define AMX_ROWS ((size_t)16)
#define AMX_BYTES ((size_t)64) /* in a row */
#define AMX_TILE_BYTES (AMX_ROWS * AMX_BYTES)

enum {
    UPPER_LEFT,
    UPPER_RIGHT,
    LOWER_LEFT,
    LOWER_RIGHT,
    X_UPPER,
    X_LOWER,
    W_LEFT,
    W_RIGHT
};

#define AMX_ACCESS(instruction, tile, at, stride)                                                            \
    __asm__ volatile("" instruction "" : : "i"(tile), "r"(at), "r"((size_t)(stride)) : "memory")
#define AMX_LOAD(tile, at, stride) AMX_ACCESS("tileloadd (%1,%2,1), %%tmm%c0", tile, at, stride)
#define AMX_STORE(tile, at, stride) AMX_ACCESS("tilestored %%tmm%c0, (%1,%2,1)", tile, at, stride)
/* Weights pass by once. The hint keeps them from pushing x out of L1. */
#define AMX_STREAM(tile, at) AMX_ACCESS("tileloaddt1 (%1,%2,1), %%tmm%c0", tile, at, AMX_BYTES)
#define AMX_ZERO(tile) __asm__ volatile("tilezero %%tmm%c0" : : "i"(tile))

typedef enum {
    AMX_INT8, /* signed x times unsigned w, into int32 */
    AMX_BF16  /* into f32, with subnormal numbers as zero */
} amx_type;

#define AMX_DOT(instruction, sums, x, w)                                                                     \
    __asm__ volatile(instruction " %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(x), "i"(w))
#define AMX_MULTIPLY(type, sums, x, w)                                                                       \
    do {                                                                                                     \
        if ((type) == AMX_INT8)                                                                              \
            AMX_DOT("tdpbsud", sums, x, w);                                                                  \
        else                                                                                                 \
            AMX_DOT("tdpbf16ps", sums, x, w);                                                                \
    } while (0)

/* The rows of the upper and the lower tiles, and the bytes in a row of x. No tile touches memory beyond them.
 * The configuration belongs to the thread, and other libraries replace it, so every task loads its own. */
static inline void amx_configure(size_t upper, size_t lower, size_t depth)
{
    _Alignas(64) struct {
        uint8_t palette, reserved[15];
        uint16_t bytes[16];
        uint8_t rows[16];
    } config = {.palette = 1};
    for (size_t tile = UPPER_LEFT; tile <= W_RIGHT; tile++) {
        bool low = tile == LOWER_LEFT || tile == LOWER_RIGHT || tile == X_LOWER;
        config.bytes[tile] = (uint16_t)(tile == X_UPPER || tile == X_LOWER ? depth : AMX_BYTES);
        config.rows[tile] = (uint8_t)(tile >= W_LEFT ? depth / 4 : low ? lower : upper);
    }
    __asm__ volatile("ldtilecfg %0" : : "m"(config) : "memory");
}

/* For up to 32 rows. With 16 or fewer, the lower tiles are like the upper ones. */
static inline void amx_configure_rows(size_t rows, size_t depth)
{
    amx_configure(ridge_min(rows, AMX_ROWS), rows > AMX_ROWS ? rows - AMX_ROWS : rows, depth);
}

/* Tiles that are in use cost 8 kB at every context switch, and keep the core out of its deepest sleep. */
static inline void amx_release(void)
{
    __asm__ volatile("tilerelease");
}

/* Which sums are wanted besides the upper left. A branch on these costs little beside 16 cycles a product. */
typedef struct {
    bool tall, wide;
} amx_extent;

typedef struct {
    const char *x;
    size_t x_stride, to_lower; /* bytes to the next row, and to the lower tile's first */
    const char *w;             /* NULL keeps the weights of the step before */
    size_t to_right;
} amx_operands;

RIDGE_INLINE void amx_zero(void)
{
    AMX_ZERO(UPPER_LEFT);
    AMX_ZERO(UPPER_RIGHT);
    AMX_ZERO(LOWER_LEFT);
    AMX_ZERO(LOWER_RIGHT);
}

/* Adds one tile's depth to the sums. Each load comes just before its first use, since tiles are not renamed:
 * it has to wait for the last product that reads the old contents. */
RIDGE_INLINE void amx_step(amx_type type, amx_extent extent, amx_operands in)
{
    AMX_LOAD(X_UPPER, in.x, in.x_stride);
    if (in.w)
        AMX_STREAM(W_LEFT, in.w);
    AMX_MULTIPLY(type, UPPER_LEFT, X_UPPER, W_LEFT);
    if (extent.wide && in.w)
        AMX_STREAM(W_RIGHT, in.w + in.to_right);
    if (extent.wide)
        AMX_MULTIPLY(type, UPPER_RIGHT, X_UPPER, W_RIGHT);
    if (!extent.tall)
        return;
    AMX_LOAD(X_LOWER, in.x + in.to_lower, in.x_stride);
    AMX_MULTIPLY(type, LOWER_LEFT, X_LOWER, W_LEFT);
    if (extent.wide)
        AMX_MULTIPLY(type, LOWER_RIGHT, X_LOWER, W_RIGHT);
}

/* The sums, to or from [32][32] elements whose rows are `stride` bytes apart. */
#define AMX_EACH_SUM(move, sums, stride, extent)                                                             \
    do {                                                                                                     \
        move(UPPER_LEFT, sums, stride);                                                                      \
        if ((extent).wide)                                                                                   \
            move(UPPER_RIGHT, (sums) + AMX_BYTES, stride);                                                   \
        if ((extent).tall)                                                                                   \
            move(LOWER_LEFT, (sums) + AMX_ROWS * (stride), stride);                                          \
        if ((extent).tall && (extent).wide)                                                                  \
            move(LOWER_RIGHT, (sums) + AMX_ROWS * (stride) + AMX_BYTES, stride);                             \
    } while (0)

RIDGE_INLINE void amx_store(void *sums, size_t stride, amx_extent extent)
{
    AMX_EACH_SUM(AMX_STORE, (char *)sums, stride, extent);
}

RIDGE_INLINE void amx_resume(const void *sums, size_t stride, amx_extent extent)
{
    AMX_EACH_SUM(AMX_LOAD, (const char *)sums, stride, extent);
}

/* A bf16 step whose x is the sum of one or two terms, which lie side by side. */
RIDGE_INLINE void amx_step_terms(amx_extent extent, amx_operands in, size_t terms)
{
    amx_step(AMX_BF16, extent, in);
    in.x += AMX_BYTES;
    in.w = NULL;
    if (terms == 2)
        amx_step(AMX_BF16, extent, in);
}

#endif
