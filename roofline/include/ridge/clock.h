/* The clock behind every measurement. */
#ifndef RIDGE_CLOCK_H
#define RIDGE_CLOCK_H

/* Seconds of wall time since an arbitrary moment. It never steps, and all threads share it. */
double ridge_now(void);

#endif
