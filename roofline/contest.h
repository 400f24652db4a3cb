/* A ceiling is the best of several ways to do the same work. They run in short turns, one after another, so
 * that a machine whose speed drifts favours none. */
#ifndef RIDGE_ROOFLINE_CONTEST_H
#define RIDGE_ROOFLINE_CONTEST_H

#include <stddef.h>

#define RIDGE_CONTEST_ENTRANTS 64
#define RIDGE_CONTEST_FINALISTS 3

/* Works in one way until the deadline, but at least a little, and returns how much it did. */
typedef double ridge_contest_turn(void *arg, size_t entrant, double deadline);

typedef struct {
    ridge_contest_turn *turn;
    void *arg;
    double (*now)(void);
    double turn_seconds; /* the shortest */
    struct {
        size_t entrant;
        double score; /* the sum of its rates in all samples */
    } finalists[RIDGE_CONTEST_FINALISTS];
    size_t n_finalists;
} ridge_contest;

/* Gives each of at least one entrant a few turns, and keeps those of the highest median rate. The caller has
 * set the first four fields. */
void ridge_contest_qualify(ridge_contest *contest, size_t entrants);

/* Runs the finalists for about that long, and returns the highest of their mean rates, in work a second. */
double ridge_contest_sample(ridge_contest *contest, double seconds);

/* The entrant that has done best so far. */
size_t ridge_contest_leader(const ridge_contest *contest);

#endif
