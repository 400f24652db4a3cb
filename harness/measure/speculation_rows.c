/* From the samples of `bench --draft` to the metrics of a result. */
#include "harness/measure/speculation.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

static double rate(const generation_sample *sample)
{
    return (double)sample->tokens / sample->decode_s;
}

/* sum(parts) / sum(wholes), kept within [least, most]. A sequence's tokens are far from independent, so the
 * interval comes from the spread between repetitions, by the delta method. */
static estimate pooled_ratio(const double *parts, const double *wholes, size_t count, double least,
                             double most)
{
    double whole = stats_mean(wholes, count).value, ratio = stats_mean(parts, count).value / whole;
    moments ratios = {0};
    for (size_t i = 0; i < count; i++)
        moments_add(&ratios, ratio + (parts[i] - ratio * wholes[i]) / whole);
    estimate spread = moments_estimate(&ratios);
    return (estimate){ratio, spread.low < least ? least : spread.low,
                      spread.high > most ? most : spread.high};
}

static void add_counts(run_result *result, json_t *about, const speculation_sample *samples, size_t count,
                       double *parts, double *wholes)
{
    size_t drafted = 0;
    for (size_t i = 0; i < count; i++) {
        parts[i] = (double)samples[i].drafted.accepted;
        wholes[i] = (double)samples[i].drafted.drafted;
        drafted += samples[i].drafted.drafted;
    }
    json_t *row =
        result_add_estimate(result, about, "acceptance_rate", "", pooled_ratio(parts, wholes, count, 0, 1));
    result_set_count(row, "n", drafted);
    for (size_t i = 0; i < count; i++) {
        parts[i] = (double)samples[i].drafted.tokens;
        wholes[i] = (double)samples[i].drafted.turns;
    }
    result_add_estimate(result, about, "tokens_per_step", "tok",
                        pooled_ratio(parts, wholes, count, 1, INFINITY));
}

static void add_speedup(run_result *result, json_t *about, const speculation_sample *samples, size_t count)
{
    moments logs = {0};
    json_t *ratios = json_array();
    for (size_t i = 0; i < count; i++) {
        double ratio = rate(&samples[i].drafted) / rate(&samples[i].plain);
        moments_add(&logs, log(ratio));
        json_array_append_new(ratios, result_number(ratio));
    }
    estimate mean = moments_estimate(&logs);
    json_t *row = result_add_estimate(result, about, "draft_speedup", "",
                                      (estimate){exp(mean.value), exp(mean.low), exp(mean.high)});
    json_object_set_new(row, "samples", ratios);
}

ridge_status speculation_add_rows(run_result *result, json_t *about, const speculation_sample *samples,
                                  size_t count, ridge_error *err)
{
    static const char *const means[][2] = {{"plain_tok_s", "tok/s"},
                                           {"plain_ceiling_tok_s", "tok/s"},
                                           {"plain_ttft_ms", "ms"},
                                           {"draft_tok_s", "tok/s"},
                                           {"draft_ttft_ms", "ms"}};
    double *values = calloc(2 * count, sizeof *values);
    if (!values)
        return ridge_out_of_memory(err);
    for (size_t m = 0; m < RIDGE_COUNT(means); m++) {
        for (size_t i = 0; i < count; i++) {
            const generation_sample *plain = &samples[i].plain, *drafted = &samples[i].drafted;
            const double all[RIDGE_COUNT(means)] = {rate(plain), samples[i].ceiling_tok_s,
                                                    1e3 * plain->prefill_s, rate(drafted),
                                                    1e3 * drafted->prefill_s};
            values[i] = all[m];
        }
        result_add_samples(result, about, means[m][0], means[m][1], values, count);
    }
    add_speedup(result, about, samples, count);
    add_counts(result, about, samples, count, values, values + count);
    free(values);
    return RIDGE_OK;
}
