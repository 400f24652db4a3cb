/* Checks a plug-in's format, which is the reference for its variants: its functions keep within row_bytes,
 * and its precision and range are as stated. */
#include "harness/lab/trial.h"

#include <math.h>

/* Rows are stored in memory that held other things. */
static void check_row(kernel_trial *trial, size_t width, float size)
{
    const ridge_format *format = trial->format;
    if (!trial_case(trial, "%s, width %zu, values up to %g", format->name, width, size))
        return;
    size_t bytes = format->row_bytes(width);
    if (bytes == 0 || (format->activations && bytes % 4 != 0)) {
        trial_fail(trial, "row_bytes gives %zu%s", bytes, bytes ? "; activations take a multiple of 4" : "");
        return;
    }
    ridge_mat x = trial_matrix(trial, 1, width, 0, 4), back = trial_matrix(trial, 2, width, 0, 4);
    for (size_t i = 0; i < width; i++)
        x.data[i] = size * (1 - (float)(i * 7 % 17) / 8);
    for (size_t pass = 0; pass < 2; pass++) {
        void *stored = trial_buffer(trial, bytes, format->activations ? 4 : 1);
        trial_label(trial, "a stored row");
        memset(stored, pass ? 0xff : 0, bytes);
        format->quantize(stored, x.data, width);
        format->dequantize(ridge_mat_row(back, pass), stored, width);
    }
    for (size_t i = 0; i < width; i++)
        trial_expect_near(trial, 0, i, back.data[i], x.data[i], (double)format->precision * size);
    trial_expect_same(trial, ridge_mat_rows(back, 1, 1), ridge_mat_rows(back, 0, 1),
                      "quantized over other bytes");
}

void check_definition(kernel_trial *trial)
{
    const ridge_format *format = trial->format;
    for (size_t blocks = 1; blocks <= 9; blocks++)
        check_row(trial, blocks * format->block, fminf(1, format->largest));
    check_row(trial, 2 * format->block, format->largest);

    /* The trial's context has no plug-ins, so these are the variants that take any format. */
    trial->variant = ridge_ctx_select(trial->ctx, RIDGE_KERNEL_DEQUANT, format);
    check_dequant(trial);
    trial->variant = ridge_ctx_select(trial->ctx, RIDGE_KERNEL_GEMM, format);
    check_gemm(trial);
}
