/* The ceiling on reading: how fast a context's threads can load bytes when they do nothing else. */
#ifndef RIDGE_BANDWIDTH_H
#define RIDGE_BANDWIDTH_H

#include <ridge/machine.h>

typedef struct ridge_reader ridge_reader;

/* A reader of the caller's memory, such as a model's packed weights and the used part of its KV cache.
 * Creating it tries every pattern of reading and keeps the best few, which takes about 0.3 s.
 *
 * The list is copied; the memory and the context must outlive the reader. Spans need no alignment and may be
 * empty, though not all of them. Pass only memory that has been written: pages that never were are all one
 * page of zeros, which is read from the cache. */
ridge_status ridge_reader_create(ridge_reader **out, ridge_ctx *ctx, const ridge_span *spans, size_t n_spans,
                                 ridge_error *err);

/* The same, where each thread starts on its own share of every matrix, as it does in decode. Use it if the
 * shares are on their threads' NUMA nodes. */
ridge_status ridge_reader_create_sharded(ridge_reader **out, ridge_ctx *ctx, const ridge_parts *matrices,
                                         size_t count, ridge_error *err);

/* A reader of memory of its own, sized to be served by one level. The context must have been created with
 * the placement. RIDGE_NOT_FOUND if the machine shows no such cache. */
ridge_status ridge_reader_create_level(ridge_reader **out, ridge_ctx *ctx, const ridge_placement *placement,
                                       ridge_level level, ridge_error *err);

void ridge_reader_free(ridge_reader *reader);

/* Reads for about that long, and returns GB/s. The kept patterns take turns of 2 to 20 ms, and the
 * result is the best one's mean over the whole time. So a sample that lasts as long as the repetition that it
 * judges meets as much noise. Allocates nothing. */
double ridge_reader_sample(ridge_reader *reader, double seconds);

/* The bytes in one pass over the reader's memory. */
size_t ridge_reader_bytes(const ridge_reader *reader);

/* The pattern that has been fastest so far, such as "4 streams, prefetch 512 B". A constant. */
const char *ridge_reader_pattern(const ridge_reader *reader);

#endif
