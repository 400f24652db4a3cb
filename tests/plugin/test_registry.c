/* What a registry takes and refuses, and what contexts make of it. */
#include "tests/support/support.h"

#include <ridge/plugin.h>

#include <stdlib.h>

/* A table that is valid until a test spoils it: copies of built-in parts, renamed. */
typedef struct {
    ridge_format format;
    ridge_layout layout;
    ridge_gemm_kernel gemm;
    ridge_attention_kernel attention;
    const ridge_format *formats[2];
    const ridge_variant *variants[3];
    ridge_plugin table;
    ridge_registry *registry;
} fixture;

static void reset(fixture *f)
{
    *f = (fixture){.format = ridge_format_q8_0,
                   .layout = ridge_layout_q8_0,
                   .gemm = *(const ridge_gemm_kernel *)ridge_variant_find("gemm_q8_0_scalar"),
                   .attention = *(const ridge_attention_kernel *)ridge_variant_find("attention_f32_scalar"),
                   .formats = {&f->format},
                   .variants = {&f->gemm.variant, &f->attention.variant},
                   .table = {RIDGE_PLUGIN_VERSION, RIDGE_PLUGIN_SIZES, "test", f->variants, f->formats},
                   .registry = f->registry};
    f->format.name = "mine";
    f->gemm.variant = (ridge_variant){.name = "gemm_mine", .summary = "", .format = &f->format};
    f->gemm.layout = &f->layout;
    f->attention.variant.name = "attention_mine";
    f->attention.variant.priority = 1000;
}

static int set_up(void **state)
{
    fixture *f = *state = calloc(1, sizeof *f);
    if (!f)
        return -1;
    reset(f);
    return ridge_registry_create(&f->registry, NULL) == RIDGE_OK ? 0 : -1;
}

static int tear_down(void **state)
{
    ridge_registry_free(((fixture *)*state)->registry);
    free(*state);
    return 0;
}

static const ridge_variant *chosen(const ridge_registry *registry, ridge_kernel_kind kind,
                                   const ridge_format *format)
{
    ridge_ctx *ctx;
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .registry = registry};
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    const ridge_variant *variant = ridge_ctx_select(ctx, kind, format);
    ridge_ctx_free(ctx);
    return variant;
}

static void only_its_own_contexts_see_a_plugin(void **state)
{
    fixture *f = *state;
    assert_ok(ridge_registry_add(f->registry, &f->table, &err));
    const ridge_format *format = ridge_registry_format_find(f->registry, "MINE");
    assert_string_equal(ridge_registry_format_origin(f->registry, format), "test");
    assert_string_equal(chosen(f->registry, RIDGE_KERNEL_GEMM, format)->name, "gemm_mine");
    assert_string_equal(chosen(f->registry, RIDGE_KERNEL_ATTENTION, &ridge_format_f32)->name,
                        "attention_mine");
    assert_string_not_equal(chosen(NULL, RIDGE_KERNEL_ATTENTION, &ridge_format_f32)->name, "attention_mine");
    assert_null(ridge_format_find("mine"));
    assert_null(ridge_registry_variant_find(NULL, "gemm_mine"));
    assert_null(ridge_registry_variant_at(f->registry, ridge_variant_count() + 2));
}

static void a_barred_variant_never_runs(void **state)
{
    fixture *f = *state;
    assert_ok(ridge_registry_add(f->registry, &f->table, &err));
    const char *name = "attention_mine";
    ridge_registry_bar(f->registry, ridge_registry_variant_find(f->registry, name));
    assert_string_not_equal(chosen(f->registry, RIDGE_KERNEL_ATTENTION, &ridge_format_f32)->name, name);
    ridge_ctx *ctx;
    ridge_ctx_options options = {
        .version = RIDGE_API_VERSION, .kernels = &name, .n_kernels = 1, .registry = f->registry};
    assert_fails(ridge_ctx_create(&ctx, &options, &err), RIDGE_INVALID, "is wrong");
}

/* As if an earlier release's ridge_variant had ended at its priority, and its GEMM at many_rows. */
static void shorter_structs_keep_working(void **state)
{
    fixture *f = *state;
    const size_t head = offsetof(ridge_variant, untimed);
    const size_t tail = offsetof(ridge_gemm_kernel, expand) - sizeof(ridge_variant);
    _Alignas(ridge_gemm_kernel) char old[sizeof(ridge_gemm_kernel)];
    memset(old, 0xff, sizeof old);
    memcpy(old, &f->gemm, head);
    memcpy(old + head, (char *)&f->gemm + sizeof(ridge_variant), tail);
    f->table.variants = (const ridge_variant *[]){(const ridge_variant *)old, NULL};
    ridge_plugin_sizes *sizes = &f->table.sizes;
    sizes->variant = (uint32_t)head;
    sizes->gemm = (uint32_t)(head + tail);
    sizes->attention -= sizeof(ridge_variant) - head;
    sizes->dequant -= sizeof(ridge_variant) - head;
    sizes->rowwise -= sizeof(ridge_variant) - head;
    assert_ok(ridge_registry_add(f->registry, &f->table, &err));

    const ridge_gemm_kernel *got = (const void *)ridge_registry_variant_find(f->registry, "gemm_mine");
    assert_true(got->many == f->gemm.many && got->many_rows == f->gemm.many_rows);
    assert_true(got->layout->pack == f->layout.pack && got->activations == &ridge_format_a8_pairs);
    assert_true(!got->variant.untimed && !got->expand && !got->enter);
}

