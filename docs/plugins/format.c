/* A plug-in with a number format and its GEMM. lut4 has 4.5 bits a weight, and levels that crowd near zero,
 * where most weights are.
 *
 *   | d: f16 | 16 bytes: code[2i] in the low nibble, code[2i + 1] in the high |
 *
 *   weight[i] = d * levels[code[i]] */
#include <ridge/plugin.h>

#define BLOCK 32
#define ROWS 16

typedef struct {
    uint8_t d[2];
    uint8_t codes[BLOCK / 2];
} lut4_block;

static const float levels[16] = {-1.0F, -0.76F, -0.58F, -0.43F, -0.31F, -0.2F, -0.1F, 0.0F,
                                 0.09F, 0.18F,  0.28F,  0.39F,  0.51F,  0.65F, 0.81F, 1.0F};

static size_t row_bytes(size_t width)
{
    return width / BLOCK * sizeof(lut4_block);
}

static unsigned nearest_code(float value, float d)
{
    unsigned code = 0;
    for (size_t i = 1; i < 16; i++)
        code += value > d * (levels[i - 1] + levels[i]) / 2;
    return code;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (lut4_block *block = dst; width; width -= BLOCK, src += BLOCK, block++) {
        float d = 0;
        for (size_t i = 0; i < BLOCK; i++)
            d = fmaxf(d, fabsf(src[i]));
        ridge_store_u16(block->d, ridge_to_f16(d));
        for (size_t i = 0; i < BLOCK / 2; i++)
            block->codes[i] = (uint8_t)(nearest_code(src[2 * i], d) | nearest_code(src[2 * i + 1], d) << 4);
    }
}

static void decode(float *dst, size_t stride, const lut4_block *block)
{
    float d = ridge_from_f16(ridge_load_u16(block->d));
    for (size_t i = 0; i < BLOCK; i++)
        dst[i * stride] = d * levels[block->codes[i / 2] >> (i % 2 * 4) & 15];
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width / BLOCK; i++)
        decode(dst + i * BLOCK, 1, (const lut4_block *)src + i);
}

static const ridge_format lut4 = {
    .name = "lut4",
    .summary = "4 bits that index a table of levels, with an f16 scale for every 32 weights",
    .block = BLOCK,
    .largest = RIDGE_F16_MAX,
    .precision = 0.121F, /* half the widest gap between levels, and the rounding of d */
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};

/* Decodes one block of all 16 rows of a panel, then passes every token over it. */
static void multiply_panel(float *sums, const ridge_gemm_tile *tile, const lut4_block *panel)
{
    const size_t blocks = tile->k / BLOCK;
    float w[BLOCK * RIDGE_PANEL], totals[ROWS][RIDGE_PANEL] = {0};
    for (size_t b = 0; b < blocks; b++) {
        for (size_t lane = 0; lane < RIDGE_PANEL; lane++)
            decode(w + lane, RIDGE_PANEL, panel + lane * blocks + b);
        for (size_t row = 0; row < tile->rows; row++) {
            const float *x = (const float *)(tile->x + row * tile->x_stride) + b * BLOCK;
            for (size_t i = 0; i < BLOCK; i++)
                for (size_t lane = 0; lane < RIDGE_PANEL; lane++)
                    totals[row][lane] += x[i] * w[i * RIDGE_PANEL + lane];
        }
    }
    for (size_t row = 0; row < tile->rows; row++)
        memcpy(sums + row * RIDGE_GEMM_SUMS_STRIDE, totals[row], sizeof *totals);
}

static void many(const ridge_gemm_tile *tile)
{
    for (size_t i = 0; i < tile->panels; i++)
        multiply_panel(tile->sums + i * RIDGE_PANEL, tile,
                       (const lut4_block *)(tile->w + i * tile->w_stride));
}

static const ridge_gemm_kernel gemm = {
    .variant = {.name = "gemm_lut4_mine",
                .summary = "decodes a block of a panel at a time",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &lut4},
    .layout = &ridge_layout_rows,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = many,
    .many_rows = ROWS,
};

static const ridge_format *const formats[] = {&lut4, NULL};
static const ridge_variant *const variants[] = {&gemm.variant, NULL};
RIDGE_PLUGIN(.name = "lut4", .formats = formats, .variants = variants);
