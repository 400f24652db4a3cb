/* Checks a dequant variant: its bytes and floats are those of the format's definition, and values come back
 * within the format's stated precision. */
#include "harness/lab/trial.h"

#include <ridge/dequant.h>

#include <math.h>

static void compare_with_definition(kernel_trial *trial, const ridge_format *format, ridge_mat x,
                                    ridge_mat back)
{
    const size_t bytes = format->row_bytes(x.cols), alignment = format->activations ? 4 : 1;
    unsigned char *got = trial_buffer(trial, bytes, alignment);
    trial_label(trial, "a stored row");
    unsigned char *expected = trial_buffer(trial, bytes, alignment);
    trial_label(trial, "a stored row");
    ridge_quantize(trial->ctx, got, format, x.data, x.cols);
    format->quantize(expected, x.data, x.cols);
    for (size_t i = 0; i < bytes; i++)
        if (got[i] != expected[i])
            trial_fail(trial, "byte %zu is 0x%02x, not 0x%02x", i, got[i], expected[i]);

    ridge_mat defined = trial_matrix(trial, 1, x.cols, 0, 4);
    ridge_dequantize(trial->ctx, back.data, format, expected, x.cols);
    format->dequantize(defined.data, expected, x.cols);
    trial_expect_same(trial, back, defined, "dequantized");
}

static void check_fill(kernel_trial *trial, const ridge_format *format, size_t width, fill_kind fill)
{
    if (!trial_case(trial, "%s, width %zu, %s values", format->name, width, fill_name(fill)))
        return;
    ridge_mat x = trial_matrix(trial, 1, width, 0, 4), back = trial_matrix(trial, 1, width, 0, 4);
    trial_fill(trial, x, fill);
    trial_clamp(x, format);
    compare_with_definition(trial, format, x, back);

    double largest = 0;
    for (size_t i = 0; i < width; i++)
        largest = fmax(largest, fabsf(x.data[i]));
    /* Small values are good only to the least f16, times the largest code that it may scale. */
    double least = fill == FILL_SMALL ? 0x1p-24 * 64 : 0;
    for (size_t i = 0; i < width; i++)
        trial_expect_near(trial, 0, i, back.data[i], x.data[i], format->precision * largest + least);
}

/* Values that sit on ties, and at the ends of the range. Activations must also carry what is not finite
 * through. */
static void check_special(kernel_trial *trial, const ridge_format *format, float peak)
{
    if (!trial_case(trial, "%s, halves of steps up to %g", format->name, peak))
        return;
    const size_t width = ridge_round_up(2 * ridge_max(format->block, 32), format->block);
    ridge_mat x = trial_matrix(trial, 1, width, 0, 4), back = trial_matrix(trial, 1, width, 0, 4);
    float step = !isfinite(peak) ? 1 : fabsf(peak) > 1000 || fabsf(peak) < 1 ? peak / 64 : 0.5F;
    for (size_t i = 0; i < width; i++)
        x.data[i] = i == 3 ? peak : i == 9 ? -peak : step * ((float)(i % 31) - 15);
    compare_with_definition(trial, format, x, back);
    if (!isfinite(peak) && isfinite(back.data[3]))
        trial_fail(trial, "%g came back as %g", peak, back.data[3]);
}

static void check_format(kernel_trial *trial, const ridge_format *format)
{
    static const size_t units[] = {1, 2, 7, 8, 9, 17, 100};
    const size_t widest = trial->quick ? 3200 : SIZE_MAX;
    for (size_t i = 0; i < RIDGE_COUNT(units) && units[i] * format->block <= widest; i++)
        for (fill_kind fill = 0; fill < FILL_END; fill++)
            check_fill(trial, format, units[i] * format->block, fill);
    const float peaks[] = {8, -8, 127, -127, 1e-25F, 1e-41F, format->largest, INFINITY, NAN};
    for (size_t i = 0; i < RIDGE_COUNT(peaks); i++)
        if (isfinite(peaks[i]) ? fabsf(peaks[i]) <= format->largest : format->activations)
            check_special(trial, format, peaks[i]);
}

void check_dequant(kernel_trial *trial)
{
    trial_each_format(trial, check_format);
}
