#include "tests/models/reference.h"

#include <math.h>
#include <stdlib.h>

json_t *reference_load(const char *file)
{
    json_error_t error;
    json_t *root = json_load_file(test_string("%s/tests/reference/%s", RIDGE_SOURCE_DIR, file), 0, &error);
    if (!root)
        test_fail("%s: %s", file, error.text);
    json_t *cases = json_incref(json_object_get(root, "cases"));
    json_decref(root);
    assert_true(json_array_size(cases) > 0);
    return cases;
}

const char *reference_string(const json_t *item, const char *key)
{
    return json_string_value(json_object_get(item, key));
}

double reference_number(const json_t *item, const char *key)
{
    return json_number_value(json_object_get(item, key));
}

static int32_t *integers(const json_t *array, size_t *count)
{
    *count = json_array_size(array);
    int32_t *values = malloc(*count * sizeof *values);
    if (!values)
        test_fail("out of memory");
    for (size_t i = 0; i < *count; i++)
        values[i] = (int32_t)json_integer_value(json_array_get(array, i));
    return values;
}

int32_t *reference_tokens(const json_t *item, size_t *count)
{
    return integers(json_object_get(item, "tokens"), count);
}

static double logsumexp(const float *row, size_t width)
{
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < width; i++)
        largest = fmax(largest, row[i]);
    for (size_t i = 0; i < width; i++)
        sum += exp(row[i] - largest);
    return largest + log(sum);
}

/* NaN if the row holds one. */
static double row_error(const float *row, size_t width, const json_t *sample)
{
    const json_t *columns = json_object_get(sample, "columns"), *values = json_object_get(sample, "values");
    double worst = fabs(logsumexp(row, width) - reference_number(sample, "logsumexp"));
    for (size_t i = 0; i < json_array_size(columns); i++) {
        float got = row[json_integer_value(json_array_get(columns, i))];
        double error = fabs(got - json_number_value(json_array_get(values, i)));
        worst = error > worst ? error : worst;
    }
    return worst;
}

double reference_check(const rig *r, const json_t *item, size_t limit)
{
    size_t count, width = r->info->output_width;
    int32_t *tokens = reference_tokens(item, &count);
    assert_int_equal(width, (size_t)reference_number(item, "width"));
    assert_int_equal(rig_outputs(r, count), (size_t)reference_number(item, "rows"));
    const json_t *given = json_object_get(item, "token_types");
    int32_t *types = given ? integers(given, &count) : NULL;
    float *out = rig_run_typed(r, tokens, types, ridge_min(count, limit));

    const json_t *samples = json_object_get(item, "samples");
    assert_true(json_array_size(samples) > 0);
    double worst = 0, tolerance = reference_number(item, "tolerance");
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        size_t row = (size_t)reference_number(sample, "row");
        if (row >= limit)
            break;
        double error = row_error(out + row * width, width, sample);
        if (!(error <= tolerance))
            test_fail("%s (%s): row %zu is %.3g from Transformers', and %.3g is allowed",
                      reference_string(item, "name"), r->title, row, error, tolerance);
        worst = fmax(worst, error);
    }
    free(out);
    free(types);
    free(tokens);
    return worst;
}
