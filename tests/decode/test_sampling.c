/* Which tokens are kept, and how often each is drawn. */
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <ridge/sampling.h>

#include <math.h>
#include <stdlib.h>

enum {
    VOCAB = 151936
};

static ridge_sampling settings(double temperature, size_t top_k, double top_p)
{
    return (ridge_sampling){RIDGE_API_VERSION, temperature, top_k, top_p, 0};
}

static void keeps_what_transformers_keeps(void **state)
{
    static float logits[VOCAB], b[VOCAB], c[VOCAB];
    tiny_uniform(logits, VOCAB, "a", 0);
    tiny_uniform(b, VOCAB, "b", 0);
    tiny_uniform(c, VOCAB, "c", 0);
    for (size_t i = 0; i < VOCAB; i++)
        logits[i] = 4 * (logits[i] + b[i] + c[i] * 2);

    json_t *cases = reference_load("sampling.json");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        ridge_sampling sampling =
            settings(reference_number(item, "temperature"), (size_t)reference_number(item, "top_k"),
                     reference_number(item, "top_p"));
        size_t vocab = (size_t)reference_number(item, "vocab");
        float cutoff = ridge_sampler_cutoff(*state, logits, vocab, &sampling);
        float least = (float)reference_number(item, "least");
        for (size_t token = 0; token < vocab; token++)
            if ((logits[token] >= cutoff) != (logits[token] >= least))
                test_fail("%s: the cutoff is %.9g, not %.9g", reference_string(item, "name"), cutoff, least);
        assert_true(logits[ridge_sampler_draw(*state, logits, vocab, &sampling, i)] >= least);
    }
    json_decref(cases);
}

/* Pearson's statistic of the draws at many positions, or from many seeds, against the softmax. */
static void draws_follow_the_softmax(void **state)
{
    enum {
        COUNT = 260,
        KEPT = 31,
        DRAWS = 20000
    };
    const double critical = 59.70; /* the 99.9th percentile with 30 degrees of freedom */
    float logits[COUNT];
    double weights[COUNT], total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        size_t rank = i * 27 % COUNT;
        logits[i] = 3 - 0.1F * (float)rank;
        total += weights[i] = rank < KEPT ? exp(logits[i] / 0.7) : 0;
    }
    for (size_t by_seed = 0; by_seed < 2; by_seed++) {
        ridge_sampling sampling = settings(0.7, KEPT, 0);
        double counts[COUNT] = {0}, statistic = 0;
        for (size_t i = 0; i < DRAWS; i++) {
            sampling.seed = by_seed ? i : 0;
            counts[ridge_sampler_draw(*state, logits, COUNT, &sampling, by_seed ? 0 : i)]++;
        }
        for (size_t i = 0; i < COUNT; i++) {
            double expected = DRAWS * weights[i] / total;
            assert_true(expected > 0 || counts[i] == 0);
            statistic += expected > 0 ? pow(counts[i] - expected, 2) / expected : 0;
        }
        assert_near(statistic, 0, critical);
    }
}

static void ties_and_odd_values(void **state)
{
    const float logits[] = {NAN, 1, 5, -INFINITY, 5, 5}, none[] = {NAN, -INFINITY}, huge[] = {1, INFINITY};
    const ridge_sampling greedy = settings(0, 0, 0);
    assert_int_equal(ridge_sampler_draw(*state, logits, 6, &greedy, 0), 2);
    const ridge_sampling all[] = {settings(1, 2, 0), settings(1, 0, 0.1), settings(1e-300, 5, 0.5),
                                  settings(1e-300, 0, 0)};
    for (size_t i = 0; i < RIDGE_COUNT(all); i++) {
        unsigned seen = 0;
        for (size_t position = 0; position < 64; position++)
            seen |= 1U << ridge_sampler_draw(*state, logits, 6, &all[i], position);
        assert_int_equal(seen, 1 << 2 | 1 << 4 | 1 << 5);
        assert_int_equal(ridge_sampler_draw(*state, none, 2, &all[i], 0), 0);
        assert_int_equal(ridge_sampler_draw(*state, huge, 2, &all[i], 0), 1);
    }
    assert_fails(ridge_sampling_check(&(ridge_sampling){1, .temperature = NAN}, &err), RIDGE_INVALID,
                 "temperature");
    assert_fails(ridge_sampling_check(&(ridge_sampling){1, .top_p = 1.5}, &err), RIDGE_INVALID, "top_p");
}

static int create(void **state)
{
    ridge_sampler *sampler = NULL;
    ridge_status status = ridge_sampler_create(&sampler, VOCAB, NULL);
    *state = sampler;
    return status != RIDGE_OK;
}

static int release(void **state)
{
    ridge_sampler_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_what_transformers_keeps),
        cmocka_unit_test(draws_follow_the_softmax),
        cmocka_unit_test(ties_and_odd_values),
    };
    return cmocka_run_group_tests(tests, create, release);
}
