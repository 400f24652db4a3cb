/* Stored formats against the gguf package, NumPy and PyTorch, bit for bit: see tests/reference/formats.py. */
#include "kernels/formats/half.h"
#include "models/io/sha256.h"
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <stdio.h>
#include <stdlib.h>

#define BLOCK ((size_t)32)
#define SEEDED_BLOCKS 4096
#define EDGES ((size_t)3 << 20)

static void from_hex(void *bytes, const char *hex)
{
    for (size_t i = 0; hex[2 * i]; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

static size_t make_input(float *values, const json_t *item)
{
    if (reference_string(item, "input")) {
        from_hex(values, reference_string(item, "input"));
        return BLOCK;
    }
    if (strcmp(reference_string(item, "name"), "seeded blocks") == 0) {
        tiny_uniform(values, SEEDED_BLOCKS * BLOCK, "blocks", 0);
        for (size_t i = 0; i < SEEDED_BLOCKS * BLOCK; i++)
            values[i] = ldexpf(values[i], (int)(i / BLOCK % 32) - 24);
        return SEEDED_BLOCKS * BLOCK;
    }
    static const uint32_t low_bits[] = {0, 1, 0xfff};
    for (uint32_t i = 0; i < EDGES; i++) {
        float value = ridge_bits_float((i / 3) << 12 | low_bits[i % 3]);
        values[i] = isnan(value) ? 0 : value;
    }
    return EDGES;
}

static void assert_bytes(const json_t *item, const char *key, const void *data, size_t bytes)
{
    char hex[2 * BLOCK * sizeof(float) + 1];
    if (reference_string(item, "input"))
        for (size_t i = 0; i < bytes; i++)
            snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)data)[i]);
    else
        ridge_sha256(hex, data, bytes);
    if (strcmp(hex, reference_string(item, key)) != 0)
        test_fail("%s, %s: %s as\n%s, not\n%s", reference_string(item, "format"),
                  reference_string(item, "name"), key, hex, reference_string(item, key));
}

static void check_round_trip(const json_t *item, const ridge_format *format, float *values, void *stored)
{
    size_t count = make_input(values, item);
    format->quantize(stored, values, count);
    assert_bytes(item, "stored", stored, format->row_bytes(count));
    memset(values, 0xff, count * sizeof *values);
    format->dequantize(values, stored, count);
    assert_bytes(item, "restored", values, count * sizeof *values);
}

static void check_arbitrary_bytes(const json_t *item, const ridge_format *format, float *values,
                                  uint8_t *stored)
{
    const size_t count = 512 * format->block, bytes = format->row_bytes(count);
    tiny_uniform(values, bytes, "bytes", 0);
    for (size_t i = 0; i < bytes; i++)
        stored[i] = (uint8_t)((values[i] + 1) * 128);
    format->dequantize(values, stored, count);
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? 0 : values[i];
    assert_bytes(item, "restored", values, count * sizeof *values);
}

/* A search of our own must do better than llama.cpp's. */
static void check_error(const json_t *item, const ridge_format *format, float *values, void *stored)
{
    const size_t count = 32768;
    float *back = values + count;
    tiny_uniform(values, 4 * count, "bell", 0);
    for (size_t i = count; i < 4 * count; i++)
        values[i % count] += values[i];
    format->quantize(stored, values, count);
    format->dequantize(back, stored, count);
    double error = 0;
    for (size_t i = 0; i < count; i++)
        error += (double)(back[i] - values[i]) * (back[i] - values[i]);
    if (!(error < reference_number(item, "squared_error")))
        test_fail("%s has a squared error of %g, and llama.cpp's is %g", format->name, error,
                  reference_number(item, "squared_error"));
}

static void matches_reference(void **state)
{
    const ridge_format *format = ridge_format_find(*state);
    if (!format)
        test_fail("there is no format %s", (const char *)*state);
    json_t *cases = reference_load("formats.json");
    const size_t most = format->block == 1 ? EDGES : SEEDED_BLOCKS * BLOCK;
    float *values = rig_rows(1, most);
    void *stored = test_malloc(format->row_bytes(most));
    size_t checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        if (strcmp(reference_string(item, "format"), format->name) != 0)
            continue;
        if (strcmp(reference_string(item, "name"), "arbitrary bytes") == 0)
            check_arbitrary_bytes(item, format, values, stored);
        else if (strcmp(reference_string(item, "name"), "bell") == 0)
            check_error(item, format, values, stored);
        else
            check_round_trip(item, format, values, stored);
        checked++;
    }
    assert_true(checked >= 2);
    test_free(stored);
    free(values);
    json_decref(cases);
}

/* Even one whose payload lies wholly in the bits that are dropped. */
static void a_nan_stays_a_nan(void **state)
{
    (void)state;
    const ridge_format *formats[] = {&ridge_format_f16, &ridge_format_bf16};
    const uint32_t nans[] = {0x7f800001, 0x7fc00000, 0x7fffffff, 0xff800001, 0xffffffff};
    for (size_t f = 0; f < RIDGE_COUNT(formats); f++)
        for (size_t i = 0; i < RIDGE_COUNT(nans); i++) {
            float value = ridge_bits_float(nans[i]);
            uint16_t stored;
            formats[f]->quantize(&stored, &value, 1);
            formats[f]->dequantize(&value, &stored, 1);
            assert_true(isnan(value));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"q8_0_matches_gguf", matches_reference, .initial_state = "q8_0"},
        {"q4_0_matches_gguf", matches_reference, .initial_state = "q4_0"},
        {"q4_1_matches_gguf", matches_reference, .initial_state = "q4_1"},
        {"q5_0_matches_gguf", matches_reference, .initial_state = "q5_0"},
        {"q5_1_matches_gguf", matches_reference, .initial_state = "q5_1"},
        {"q2_k_matches_gguf", matches_reference, .initial_state = "q2_k"},
        {"q3_k_matches_gguf", matches_reference, .initial_state = "q3_k"},
        {"q4_k_matches_gguf", matches_reference, .initial_state = "q4_k"},
        {"q5_k_matches_gguf", matches_reference, .initial_state = "q5_k"},
        {"q6_k_matches_gguf", matches_reference, .initial_state = "q6_k"},
        {"iq4_nl_matches_gguf", matches_reference, .initial_state = "iq4_nl"},
        {"iq4_xs_matches_gguf", matches_reference, .initial_state = "iq4_xs"},
        {"f16_matches_numpy", matches_reference, .initial_state = "f16"},
        {"bf16_matches_pytorch", matches_reference, .initial_state = "bf16"},
        cmocka_unit_test(a_nan_stays_a_nan),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
