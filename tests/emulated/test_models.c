/* A tiny whole encoder and decoder, in every format and under every instruction set that this CPU has,
 * against the scalar variants. It prints "ran LEVEL VARIANT" for each variant that a pass used, which run.sh
 * reads. */
#include "kernels/gemm/grouped.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TOKENS = 41, /* more than any variant's tile, with a tail */
    DECODED = 3,
    MAX_SEEN = 256,
};

static void report_variant(void *user, const ridge_op *op)
{
    static const ridge_variant *seen[RIDGE_ISA_END][MAX_SEEN];
    const ridge_isa isa = *(const ridge_isa *)user;
    size_t i = 0;
    while (i < MAX_SEEN - 1 && seen[isa][i] && seen[isa][i] != op->variant)
        i++;
    if (seen[isa][i] != op->variant && op->variant)
        printf("ran %s %s\n", ridge_isa_name(isa), op->variant->name);
    seen[isa][i] = op->variant;
}

/* Takes the last tokens again, singly and then as a few. */
static void assert_decodes_as_it_prefilled(const rig *r, ridge_session *session, const int32_t *tokens,
                                           const float *prefilled)
{
    const size_t width = r->info->output_width, first = TOKENS - DECODED;
    float *out = rig_rows(DECODED, width);
    for (size_t i = 0; i < DECODED; i++) {
        ridge_sequence one = {
            .tokens = tokens + first + i, .n_tokens = 1, .position = first + i, .n_outputs = 1};
        assert_ok(rig_forward(session, out + i * width, one, &err));
    }
    rig_assert_same(r, out, prefilled + first * width, DECODED, "decoded");
    ridge_sequence few = {
        .tokens = tokens + first, .n_tokens = DECODED, .position = first, .n_outputs = DECODED};
    assert_ok(rig_forward(session, out, few, &err));
    rig_assert_same(r, out, prefilled + first * width, DECODED, "a few at once");
    free(out);
}

typedef struct {
    float *values;
    size_t count;
    const char *title;
} outputs;

static outputs run(const char *folder, const char *recipe, ridge_ctx_options options)
{
    rig r = rig_open(folder, recipe, options);
    ridge_ctx_observe(
        r.ctx, &(ridge_observer){.end = options.kernels ? NULL : report_variant, .user = &options.isa});
    int32_t *tokens = rig_tokens(&r, TOKENS, 1);
    ridge_session *session = rig_session(&r, (ridge_session_options){.context = TOKENS});
    outputs out = {rig_rows(TOKENS, r.info->output_width), TOKENS * r.info->output_width, r.title};
    ridge_sequence all = {.tokens = tokens, .n_tokens = TOKENS, .n_outputs = TOKENS};
    assert_ok(rig_forward(session, out.values, all, &err));
    if (r.info->kind == RIDGE_MODEL_DECODER)
        assert_decodes_as_it_prefilled(&r, session, tokens, out.values);
    ridge_session_free(session);
    free(tokens);
    rig_close(&r);
    return out;
}

static double rms_error(outputs got, outputs exact)
{
    double sum = 0;
    for (size_t i = 0; i < got.count; i++)
        sum += (double)(got.values[i] - exact.values[i]) * (got.values[i] - exact.values[i]);
    return sqrt(sum / (double)got.count);
}

/* Whether a level is worth a run: this CPU has it, and it is not the best under another name. */
static bool is_distinct(ridge_isa isa)
{
    ridge_cpu cpu = ridge_cpu_detect();
    return isa == RIDGE_ISA_BEST ||
           (isa != RIDGE_ISA_SCALAR && ridge_cpu_limit(&cpu, isa, NULL) == RIDGE_OK &&
            cpu != ridge_cpu_detect());
}

