#include "harness/tune/search.h"

#include "kernels/core/common.h"

#include <math.h>

/* Each step's share of the time that is left when it starts. What it does not use goes to the later ones. */
#define SCREEN_SHARE 0.25
#define FIRST_ROUND_SHARE 0.4 /* which also loads the models; one that it leaves out is never considered */
#define TRIAL_SHARE 0.025
#define SCORE_SHARE 0.45
#define LONGEST_SCORE_SHARE 0.65 /* while no candidate is inside */
#define CONFIRM_SHARE 0.7
#define SCHEDULE_SHARE 0.7

#define LONGEST_TIMING 2.0 /* seconds, which are enough for one */
#define MOST_TIMED_UNITS 8192
#define WITH_WARM_UP (1 + 1.0 / SEARCH_WARM_UP)
#define SCORED_AT_LEAST 4 /* the search's data is cut until there is time for this many candidates */
#define CLEAR_GAIN 1.02   /* by which another schedule must beat the first */

typedef struct {
    search_outcome *out;
    const search_problem *problem;
    const search_bench *bench;
    size_t order[SEARCH_MAX_CANDIDATES]; /* fastest first */
    double scoring_cost; /* the time to score a unit, over the time that was measured for it */
} search;

/* A setting, and where its timings go. */
typedef struct {
    search_setting setting;
    search_speed *speed;
} entrant;

typedef struct {
    size_t entrants, least; /* so many of the first are timed whatever the time */
    size_t units, rounds;
    double share, first_share; /* of the time that is left: for all rounds, and the most for the first */
} race_rules;

static double now(const search *s)
{
    return s->bench->now(s->bench->user);
}

static double time_left(const search *s)
{
    return fmax(0, s->problem->deadline - now(s));
}

static double unit_seconds(const search *s, size_t candidate)
{
    return 1 / search_rate(&s->out->speeds[candidate]);
}

static search_judgement judge(const search *s, size_t candidate)
{
    return search_judge(&s->out->qualities[candidate], s->problem->max_drop);
}

/* How many of the units fit in the time; at least one. */
static size_t units_within(double seconds, double each, size_t most)
{
    return (size_t)fmax(1, fmin(seconds / each, (double)most));
}

/* The seconds for one timing, if so many settings are to have all their rounds in a share of what is left. */
static double timing_seconds(const search *s, size_t settings, double share)
{
    return fmin(LONGEST_TIMING, share * time_left(s) / (WITH_WARM_UP * SEARCH_ROUNDS * (double)settings));
}

static size_t most_timed_units(const search *s)
{
    return ridge_min(MOST_TIMED_UNITS, s->problem->units[PART_SEARCH]);
}

/* Finds how many units the reference runs in the time of one timing. */
static ridge_status size_timings(search *s, ridge_error *err)
{
    const double target = timing_seconds(s, s->problem->n_candidates, SCREEN_SHARE);
    const size_t most = most_timed_units(s);
    for (size_t units = 1;; units = ridge_min(4 * units, most)) {
        double seconds;
        RIDGE_TRY(s->bench->time(&seconds, s->bench->user, (search_setting){0}, units, err));
        if (units == most || 4 * seconds >= target) {
            s->out->timed_units = units_within(target, seconds / (double)units, most);
            return RIDGE_OK;
        }
    }
}

/* Times the entrants in turns, so that a slow minute slows them all alike. The first round may stop short; a
 * later one is run whole or not at all. */
static ridge_status race(search *s, const entrant *entrants, race_rules rules, ridge_error *err)
{
    const double end = now(s) + rules.share * time_left(s),
                 first_end = now(s) + rules.first_share * time_left(s);
    double round_seconds = 0;
    for (size_t round = 0; round < rules.rounds && (round == 0 || now(s) + round_seconds <= end); round++) {
        round_seconds = 0;
        for (size_t i = 0; i < rules.entrants; i++) {
            if (round == 0 && i >= rules.least && now(s) >= first_end)
                return RIDGE_OK;
            double seconds;
            RIDGE_TRY(s->bench->time(&seconds, s->bench->user, entrants[i].setting, rules.units, err));
            search_speed *speed = entrants[i].speed;
            speed->samples[speed->count++] = (double)rules.units / seconds;
            speed->units = rules.units;
            round_seconds += WITH_WARM_UP * seconds;
        }
    }
    return RIDGE_OK;
}