static void expect_refusal(fixture *f, ridge_status status, const char *words)
{
    assert_fails(ridge_registry_add(f->registry, &f->table, &err), status, words);
    assert_int_equal(ridge_registry_variant_count(f->registry), ridge_variant_count());
    assert_int_equal(ridge_registry_format_count(f->registry), ridge_format_count());
    reset(f);
}

#define REFUSED(change, status, words) ((change), expect_refusal(f, RIDGE_##status, words))

static void a_bad_table_adds_nothing(void **state)
{
    fixture *f = *state;
    REFUSED(f->table.version = 0, INVALID, "no version");
    REFUSED(f->table.version++, UNSUPPORTED, "version 2");
    REFUSED(f->table.sizes.variant += 8, UNSUPPORTED, "ridge_variant is larger");
    REFUSED(f->table.sizes.gemm += 8, UNSUPPORTED, "ridge_gemm_kernel is larger");
    REFUSED(f->table.sizes.gemm_tile += 8, UNSUPPORTED, "ridge_gemm_tile is larger");
    REFUSED(f->table.sizes.format = 8, INVALID, "ridge_format is too small");
    REFUSED(f->table.name = NULL, INVALID, "no name");
    REFUSED((f->formats[0] = NULL, f->table.variants = NULL), INVALID, "lists no variant");

    REFUSED(f->format.name = "a8", INVALID, "a8 is taken by Ridgepoint");
    REFUSED(f->format.name = "stored", INVALID, "stored is taken");
    REFUSED(f->format.name = "q4+", INVALID, "named 'q4+'");
    REFUSED(f->format.block = 0, INVALID, "block = 0");
    REFUSED(f->format.largest = 0, INVALID, "largest");
    REFUSED(f->format.precision = NAN, INVALID, "precision");
    REFUSED(f->format.dequantize = NULL, INVALID, "mine has no dequantize");
    REFUSED(f->table.formats = NULL, INVALID, "neither built in nor in the table");

    REFUSED(f->gemm.variant.name = "gemm_f32_scalar", INVALID, "taken by Ridgepoint");
    REFUSED(f->attention.variant.name = "gemm_mine", INVALID, "taken by the plug-in test");
    REFUSED(f->gemm.variant.kind = RIDGE_KERNEL_END, INVALID, "kind");
    REFUSED(f->gemm.variant.needs = RIDGE_CPU_AVX2 | RIDGE_CPU_NEON, UNSUPPORTED, "which this CPU lacks");
    REFUSED(f->gemm.variant.needs = 1U << 31, UNSUPPORTED, "an unknown feature");
    REFUSED(f->gemm.many = NULL, INVALID, "gemm_mine has no many");
    REFUSED(f->gemm.many_rows = 0, INVALID, "many_rows = 0");
    REFUSED(f->gemm.many_rows = RIDGE_GEMM_MAX_ROWS + 1, INVALID, "many_rows");
    REFUSED(f->gemm.many_panels = RIDGE_GEMM_MAX_PANELS + 1, INVALID, "many_panels");
    REFUSED(f->gemm.few_rows = 1, INVALID, "no few");
    REFUSED((f->gemm.few = f->gemm.many, f->gemm.few_rows = 1), INVALID, "streams = 0");
    REFUSED(f->gemm.few_enters = true, INVALID, "no enter");
    REFUSED(f->gemm.layout = NULL, INVALID, "no layout");
    REFUSED(f->layout.unpack = NULL, INVALID, "no whole layout");
    REFUSED(f->gemm.activations = NULL, INVALID, "no activations");
    REFUSED(f->format.block = 16, INVALID, "a8_pairs needs steps of 32");
    REFUSED(f->attention.append = NULL, INVALID, "no append");
    REFUSED(f->attention.rows = 0, INVALID, "rows = 0");
    REFUSED(f->attention.rounding = 1, INVALID, "rounding");
    REFUSED(f->attention.variant.format = NULL, INVALID, "no format");
    assert_ok(ridge_registry_add(f->registry, &f->table, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_its_own_contexts_see_a_plugin, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_barred_variant_never_runs, set_up, tear_down),
        cmocka_unit_test_setup_teardown(shorter_structs_keep_working, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_bad_table_adds_nothing, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