static void check_f32(const char *folder, outputs exact)
{
    for (ridge_isa isa = 0; isa < RIDGE_ISA_END; isa++) {
        if (!is_distinct(isa))
            continue;
        outputs got = run(folder, "f32", (ridge_ctx_options){.isa = isa});
        for (size_t i = 0; i < got.count; i++)
            if (!(fabsf(got.values[i] - exact.values[i]) <= 1e-3F))
                test_fail("%s: output %zu is %g, and %g on scalar", got.title, i, got.values[i],
                          exact.values[i]);
        free(got.values);
    }
}

static void check_recipe(const char *folder, const char *recipe, outputs exact)
{
    outputs scalar = run(folder, recipe, (ridge_ctx_options){.isa = RIDGE_ISA_SCALAR});
    const double allowed = 1.2 * rms_error(scalar, exact);
    free(scalar.values);
    assert_true(allowed > 0);
    for (ridge_isa isa = 0; isa < RIDGE_ISA_END; isa++) {
        if (!is_distinct(isa))
            continue;
        outputs got = run(folder, recipe, (ridge_ctx_options){.isa = isa});
        if (!(rms_error(got, exact) <= allowed))
            test_fail("%s: the error is %g, over 1.2 times scalar's, %g", got.title, rms_error(got, exact),
                      allowed);
        free(got.values);
    }
}

/* test_grouped.c holds these to the bits of the scalar variants, which says more, and sooner. */
static bool is_grouped(const ridge_format *format)
{
    for (size_t i = 0; i < RIDGE_COUNT(ridge_groupings); i++)
        if (ridge_groupings[i].format == format)
            return true;
    return false;
}

/* Each format serves for the weights, and for the KV cache too if attention takes it. */
static void check_model(const char *architecture)
{
    const char *folder = tiny_write(&(tiny_options){.architecture = architecture});
    ridge_ctx *ctx = rig_ctx((ridge_ctx_options){.isa = RIDGE_ISA_SCALAR});
    outputs exact = run(folder, "f32", (ridge_ctx_options){.isa = RIDGE_ISA_SCALAR});
    check_f32(folder, exact);
    for (size_t i = 0; i < ridge_format_count(); i++) {
        const ridge_format *format = ridge_format_at(i);
        if (format->activations || format == &ridge_format_f32 || is_grouped(format))
            continue;
        const char *kv = ridge_ctx_select(ctx, RIDGE_KERNEL_ATTENTION, format) ? format->name : "f16";
        check_recipe(folder, test_string("%s+kv=%s", format->name, kv), exact);
    }
    free(exact.values);
    ridge_ctx_free(ctx);
}

static void an_encoder_agrees_with_the_scalar_variants(void **state)
{
    (void)state;
    check_model("BertModel");
}

static void a_decoder_agrees_with_the_scalar_variants(void **state)
{
    (void)state;
    check_model("LlamaForCausalLM");
}

/* On x86, VNNI and AMX take finer activations for 8-bit weights than the scalar variants do. */
static void integer_gemm_gives_the_bits_of_the_scalar_variants(void **state)
{
    (void)state;
#if defined(__aarch64__)
    static const char *const formats[] = {"q4_0", "int4", "q8_0", "int8"};
#else
    static const char *const formats[] = {"q4_0", "int4"};
#endif
    const char *folder =
        tiny_write(&(tiny_options){.config = "{\"intermediate_size\": 288}"}); /* two spans */
    for (size_t i = 0; i < RIDGE_COUNT(formats); i++) {
        const char *name = test_string("gemm_%s_scalar", formats[i]);
        outputs got = run(folder, formats[i], (ridge_ctx_options){0});
        outputs scalar = run(folder, formats[i], (ridge_ctx_options){.kernels = &name, .n_kernels = 1});
        assert_memory_equal(got.values, scalar.values, got.count * sizeof(float));
        free(got.values);
        free(scalar.values);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_encoder_agrees_with_the_scalar_variants),
        cmocka_unit_test(a_decoder_agrees_with_the_scalar_variants),
        cmocka_unit_test(integer_gemm_gives_the_bits_of_the_scalar_variants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