static ridge_status screen_candidates(search *s, ridge_error *err)
{
    entrant entrants[SEARCH_MAX_CANDIDATES] = {0};
    for (size_t i = 0; i < s->problem->n_candidates; i++)
        entrants[i] = (entrant){{i, 0}, &s->out->speeds[i]};
    race_rules rules = {.entrants = s->problem->n_candidates,
                        .least = 1,
                        .units = s->out->timed_units,
                        .rounds = SEARCH_ROUNDS,
                        .share = SCREEN_SHARE,
                        .first_share = FIRST_ROUND_SHARE};
    RIDGE_TRY(race(s, entrants, rules, err));
    search_rank(s->order, s->out, s->problem->n_candidates);
    return RIDGE_OK;
}

static double scoring_seconds(const search *s, size_t candidate)
{
    return s->scoring_cost * unit_seconds(s, candidate);
}

static ridge_status score_reference(search *s, size_t units, ridge_error *err)
{
    const double began = now(s);
    RIDGE_TRY(s->bench->score(&s->out->qualities[0], s->bench->user, 0, PART_SEARCH, units, err));
    s->scoring_cost = fmax(1, (now(s) - began) / (double)units / unit_seconds(s, 0));
    return RIDGE_OK;
}

/* The seconds that a unit takes the reference and the few fastest others. */
static double planned_seconds(const search *s)
{
    double each = (double)s->problem->n_models * scoring_seconds(s, 0);
    for (size_t i = 0; i < ridge_min(SCORED_AT_LEAST, s->problem->n_candidates); i++)
        if (s->order[i] != 0 && s->out->speeds[s->order[i]].count)
            each += scoring_seconds(s, s->order[i]);
    return each;
}

/* The reference, and then the others from the fastest on, all on the same units. A trial on a few units comes
 * first, since scoring an item can cost several times what answering it does. */
static ridge_status score_candidates(search *s, ridge_error *err)
{
    const size_t most = s->problem->units[PART_SEARCH];
    const double began = now(s), left = time_left(s), end = began + SCORE_SHARE * left;
    if (planned_seconds(s) > SCORE_SHARE * left)
        return RIDGE_OK;
    const size_t few = units_within(TRIAL_SHARE * left, unit_seconds(s, 0), most);
    RIDGE_TRY(score_reference(s, few, err));
    const size_t units = ridge_max(few, units_within(end - now(s), planned_seconds(s), most));
    if (units > few)
        RIDGE_TRY(score_reference(s, units, err));

    bool found = false;
    for (const size_t *one = s->order; one < s->order + s->problem->n_candidates; one++) {
        double limit = found ? end : began + LONGEST_SCORE_SHARE * left;
        if (*one == 0 || !s->out->speeds[*one].count ||
            now(s) + (double)units * scoring_seconds(s, *one) > limit)
            continue;
        RIDGE_TRY(s->bench->score(&s->out->qualities[*one], s->bench->user, *one, PART_SEARCH, units, err));
        found = found || judge(s, *one) == DROP_INSIDE;
    }
    return RIDGE_OK;
}

/* Of those that beat the reference, the fastest that is inside. Failing that, the undecided one that comes
 * nearest, which the held-out data may yet show to be inside. Failing that, the reference. */
static size_t choose_candidate(const search *s)
{
    const search_quality *qualities = s->out->qualities;
    size_t nearest = 0;
    for (const size_t *one = s->order; *one != 0; one++) {
        if (judge(s, *one) == DROP_INSIDE)
            return *one;
        if (judge(s, *one) == DROP_UNDECIDED &&
            (!nearest || qualities[*one].drop.high < qualities[nearest].drop.high))
            nearest = *one;
    }
    return nearest;
}

