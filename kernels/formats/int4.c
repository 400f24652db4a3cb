#include "kernels/formats/int4.h"

#include "kernels/formats/grid.h"

static size_t row_bytes(size_t width)
{
    return 2 * ridge_div_up(width, RIDGE_INT4_SPAN) + width / RIDGE_BLOCK * sizeof(ridge_int4_block);
}

static float step_for(float weight)
{
    return fabsf(weight * (weight > 0 ? RIDGE_INT4_UP : RIDGE_INT4_DOWN));
}

static float clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

/* The code of a weight, less 8. */
static int level_of(float weight, float step)
{
    return ridge_nearest(clamp(weight * (1 / step), -8, 7));
}

/* A smaller step clips a half's extreme and rounds the rest more finely: keep the least squared error. */
static void quantize_block(ridge_int4_block *block, const float *x, float d)
{
    float steps[2] = {0}, best_sub[2] = {1, 1}, best_error[2] = {INFINITY, INFINITY};
    for (size_t i = 0; i < RIDGE_BLOCK; i++)
        steps[ridge_half_of(i)] = ridge_larger(steps[ridge_half_of(i)], step_for(x[i]));

    for (int attempt = 0; attempt < RIDGE_INT4_TRIES; attempt++) {
        float sub[2], misses[RIDGE_BLOCK], error[2];
        for (size_t half = 0; half < 2; half++)
            sub[half] = clamp(ceilf(steps[half] / d) - (float)attempt, 1, RIDGE_INT4_MAX_SUB);
        for (size_t i = 0; i < RIDGE_BLOCK; i++) {
            float step = d * sub[ridge_half_of(i)];
            misses[i] = x[i] - step * (float)level_of(x[i], step);
        }
        ridge_half_squares(error, misses);
        for (size_t half = 0; half < 2; half++) {
            if (error[half] < best_error[half]) {
                best_error[half] = error[half];
                best_sub[half] = sub[half];
            }
        }
    }

    block->subs = (uint8_t)(((int)best_sub[0] - 1) | ((int)best_sub[1] - 1) << 4);
    for (size_t i = 0; i < RIDGE_BLOCK / 2; i++) {
        float step = d * best_sub[ridge_half_of(i)];
        block->codes[i] = (uint8_t)((level_of(x[i], step) + 8) | (level_of(x[i + 16], step) + 8) << 4);
    }
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (size_t start = 0; start < width; start += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, start + RIDGE_INT4_SPAN);
        float step = 0;
        for (size_t i = start; i < end; i++)
            step = ridge_larger(step, step_for(src[i]));
        uint8_t *span = (uint8_t *)dst + row_bytes(start);
        float d = ridge_int4_store_scale(span, step);
        ridge_int4_block *block = (ridge_int4_block *)(span + 2);
        for (size_t i = start; i < end; i += RIDGE_BLOCK)
            quantize_block(block++, src + i, d);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t start = 0; start < width; start += RIDGE_INT4_SPAN) {
        const uint8_t *span = (const uint8_t *)src + row_bytes(start);
        float d = ridge_from_f16(ridge_load_u16(span));
        const ridge_int4_block *blocks = (const ridge_int4_block *)(span + 2);
        for (size_t i = 0; i < ridge_min(width - start, RIDGE_INT4_SPAN); i++) {
            const ridge_int4_block *block = &blocks[i / RIDGE_BLOCK];
            int level = ridge_nibble(block->codes, i % RIDGE_BLOCK) - 8;
            dst[start + i] = d * (float)(ridge_int4_sub(block, ridge_half_of(i)) * level);
        }
    }
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    ridge_store_u16(dst, span->d);
    ridge_int4_block *block = (ridge_int4_block *)((uint8_t *)dst + 2);
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++, block++) {
        block->subs = (uint8_t)(span->subs[2 * b] | span->subs[2 * b + 1] << 4);
        ridge_plane_store(block->codes, span->codes + b * RIDGE_BLOCK, RIDGE_BLOCK,
                          (ridge_plane){.bits = 4, .run = 16});
    }
}

const ridge_grid ridge_grid_int4 = {
    .format = &ridge_format_int4,
    .group = 16,
    .halves = true,
    .low = -8,
    .high = 7,
    .sub_low = 1,
    .sub_high = RIDGE_INT4_MAX_SUB,
    .tries = 8,
    .shrink = 1.5F,
    .grow = 1,
    .reach = 2,
    .plain = true,
    .store = store,
};

const ridge_format ridge_format_int4 = {
    .name = "int4",
    .summary = "4 bits, with a 4-bit scale for every 16 weights and an f16 scale for every 256",
    .block = RIDGE_BLOCK,
    .largest = 7 * RIDGE_INT4_MAX_SUB * RIDGE_F16_MAX,
    .precision = 0.2F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
