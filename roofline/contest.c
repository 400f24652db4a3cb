#include "roofline/contest.h"

#include "kernels/core/common.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    HEATS = 7,
    /* A sample lengthens the turns, since each ends in a barrier, which is dear on a busy machine. */
    ROUNDS = 4,
    LONGEST_TURN = 10, /* times the shortest */
};

typedef struct {
    double work, seconds;
} effort;

static void take_turn(effort *total, const ridge_contest *contest, size_t entrant, double seconds)
{
    double start = contest->now();
    total->work += contest->turn(contest->arg, entrant, start + seconds);
    total->seconds += contest->now() - start;
}

static int compare_rates(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void ridge_contest_qualify(ridge_contest *contest, size_t entrants)
{
    assert(entrants > 0 && entrants <= RIDGE_CONTEST_ENTRANTS);
    double rates[RIDGE_CONTEST_ENTRANTS][HEATS];
    for (size_t heat = 0; heat < HEATS; heat++) {
        for (size_t entrant = 0; entrant < entrants; entrant++) {
            effort turn = {0};
            take_turn(&turn, contest, entrant, contest->turn_seconds);
            rates[entrant][heat] = turn.work / turn.seconds;
        }
    }
    for (size_t entrant = 0; entrant < entrants; entrant++)
        qsort(rates[entrant], HEATS, sizeof(double), compare_rates);

    contest->n_finalists = ridge_min(entrants, RIDGE_CONTEST_FINALISTS);
    for (size_t place = 0; place < contest->n_finalists; place++) {
        size_t best = 0;
        for (size_t entrant = 1; entrant < entrants; entrant++)
            if (rates[entrant][HEATS / 2] > rates[best][HEATS / 2])
                best = entrant;
        contest->finalists[place].entrant = best;
        contest->finalists[place].score = 0;
        rates[best][HEATS / 2] = -1;
    }
}

double ridge_contest_sample(ridge_contest *contest, double seconds)
{
    /* An untimed turn wakes the threads, and refills caches that other work has used since. */
    take_turn(&(effort){0}, contest, contest->finalists[0].entrant, contest->turn_seconds);

    double turn_seconds = seconds / ROUNDS / (double)contest->n_finalists;
    turn_seconds = fmin(fmax(turn_seconds, contest->turn_seconds), LONGEST_TURN * contest->turn_seconds);
    double deadline = contest->now() + seconds;
    effort totals[RIDGE_CONTEST_FINALISTS] = {0};
    do {
        for (size_t place = 0; place < contest->n_finalists; place++)
            take_turn(&totals[place], contest, contest->finalists[place].entrant, turn_seconds);
    } while (contest->now() < deadline);

    double best = 0;
    for (size_t place = 0; place < contest->n_finalists; place++) {
        double rate = totals[place].work / totals[place].seconds;
        contest->finalists[place].score += rate;
        best = fmax(best, rate);
    }
    return best;
}

size_t ridge_contest_leader(const ridge_contest *contest)
{
    size_t best = 0;
    for (size_t place = 1; place < contest->n_finalists; place++)
        if (contest->finalists[place].score > contest->finalists[best].score)
            best = place;
    return contest->finalists[best].entrant;
}
