#include "models/encode/answers.h"
#include "tests/models/tiny.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

static void scores_follow_the_kind_of_head(void **state)
{
    (void)state;
    float row[] = {1000, 1000 + 1, 1000};
    ridge_label_scores(row, &(ridge_model_info){.output_width = 3});
    assert_near(row[1], M_E / (2 + M_E), 1e-6);

    float each[] = {0, logf(3), -200};
    ridge_label_scores(each, &(ridge_model_info){.output_width = 3, .multi_label = true});
    assert_near(each[0], 0.5, 1e-6);
    assert_near(each[1], 0.75, 1e-6);
    assert_near(each[2], 0, 1e-6);

    float value = 4.5F;
    ridge_label_scores(&value, &(ridge_model_info){.output_width = 1, .regression = true});
    assert_true(value == 4.5F);
}

/* tags has the index of each token's label. The first token scores 1, the next 0.95, and so on. */
static const char *entities_of(const char *text, const char *tags)
{
    static const char *const labels[] = {"O", "B-PER", "I-PER", "I-LOC", "S-PER", "E-PER", "ORG"};
    ridge_model_info info = {.output_width = RIDGE_COUNT(labels), .labels = labels};
    const char *folder = test_folder();
    tiny_write_wordpiece(folder);
    ridge_tokenizer *tokenizer;
    ridge_tokens tokens = {0};
    assert_ok(ridge_tokenizer_load(&tokenizer, folder, &err));
    assert_ok(ridge_tokenize(&tokens, tokenizer, text, strlen(text), true, &err));
    assert_int_equal(tokens.count, strlen(tags));

    float scores[16][RIDGE_COUNT(labels)] = {{0}};
    for (size_t i = 0; i < tokens.count; i++)
        scores[i][tags[i] - '0'] = 1 - 0.05F * (float)i;
    ridge_entity entities[16];
    size_t count = ridge_group_entities(entities, scores[0], &tokens, text, tokenizer, &info);
    const char *found = "";
    for (const ridge_entity *entity = entities; entity < entities + count; entity++)
        found = test_string("%s%s(%.*s)%.3f ", found, entity->type, (int)(entity->end - entity->begin),
                            text + entity->begin, entity->score);
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
    return found;
}

static void groups_words_into_entities(void **state)
{
    (void)state;
    /* [CLS] a ##b c ##d in e [SEP]: special tokens and later pieces have no say, and I- may open. */
    assert_string_equal(entities_of("Ab Cd in E", "11023033"), "PER(Ab Cd)0.900 LOC(E)0.700 ");
    assert_string_equal(entities_of("a b c", "01130"), "PER(a)0.950 PER(b)0.900 LOC(c)0.850 ");
    assert_string_equal(entities_of("a b c d", "042520"), "PER(a)0.950 PER(b c)0.875 PER(d)0.800 ");
    assert_string_equal(entities_of("a b cd", "066010"), "ORG(a b)0.925 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_follow_the_kind_of_head),
        cmocka_unit_test(groups_words_into_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
