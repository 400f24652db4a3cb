/* Every variant that this CPU can run passes the checks of `ridge kernels check`. */
#include "tests/support/support.h"

#include "harness/lab/check.h"

#include <string.h>

/* The plain build runs every case. Sanitized code is ten times slower, and the quick ones reach every path.
 */
#ifdef RIDGE_SANITIZED
#define QUICK true
#else
#define QUICK false
#endif

static void every_variant_matches_float64(void **state)
{
    (void)state;
    ridge_cpu cpu;
    assert_ok(ridge_cpu_obtain(&cpu, NULL, RIDGE_ISA_BEST, &err));
    for (size_t i = 0; i < ridge_variant_count(); i++) {
        const ridge_variant *variant = ridge_variant_at(i);
        if (!ridge_cpu_has(cpu, variant->needs))
            continue;
        check_verdict verdict;
        assert_ok(check_run(&verdict, &(check_request){.variant = variant, .seed = 1, .quick = QUICK}, &err));
        if (verdict.failure[0])
            test_fail("%s on %s: %s", variant->name, verdict.last_case, verdict.failure);
        assert_true(verdict.cases >= (QUICK ? 5 : 50));
    }
}

static void names_are_unique_and_start_with_their_kind(void **state)
{
    (void)state;
    for (size_t i = 0; i < ridge_variant_count(); i++) {
        const ridge_variant *variant = ridge_variant_at(i);
        const char *kind = ridge_kernel_kind_name(variant->kind);
        assert_ptr_equal(ridge_variant_find(variant->name), variant);
        assert_int_equal(strncmp(variant->name, kind, strlen(kind)), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_matches_float64),
        cmocka_unit_test(names_are_unique_and_start_with_their_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
