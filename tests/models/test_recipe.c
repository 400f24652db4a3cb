/* Parsing recipes. */
#include "tests/support/support.h"

#include <ridge/recipe.h>

static ridge_recipe parse(const char *text)
{
    ridge_recipe recipe;
    assert_ok(ridge_recipe_parse(&recipe, text, &err));
    return recipe;
}

static void a_plain_format_names_no_part(void **state)
{
    (void)state;
    const char *names[] = {"f32", "f16", "bf16", "q8_0", "q4_0", "int8"};
    for (size_t i = 0; i < RIDGE_COUNT(names); i++) {
        ridge_recipe recipe = parse(names[i]);
        assert_string_equal(recipe.name, names[i]);
        assert_string_equal(recipe.base->name, names[i]);
        for (size_t part = 0; part < RIDGE_PART_END; part++)
            assert_null(recipe.parts[part]);
    }
}

static void stored_has_no_base(void **state)
{
    (void)state;
    ridge_recipe recipe = parse("Stored+kv=f32");
    assert_string_equal(recipe.name, "stored+kv=f32");
    assert_null(recipe.base);
    assert_ptr_equal(recipe.parts[RIDGE_PART_KV], &ridge_format_f32);
}

static void each_part_gets_its_format(void **state)
{
    (void)state;
    ridge_recipe recipe = parse("int8+emb=int4+head=q8_0+attn=bf16+ffn=q4_0+kv=f16");
    assert_string_equal(recipe.base->name, "int8");
    assert_string_equal(recipe.parts[RIDGE_PART_EMB]->name, "int4");
    assert_string_equal(recipe.parts[RIDGE_PART_HEAD]->name, "q8_0");
    assert_string_equal(recipe.parts[RIDGE_PART_ATTN]->name, "bf16");
    assert_string_equal(recipe.parts[RIDGE_PART_FFN]->name, "q4_0");
    assert_string_equal(recipe.parts[RIDGE_PART_KV]->name, "f16");
}

static void the_name_is_canonical(void **state)
{
    (void)state;
    ridge_recipe recipe = parse("Q4_0+KV=F16+Head=q8_0");
    assert_string_equal(recipe.name, "q4_0+head=q8_0+kv=f16");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"q3_9", "'q3_9'"},
        {"q3_9", "q4_0"}, /* the choices are listed */
        {"", "no format is named ''"},
        {"+emb=int4", "no format is named ''"},
        {"f32 ", "'f32 '"},
        {"f32,f16", "'f32,f16'"},
        {"f32+", "+PART=FORMAT"},
        {"f32+emb", "+PART=FORMAT"},
        {"f32+emb=", "no format is named ''"},
        {"f32+emb=f16=f32", "'f16=f32'"},
        {"f32+emb=stored", "'stored'"},
        {"f32+norm=f16", "no part is named 'norm'"},
        {"f32+emb=f16+EMB=f16", "emb twice"},
    };
    ridge_recipe recipe;
    for (size_t i = 0; i < RIDGE_COUNT(mistakes); i++)
        assert_fails(ridge_recipe_parse(&recipe, mistakes[i][0], &err), RIDGE_INVALID, mistakes[i][1]);
    assert_fails(ridge_recipe_parse(&recipe, test_string("f32%200s", ""), &err), RIDGE_INVALID, "too long");
}

static void only_weight_formats_can_be_named(void **state)
{
    (void)state;
    for (size_t i = 0; i < ridge_format_count(); i++) {
        const ridge_format *format = ridge_format_at(i);
        ridge_recipe recipe;
        assert_int_equal(ridge_recipe_parse(&recipe, format->name, NULL),
                         format->activations ? RIDGE_INVALID : RIDGE_OK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_format_names_no_part), cmocka_unit_test(stored_has_no_base),
        cmocka_unit_test(each_part_gets_its_format),    cmocka_unit_test(the_name_is_canonical),
        cmocka_unit_test(mistakes_are_named),           cmocka_unit_test(only_weight_formats_can_be_named),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
