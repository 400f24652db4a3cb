/* The search for scales and error feedback, in every format that has a grid. */
#include "tests/support/support.h"

#include "kernels/core/random.h"
#include "kernels/formats/feedback.h"

#include <stdlib.h>

enum {
    ROWS = 7,
    COLS = 512,
    SIDE = 120, /* blocks cut through groups and spans, and the last is narrower */
    BLOCKS = 5
};

static struct {
    float weights[ROWS][COLS], stored[ROWS][COLS], again[ROWS][COLS];
    float moments[SIDE * SIDE], work[SIDE * SIDE];
    uint32_t order[COLS];
    float importance[COLS], shares[BLOCKS * SIDE * SIDE / 2];
} data;

static const ridge_feedback feedback = {COLS, SIDE, data.order, data.importance, data.shares};

/* Within a block, inputs are of sizes 1 to 5, and each is correlated with its neighbour by 0.9. */
static double moment(size_t i, size_t j)
{
    return i / SIDE != j / SIDE ? 0
                                : (double)((1 + i % 5) * (1 + j % 5)) * pow(0.9, fabs((double)i - (double)j));
}

static int set_up(void **state)
{
    (void)state;
    ridge_random random = {3};
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < COLS; i++)
            data.weights[row][i] = 0.05F * ridge_random_normal(&random);
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            data.moments[i * SIDE + j] = j <= i ? (float)moment(i, j) : NAN;
    for (size_t block = 0; block < BLOCKS; block++)
        ridge_feedback_factor(&feedback, block, data.moments, data.work, 1e-6F, 0);
    return 0;
}

static double cost_of(const float errors[COLS])
{
    double sum = 0;
    for (size_t i = 0; i < COLS; i++)
        for (size_t j = i / SIDE * SIDE; j <= i; j++)
            sum += (j < i ? 2.0 : 1.0) * errors[i] * errors[j] * data.moments[i % SIDE * SIDE + j % SIDE];
    return sum;
}

static void the_factors_give_the_cost_as_a_sum_of_squares(void **state)
{
    (void)state;
    const float *errors = data.weights[0];
    double sum = 0;
    for (size_t at = 0; at < COLS; at++) {
        const size_t turn = at % SIDE, first = at - turn;
        const float *shares = data.shares + at / SIDE * ridge_triangle(SIDE) + ridge_triangle(turn);
        double term = errors[data.order[at]];
        for (size_t i = 0; i < turn; i++)
            term += (double)shares[i] * errors[data.order[first + i]];
        sum += data.importance[data.order[at]] * term * term;
    }
    assert_true(fabs(sum / cost_of(errors) - 1) < 1e-4);
}

static double stored_cost(const ridge_format *format)
{
    double sum = 0;
    for (size_t row = 0; row < ROWS; row++) {
        float errors[COLS];
        format->dequantize(errors, data.stored[row], COLS);
        for (size_t i = 0; i < COLS; i++)
            errors[i] -= data.weights[row][i];
        sum += cost_of(errors);
    }
    return sum;
}

static void feedback_halves_the_cost_in_every_format(void **state)
{
    (void)state;
    void *work = malloc(ridge_feedback_work_bytes(&feedback));
    size_t grids = 0;
    for (size_t f = 0; f < ridge_format_count(); f++) {
        const ridge_format *format = ridge_format_at(f);
        const ridge_grid *grid = ridge_grid_of(format);
        if (!grid)
            continue;
        for (size_t row = 0; row < ROWS; row++)
            format->quantize(data.stored[row], data.weights[row], COLS);
        const double plain = stored_cost(format);
        ridge_feedback_quantize(data.stored, grid, &feedback, data.weights[0], sizeof data.weights[0], ROWS,
                                work);
        if (!(stored_cost(format) < plain / 2))
            test_fail("%s costs %g with feedback, and %g without", format->name, stored_cost(format), plain);
        ridge_feedback_quantize(data.again, grid, &feedback, data.weights[5], sizeof data.weights[0], 1,
                                work);
        assert_memory_equal(data.again[0], data.stored[5], format->row_bytes(COLS));
        grids++;
    }
    assert_int_equal(grids, 12);
    free(work);
}

/* Zeros, one value, all of one sign, and the largest allowed, under importances far apart. */
static void awkward_rows_come_back_near(void **state)
{
    (void)state;
    for (size_t f = 0; f < ridge_format_count(); f++) {
        const ridge_format *format = ridge_format_at(f);
        for (size_t kind = 0; kind < 6 && ridge_grid_of(format); kind++) {
            float x[COLS], importance[COLS], back[COLS];
            for (size_t i = 0; i < COLS; i++) {
                const float noise = data.weights[1][i];
                x[i] = (float[]){0,         -0.3F,     i == 40 ? 2 : 0,
                                 1 + noise, noise - 1, copysignf(format->largest, noise)}[kind];
                importance[i] = i % 50 ? 1e-4F : 1e3F;
            }
            ridge_grid_quantize(data.stored, ridge_grid_of(format), x, importance, COLS);
            format->dequantize(back, data.stored, COLS);
            const float bound = 2 * format->precision * ridge_largest(x, COLS);
            for (size_t i = 0; i < COLS; i++)
                if (!(fabsf(back[i] - x[i]) <= bound))
                    test_fail("%s, row %zu: %g came back as %g", format->name, kind, x[i], back[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_factors_give_the_cost_as_a_sum_of_squares),
        cmocka_unit_test(feedback_halves_the_cost_in_every_format),
        cmocka_unit_test(awkward_rows_come_back_near),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