/* Every candidate was timed, and every one that beats the reference was scored. */
static bool tried_all_faster(const search *s)
{
    for (const size_t *one = s->order; *one != 0; one++)
        if (judge(s, *one) == DROP_UNSCORED)
            return false;
    return s->out->speeds[s->order[s->problem->n_candidates - 1]].count > 0;
}

static ridge_status confirm(search *s, ridge_error *err)
{
    search_outcome *out = s->out;
    size_t chosen = out->choice.candidate;
    if (chosen == 0) {
        out->verdict = tried_all_faster(s) ? VERDICT_REFERENCE : VERDICT_NO_TIME;
        return RIDGE_OK;
    }
    size_t units =
        units_within(CONFIRM_SHARE * time_left(s), scoring_seconds(s, 0) + scoring_seconds(s, chosen),
                     s->problem->units[PART_HELD_OUT]);
    RIDGE_TRY(s->bench->score(&out->held_out, s->bench->user, chosen, PART_HELD_OUT, units, err));
    search_judgement judgement = search_judge(&out->held_out, s->problem->max_drop);
    out->verdict = judgement == DROP_INSIDE    ? VERDICT_CONFIRMED
                   : judgement == DROP_OUTSIDE ? VERDICT_REFUTED
                                               : VERDICT_INCONCLUSIVE;
    return RIDGE_OK;
}

static ridge_status choose_schedule(search *s, ridge_error *err)
{
    search_outcome *out = s->out;
    const size_t count = s->problem->n_schedules[out->choice.candidate];
    entrant entrants[SEARCH_MAX_SCHEDULES] = {0};
    for (size_t i = 0; i < count; i++)
        entrants[i] = (entrant){{out->choice.candidate, i}, &out->schedules[i]};
    /* Workers and batches show what they are worth only on many units. */
    size_t units = units_within(timing_seconds(s, count, SCHEDULE_SHARE),
                                unit_seconds(s, out->choice.candidate), most_timed_units(s));
    race_rules rules = {.entrants = count,
                        .units = ridge_max(units, out->timed_units),
                        .rounds = SEARCH_ROUNDS,
                        .share = SCHEDULE_SHARE,
                        .first_share = SCHEDULE_SHARE};
    RIDGE_TRY(race(s, entrants, rules, err));
    double best = CLEAR_GAIN * search_rate(&out->schedules[0]);
    for (size_t i = 1; i < count; i++) {
        if (search_rate(&out->schedules[i]) > best) {
            best = search_rate(&out->schedules[i]);
            out->choice.schedule = i;
        }
    }
    return RIDGE_OK;
}

static ridge_status time_choice(search *s, ridge_error *err)
{
    search_outcome *out = s->out;
    entrant entrants[] = {{out->choice, &out->final}, {{0, 0}, &out->final_reference}};
    size_t units = units_within(timing_seconds(s, 2, 1), unit_seconds(s, 0), most_timed_units(s));
    race_rules rules = {.entrants = 2, .least = 2, .units = units, .rounds = SEARCH_FINAL_ROUNDS, .share = 1};
    return race(s, entrants, rules, err);
}

ridge_status search_run(search_outcome *out, const search_problem *problem, const search_bench *bench,
                        ridge_error *err)
{
    *out = (search_outcome){0};
    search s = {.out = out, .problem = problem, .bench = bench, .scoring_cost = 1};
    RIDGE_TRY(size_timings(&s, err));
    RIDGE_TRY(screen_candidates(&s, err));
    RIDGE_TRY(score_candidates(&s, err));
    out->choice.candidate = choose_candidate(&s);
    RIDGE_TRY(confirm(&s, err));
    if (!search_recommends(out))
        return RIDGE_OK;
    RIDGE_TRY(choose_schedule(&s, err));
    return time_choice(&s, err);
}
