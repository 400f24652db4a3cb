/* Says what bounds each phase: the roof of which it uses the greater share. */
#include "harness/report/summary.h"

#include "kernels/core/common.h"

#include <math.h>
#include <string.h>

/* Shares of the nearer roof: from which it bounds a phase, and under which it is not even near. */
#define LEAST_BOUND_SHARE 0.7
#define LEAST_NEAR_SHARE 0.35

typedef enum {
    BOUND_ARITHMETIC,
    BOUND_MEMORY,
    BOUND_NEARER_ARITHMETIC,
    BOUND_NEARER_MEMORY,
    BOUND_NEITHER,
    BOUND_END,
} bound;

typedef struct {
    const char *name, *of_peak, *of_ceiling;
} phase_metrics;

typedef struct {
    double least, most;
} range;

/* The cases that have one bound. */
typedef struct {
    size_t count;
    char labels[1024];
    range of_peak, of_ceiling, read_gb_s;
} verdict;

static void widen(range *span, double value, bool first)
{
    *span = first ? (range){value, value} : (range){fmin(span->least, value), fmax(span->most, value)};
}

static summary_text range_text(range span, const char *unit)
{
    char least[32];
    char most[32];
    snprintf(least, sizeof least, "%.*f", span.least < 0.95, span.least);
    snprintf(most, sizeof most, "%.*f", span.most < 0.95, span.most);
    bool same = strcmp(least, most) == 0;
    summary_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s%s", same ? "" : least, same ? "" : "-", most, unit);
    return out;
}

static void print_verdict(FILE *stream, const char *phase, bound kind, const verdict *cases, bool name_cases)
{
    static const char *const causes[BOUND_END] = {
        "is bound by arithmetic", "is bound by memory bandwidth", "has arithmetic as its nearer roof",
        "has memory bandwidth as its nearer roof", "is far from both roofs"};
    char peak[300];
    char ceiling[600];
    snprintf(peak, sizeof peak, "%s of peak arithmetic", range_text(cases->of_peak, "%").text);
    snprintf(ceiling, sizeof ceiling, "%s of the read ceiling (%s)", range_text(cases->of_ceiling, "%").text,
             range_text(cases->read_gb_s, " GB/s").text);
    bool memory = kind == BOUND_MEMORY || kind == BOUND_NEARER_MEMORY;
    fprintf(stream, "%s %s%s%s: it uses %s, and %s.%s\n", phase, causes[kind], name_cases ? " for " : "",
            name_cases ? cases->labels : "", memory ? ceiling : peak, memory ? peak : ceiling,
            kind > BOUND_MEMORY ? " The rest is overhead or latency." : "");
}

static bound bound_of(double of_peak, double of_ceiling)
{
    double share = fmax(of_peak, of_ceiling);
    if (share < LEAST_NEAR_SHARE)
        return BOUND_NEITHER;
    if (share < LEAST_BOUND_SHARE)
        return of_peak >= of_ceiling ? BOUND_NEARER_ARITHMETIC : BOUND_NEARER_MEMORY;
    return of_peak >= of_ceiling ? BOUND_ARITHMETIC : BOUND_MEMORY;
}

static void print_phase(FILE *stream, const run_result *result, const phase_metrics *phase)
{
    verdict verdicts[BOUND_END] = {0};
    size_t total = 0;
    for (size_t i = 0; i < summary_cases(result); i++) {
        double of_peak = result_get_number(summary_row(result, i, phase->of_peak), "value");
        double of_ceiling = result_get_number(summary_row(result, i, phase->of_ceiling), "value");
        if (isnan(of_peak) || isnan(of_ceiling))
            continue;
        verdict *cases = &verdicts[bound_of(of_peak, of_ceiling)];
        bool first = cases->count++ == 0;
        widen(&cases->of_peak, 100 * of_peak, first);
        widen(&cases->of_ceiling, 100 * of_ceiling, first);
        widen(&cases->read_gb_s, result_get_number(summary_row(result, i, "read_gb_s"), "value"), first);
        if (cases->count <= 4)
            ridge_list_append(cases->labels, sizeof cases->labels,
                              cases->count < 4 ? summary_label(result, i).text : "and others");
        total++;
    }
    for (bound kind = 0; kind < BOUND_END; kind++)
        if (verdicts[kind].count)
            print_verdict(stream, phase->name, kind, &verdicts[kind], verdicts[kind].count < total);
}

void summary_print_bounds(FILE *stream, const run_result *result)
{
    print_phase(stream, result, &(phase_metrics){"Prefill", "prefill_of_peak", "prefill_of_ceiling"});
    print_phase(stream, result, &(phase_metrics){"Decode", "decode_of_peak", "decode_of_ceiling"});
}
