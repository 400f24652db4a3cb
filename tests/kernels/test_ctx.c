/* Instruction sets, and the choice of variants. */
#include "tests/support/support.h"

#include <ridge/ctx.h>

#include "kernels/formats/formats.h"

static const char *chosen(ridge_ctx_options options, ridge_kernel_kind kind, const ridge_format *format)
{
    ridge_ctx *ctx = NULL;
    options.version = RIDGE_API_VERSION;
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    const ridge_variant *variant = ridge_ctx_select(ctx, kind, format);
    ridge_ctx_free(ctx);
    return variant ? variant->name : "none";
}

static void the_highest_priority_that_fits_is_chosen(void **state)
{
    (void)state;
    ridge_ctx_options scalar = {.isa = RIDGE_ISA_SCALAR}, avx2 = {.isa = RIDGE_ISA_AVX2};
    assert_string_equal(chosen(scalar, RIDGE_KERNEL_GEMM, &ridge_format_q4_0), "gemm_q4_0_scalar");
    assert_string_equal(chosen(scalar, RIDGE_KERNEL_GEMM, &ridge_format_f16), "gemm_any_scalar");
    assert_string_equal(chosen(scalar, RIDGE_KERNEL_ATTENTION, &ridge_format_int4), "none");
    if (ridge_cpu_has(ridge_cpu_detect(), RIDGE_CPU_AVX2))
        assert_string_equal(chosen(avx2, RIDGE_KERNEL_GEMM, &ridge_format_q4_0), "gemm_q4_0_avx2_4x16");
}

static void a_named_variant_is_used_where_it_fits(void **state)
{
    (void)state;
    ridge_ctx_options options = {.kernels = (const char *[]){"gemm_int8_scalar"}, .n_kernels = 1};
    assert_string_equal(chosen(options, RIDGE_KERNEL_GEMM, &ridge_format_int8), "gemm_int8_scalar");
    assert_string_equal(chosen(options, RIDGE_KERNEL_GEMM, &ridge_format_q4_0),
                        chosen((ridge_ctx_options){0}, RIDGE_KERNEL_GEMM, &ridge_format_q4_0));
}

static void a_level_masks_those_above_and_is_never_a_fallback(void **state)
{
    (void)state;
    const ridge_cpu ice_lake = RIDGE_CPU_AVX2 | RIDGE_CPU_AVX512 | RIDGE_CPU_AVX512_VNNI;
    ridge_cpu cpu = ice_lake;
    assert_fails(ridge_cpu_limit(&cpu, RIDGE_ISA_AMX, &err), RIDGE_UNSUPPORTED,
                 "lacks amx; it can run scalar, avx2, avx512, avx512vnni");
    assert_ok(ridge_cpu_limit(&cpu, RIDGE_ISA_AVX512VNNI, &err));
    assert_int_equal(cpu, ice_lake);
    assert_ok(ridge_cpu_limit(&cpu, RIDGE_ISA_AVX2, &err));
    assert_int_equal(cpu, RIDGE_CPU_AVX2);
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    ridge_ctx *ctx;
    ridge_ctx_options options = {0};
    assert_fails(ridge_ctx_create(&ctx, &options, &err), RIDGE_INVALID, "RIDGE_API_VERSION");
    options = (ridge_ctx_options){RIDGE_API_VERSION, .threads = RIDGE_MAX_THREADS + 1};
    assert_fails(ridge_ctx_create(&ctx, &options, &err), RIDGE_INVALID, "threads");
    options =
        (ridge_ctx_options){RIDGE_API_VERSION, .kernels = (const char *[]){"gemm_magic"}, .n_kernels = 1};
    assert_fails(ridge_ctx_create(&ctx, &options, &err), RIDGE_NOT_FOUND, "gemm_magic");

    for (size_t i = 0; i < ridge_variant_count(); i++) {
        const ridge_variant *variant = ridge_variant_at(i);
        options = (ridge_ctx_options){RIDGE_API_VERSION, .isa = RIDGE_ISA_SCALAR, .kernels = &variant->name,
                                      .n_kernels = 1};
        if (variant->needs)
            assert_fails(ridge_ctx_create(&ctx, &options, &err), RIDGE_UNSUPPORTED, variant->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_priority_that_fits_is_chosen),
        cmocka_unit_test(a_named_variant_is_used_where_it_fits),
        cmocka_unit_test(a_level_masks_those_above_and_is_never_a_fallback),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
