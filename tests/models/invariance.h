/* The promise of session.h: a token's outputs are the same bits however they were asked for. */
#ifndef RIDGE_TESTS_INVARIANCE_H
#define RIDGE_TESTS_INVARIANCE_H

#include <ridge/cpu.h>

#include <stddef.h>

/* Runs length seeded tokens (at least 12) alone, in one call, on one thread. Then fails unless the bits are
 * the same with only the last outputs, beside other sequences, through split ranges of layers, on two and
 * three threads and, for a decoder, token by token, in uneven calls and in short passes. */
void invariance_check(const char *name, const char *recipe, ridge_isa isa, size_t length);

#endif
