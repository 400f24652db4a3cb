/* Expected values are hand arithmetic, or come from SciPy 1.17 and scikit-learn 1.9 by the call named. */
#include "harness/tasks/decisions.h"
#include "harness/tasks/intervals.h"
#include "harness/tasks/softmax.h"
#include "kernels/core/random.h"
#include "tests/support/support.h"

#include <math.h>

#define assert_estimate(got, expected_value, expected_low, expected_high, tolerance)                         \
    do {                                                                                                     \
        estimate checked = (got);                                                                            \
        assert_near(checked.value, expected_value, 1e-12);                                                   \
        assert_near(checked.low, expected_low, tolerance);                                                   \
        assert_near(checked.high, expected_high, tolerance);                                                 \
    } while (0)

/* binomtest(hits, n).proportion_ci(method="wilson") */
static void shares_match_scipy(void **state)
{
    (void)state;
    assert_estimate(interval_share(794, 872), 794.0 / 872, 0.889763557595735, 0.9277359941657013, 1e-12);
    assert_estimate(interval_share(1, 3), 1.0 / 3, 0.06149194472039626, 0.7923403991979523, 1e-12);
    assert_estimate(interval_share(0, 20), 0, 0, 0.16112515805281935, 1e-12);
    assert_estimate(interval_share(20, 20), 1, 0.8388748419471808, 1, 1e-12);
}

/* brentq() on the score statistic, with the constrained likelihood maximized by minimize_scalar(). */
static void paired_shares_match_a_numerical_solution(void **state)
{
    (void)state;
    assert_estimate(interval_paired_shares(86, 150, 1600), -0.04, -0.05899803, -0.02136156, 1e-7);
    assert_estimate(interval_paired_shares(2, 5, 872), -3.0 / 872, -0.01133144, 0.00324063, 1e-7);
    assert_estimate(interval_paired_shares(0, 3, 20), -0.15, -0.36041887, 0.03529393, 1e-7);
    assert_estimate(interval_paired_shares(0, 0, 872), 0, -0.00438602, 0.00438602, 1e-7);
    /* Wilson's bound for 20 of 20, on a scale of -1 to 1. */
    assert_estimate(interval_paired_shares(20, 0, 20), 1, 2 * 0.8388748419471808 - 1, 1, 1e-9);
}

/* t.interval() on the values, and on the means of runs of three. */
static void series_match_scipy(void **state)
{
    (void)state;
    double values[96] = {2.9, 3.4, 2.7, 3.1, 3.3};
    assert_estimate(interval_series(values, 5), 3.08, 2.724441541060124, 3.4355584589398753, 1e-6);
    estimate single = interval_series(values, 1);
    assert_true(single.value == 2.9 && isnan(single.low) && isnan(single.high));

    for (int i = 0; i < 96; i++) {
        int level = i / 8 % 5;
        values[i] = level + i % 3 * 0.25;
    }
    assert_estimate(interval_series(values, 96), 2, 1.5144603056818937, 2.4855396943181063, 1e-6);
}

static task_scores score_decisions(decision_set set, uint64_t seed)
{
    task_scores scores = {0};
    assert_ok(decisions_score(&scores, &set, seed, &err));
    return scores;
}

/* f1_score(average="macro"), and bootstrap(paired=True, method="percentile"), from which the imagined items
 * and the noise of resampling move a bound a little. */
static void decisions_match_scikit_learn(void **state)
{
    (void)state;
    uint32_t truth[600], reference[600], decided[600];
    for (size_t i = 0; i < 600; i++) {
        truth[i] = (i % 10 >= 6) + (i % 10 >= 9);
        reference[i] = (truth[i] + (i % 7 == 0)) % 3;
        decided[i] = (reference[i] + 2 * (i % 13 == 0)) % 3;
    }
    decision_set set = {truth, decided, reference, 600, 3};
    task_scores scores = score_decisions(set, 0);
    const task_metric *f1 = &scores.metrics[0], *accuracy = task_find_metric(&scores, "accuracy");
    assert_string_equal(f1->name, "f1_macro");
    assert_estimate(f1->score, 0.7465133424245719, 0.7032, 0.7869, 0.004);
    assert_estimate(f1->delta, 0.7465133424245719 - 0.8209310843653297, -0.1031, -0.0483, 0.004);
    assert_near(accuracy->score.value, 481.0 / 600, 1e-15);
    estimate paired = interval_paired_shares(7, 40, 600);
    assert_estimate(accuracy->delta, -33.0 / 600, paired.low, paired.high, 0);
    estimate same = task_find_metric(&scores, "agreement")->score;
    assert_near(same.value, 553.0 / 600, 1e-15);
    assert_estimate(task_find_metric(&scores, "flipped")->score, 47, 600 * (1 - same.high),
                    600 * (1 - same.low), 1e-9);

    /* The seed alone decides the draws: having a reference does not. */
    assert_true(score_decisions(set, 1).metrics[0].score.low != f1->score.low);
    set.reference = NULL;
    task_scores alone = score_decisions(set, 0);
    assert_int_equal(alone.n_metrics, 2);
    assert_false(alone.metrics[0].has_delta || alone.metrics[1].has_delta);
    assert_estimate(alone.metrics[0].score, f1->score.value, f1->score.low, f1->score.high, 0);
}

