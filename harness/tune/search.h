/* The logic of `ridge tune`: what to measure next, and what follows from it. It runs no model and reads no
 * clock, but asks a search_bench.
 *
 * A setting is a candidate, which decides the answers, on a schedule, which decides only how fast they come.
 * So each candidate is scored once, and schedules are only timed. Candidate 0 is the reference, and schedule
 * 0 the one on which candidates are compared. */
#ifndef RIDGE_TUNE_SEARCH_H
#define RIDGE_TUNE_SEARCH_H

#include "harness/measure/stats.h"

#include <ridge/error.h>

#include <stdbool.h>

enum {
    SEARCH_MAX_CANDIDATES = 256,
    SEARCH_MAX_SCHEDULES = 64,
    SEARCH_ROUNDS = 3,       /* timings of each setting that is compared */
    SEARCH_FINAL_ROUNDS = 5, /* and of the one that is chosen */
    SEARCH_WARM_UP = 4,      /* a timing first runs one part in so many of its work, off the clock */
};

/* The task's data is cut in two. Nothing but the verdict rests on the second part. */
typedef enum {
    PART_SEARCH,
    PART_HELD_OUT,
    PART_END,
} search_part;

typedef struct {
    size_t candidate, schedule;
} search_setting;

typedef struct {
    size_t units; /* that were scored; 0 if none were */
    estimate score;
    estimate drop; /* from the reference, paired; positive is worse. A bound that is unknown is NaN. */
} search_quality;

/* A unit is one item of the task, or one chunk of its text. The same count always means the same units. */
typedef struct {
    void *user;
    double (*now)(void *user); /* seconds */
    /* The seconds that the units of PART_SEARCH take, without loading or warming up. */
    ridge_status (*time)(double *seconds, void *user, search_setting setting, size_t units, ridge_error *err);
    /* Scores a candidate against the reference, whose own drop is exactly 0. */
    ridge_status (*score)(search_quality *out, void *user, size_t candidate, search_part part, size_t units,
                          ridge_error *err);
} search_bench;

typedef struct {
    size_t n_candidates;
    size_t n_schedules[SEARCH_MAX_CANDIDATES];
    size_t units[PART_END]; /* that there are; at least one each */
    size_t n_models;        /* the reference is run again beside each */
    double max_drop;
    double deadline; /* by the bench's clock */
} search_problem;

/* Units a second, from timings that were taken in turns with those of its rivals. */
typedef struct {
    double samples[SEARCH_FINAL_ROUNDS];
    size_t count; /* 0 if there was no time for it */
    size_t units; /* that each ran */
} search_speed;

typedef enum {
    DROP_UNSCORED,
    DROP_INSIDE,    /* the whole interval is within max_drop */
    DROP_UNDECIDED, /* max_drop is in the interval, or there is no interval */
    DROP_OUTSIDE,
} search_judgement;

typedef enum {
    VERDICT_CONFIRMED,
    VERDICT_REFERENCE,    /* nothing faster than the reference is inside, and the reference needs no proof */
    VERDICT_REFUTED,      /* the choice is outside on the held-out data */
    VERDICT_INCONCLUSIVE, /* the held-out data cannot tell */
    VERDICT_NO_TIME,      /* there was no choice to confirm, and not everything was tried */
} search_verdict;

typedef struct {
    search_speed speeds[SEARCH_MAX_CANDIDATES]; /* on schedule 0 */
    search_quality qualities[SEARCH_MAX_CANDIDATES];
    search_speed schedules[SEARCH_MAX_SCHEDULES]; /* of the chosen candidate */
    size_t timed_units;                           /* in each of the candidates' timings */

    search_setting choice;
    search_quality held_out; /* of the choice, unless that is the reference */
    /* Timed anew, since the best of many timings flatters itself. Empty unless the choice is recommended. */
    search_speed final, final_reference;
    search_verdict verdict;
} search_outcome;

/* Plans its measurements to end by the deadline. Whatever the time, the reference is timed once, and what
 * has begun is finished. Only one candidate ever sees the held-out data: a second try would be a search. */
ridge_status search_run(search_outcome *out, const search_problem *problem, const search_bench *bench,
                        ridge_error *err);

search_judgement search_judge(const search_quality *quality, double max_drop);

/* The median, which one disturbed timing does not move. 0 without samples. */
double search_rate(const search_speed *speed);

/* The geometric mean of the ratios, round by round, with its interval. */
estimate search_speedup(const search_speed *speed, const search_speed *base);

/* Lists the candidates from the fastest to the slowest, and then those that were not timed. */
void search_rank(size_t *order, const search_outcome *outcome, size_t n_candidates);

/* It was scored, and no other is both as fast and as good, and better in one of the two. */
bool search_on_frontier(const search_outcome *outcome, size_t n_candidates, size_t candidate);

static inline bool search_recommends(const search_outcome *outcome)
{
    return outcome->verdict == VERDICT_CONFIRMED || outcome->verdict == VERDICT_REFERENCE;
}

#endif
