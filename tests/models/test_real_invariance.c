/* Outputs do not depend on company, on published checkpoints. */
#include "tests/models/invariance.h"
#include "tests/models/rig.h"

static void under_the_main_recipes(void **state)
{
    const char *recipes[] = {"f32", "q8_0", "q4_0", "int8+emb=int4"};
    rig_fetch(*state);
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++)
        invariance_check(*state, recipes[i], RIDGE_ISA_BEST, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"decoder", under_the_main_recipes, .initial_state = RIG_SMOLLM2},
        {"classifier", under_the_main_recipes, .initial_state = RIG_DISTILBERT},
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