static void f1_counts_the_labels_that_occur(void **state)
{
    (void)state;
    uint32_t truth[] = {0, 0, 1, 1}, decided[] = {0, 3, 1, 1};
    task_scores scores = score_decisions((decision_set){truth, decided, NULL, 4, 9}, 0);
    assert_near(scores.metrics[0].score.value, (2.0 / 3 + 1 + 0) / 3, 1e-15);
    scores = score_decisions((decision_set){truth, truth, truth, 1, 2}, 0);
    assert_estimate(scores.metrics[0].score, 1, 0, 1, 0);
}

/* With two even classes F1 is close to accuracy, so the bootstrap should land near the score intervals. */
static void no_flips_and_no_errors_leave_some_doubt(void **state)
{
    (void)state;
    uint32_t truth[872];
    for (size_t i = 0; i < 872; i++)
        truth[i] = i % 2;
    task_scores scores = score_decisions((decision_set){truth, truth, truth, 872, 2}, 0);
    for (size_t i = 0; i < 2; i++) {
        assert_estimate(scores.metrics[i].score, 1, 1 - 0.0044, 1, 0.0015);
        assert_estimate(scores.metrics[i].delta, 0, -0.0044, 0.0044, 0.0015);
    }
}

static ridge_ctx *make_ctx(size_t threads)
{
    ridge_ctx *ctx;
    assert_ok(
        ridge_ctx_create(&ctx, &(ridge_ctx_options){.version = RIDGE_API_VERSION, .threads = threads}, &err));
    return ctx;
}

/* Scores p, then q against it. */
static void score_pair(token_score *p_out, token_score *q_out, const float *p, const float *q, size_t rows,
                       size_t vocab, size_t threads)
{
    static const int32_t targets[8] = {0};
    ridge_ctx *ctx = make_ctx(threads);
    softmax_score(ctx, p_out, &(softmax_rows){p, targets, rows, vocab, NULL, NULL});
    softmax_score(ctx, q_out, &(softmax_rows){q, targets, rows, vocab, p, p_out});
    ridge_ctx_free(ctx);
}

/* log_softmax() and entropy(p, q) */
static void softmax_matches_scipy(void **state)
{
    (void)state;
    float p[] = {1, 3, -2, 0.5F, 3}, q[] = {1001.5F, 1002, 999, 1000, 1002.5F};
    token_score a, b;
    score_pair(&a, &b, p, q, 1, 5, 1);
    assert_true(a.top == 1 && b.top == 4);
    assert_near(a.loss, 2.799378519927537, 1e-7);
    assert_near(b.loss, 1.7355802683786874, 1e-7);
    assert_near(b.divergence, 0.09561387644824562, 1e-7);
    score_pair(&a, &b, p, p, 1, 5, 1);
    assert_true(b.divergence == 0);
    q[2] = NAN;
    score_pair(&a, &b, p, q, 1, 5, 1);
    assert_true(isnan(b.loss) && isnan(b.divergence));
}

static void softmax_holds_over_the_range_of_exp(void **state)
{
    (void)state;
    ridge_ctx *ctx = make_ctx(1);
    for (int step = 0; step < 3000; step++) {
        float logits[] = {-0.037F * (float)step, -1e30F, -200, -200, -200, 0};
        token_score score;
        softmax_score(ctx, &score, &(softmax_rows){logits, (int32_t[]){5}, 1, 6, NULL, NULL});
        double term = exp((double)logits[0]);
        assert_int_equal(score.top, step == 0 ? 0 : 5);
        assert_near(score.loss, log1p(term), 1.2e-7 * term + 1e-15);
    }
    ridge_ctx_free(ctx);
}

static void small_divergences_survive_a_large_vocabulary(void **state)
{
    (void)state;
    enum {
        ROWS = 8,
        VOCAB = 50021
    };
    static float p[ROWS * VOCAB], q[ROWS * VOCAB];
    ridge_random random = {1};
    for (size_t i = 0; i < RIDGE_COUNT(p); i++) {
        p[i] = 20 + 4 * ridge_random_normal(&random);
        q[i] = p[i] + 0.003F * ridge_random_normal(&random);
    }
    token_score a[ROWS], one[ROWS], two[ROWS];
    score_pair(a, one, p, q, ROWS, VOCAB, 1);
    score_pair(a, two, p, q, ROWS, VOCAB, 2);
    assert_memory_equal(one, two, sizeof one);
    for (size_t row = 0; row < ROWS; row++) {
        double p_sum = 0, q_sum = 0, weighted = 0;
        for (size_t i = row * VOCAB; i < (row + 1) * VOCAB; i++) {
            p_sum += exp((double)p[i]);
            q_sum += exp((double)q[i]);
            weighted += exp((double)p[i]) * ((double)p[i] - q[i]);
        }
        double expected = weighted / p_sum + log(q_sum / p_sum); /* about 4e-6 */
        assert_near(one[row].divergence, expected, 0.005 * expected);
        assert_near(one[row].loss, log(q_sum) - q[row * VOCAB], 1e-7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_match_scipy),
        cmocka_unit_test(paired_shares_match_a_numerical_solution),
        cmocka_unit_test(series_match_scipy),
        cmocka_unit_test(decisions_match_scikit_learn),
        cmocka_unit_test(f1_counts_the_labels_that_occur),
        cmocka_unit_test(no_flips_and_no_errors_leave_some_doubt),
        cmocka_unit_test(softmax_matches_scipy),
        cmocka_unit_test(softmax_holds_over_the_range_of_exp),
        cmocka_unit_test(small_divergences_survive_a_large_vocabulary),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
