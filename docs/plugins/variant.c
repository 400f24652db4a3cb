/* A plug-in with one variant: GEMM on f32 weights, four tokens by one panel at a time. */
#include <ridge/plugin.h>

#define ROWS 4

typedef float lanes __attribute__((vector_size(32), aligned(4))); /* half of a panel's 16 */

static void many(const ridge_gemm_tile *tile)
{
    /* A short tile repeats its last row, so that every token is summed by the same instructions. */
    const float *x[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        x[row] = (const float *)(tile->x + (row < tile->rows ? row : tile->rows - 1) * tile->x_stride);

    for (size_t panel = 0; panel < tile->panels; panel++) {
        const lanes *w = (const lanes *)(tile->w + panel * tile->w_stride); /* [k][16 lanes] */
        lanes sums[ROWS][2] = {0};
        for (size_t i = 0; i < tile->k; i++) {
            for (size_t row = 0; row < ROWS; row++) {
                sums[row][0] += x[row][i] * w[2 * i];
                sums[row][1] += x[row][i] * w[2 * i + 1];
            }
        }
        for (size_t row = 0; row < tile->rows; row++)
            memcpy(tile->sums + row * RIDGE_GEMM_SUMS_STRIDE + panel * RIDGE_PANEL, sums[row], sizeof *sums);
    }
}

static const ridge_gemm_kernel gemm = {
    .variant = {.name = "gemm_f32_mine",
                .summary = "the compiler's vectors",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_f32},
    .layout = &ridge_layout_floats,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = many,
    .many_rows = ROWS,
};

static const ridge_variant *const variants[] = {&gemm.variant, NULL};
RIDGE_PLUGIN(.name = "mine", .variants = variants);
