/* A reader cuts its memory into chunks, which threads share as they share a GEMV's rows. A turn reads the
 * next batch of chunks, a few milliseconds' worth. Batches are the same in every pass, so no byte is read
 * again before all others have been: caches help as much as they help a model, and no more. */
#include "roofline/bandwidth.h"

#include <ridge/clock.h>
#include <ridge/environment.h>

#include "kernels/core/common.h"
#include "kernels/core/memory.h"
#include "roofline/contest.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    PAGE_BYTES = 4096,
    /* About 1 MiB, and such that 2, 4 or 8 streams fall in different sets of a cache. */
    CHUNK_BYTES = 8 * (2048 + 9) * RIDGE_LINE_BYTES,
    /* Between barriers, for each thread: enough that waiting for the last chunk costs about 1%. */
    BATCH_BYTES = 48 * MIB,
};

static const ridge_read_pattern patterns[] = {
    {"1 stream", 1, 0},
    {"1 stream, prefetch 512 B", 1, 512},
    {"1 stream, prefetch 2048 B", 1, 2048},
    {"2 streams", 2, 0},
    {"2 streams, prefetch 512 B", 2, 512},
    {"2 streams, prefetch 2048 B", 2, 2048},
    {"4 streams", 4, 0},
    {"4 streams, prefetch 256 B", 4, 256},
    {"4 streams, prefetch 512 B", 4, 512},
    {"4 streams, prefetch 1024 B", 4, 1024},
    {"8 streams", 8, 0},
    {"8 streams, prefetch 256 B", 8, 256},
    {"8 streams, prefetch 512 B", 8, 512},
};

struct ridge_reader {
    ridge_ctx *ctx;
    ridge_read_loop *read;
    size_t bytes;
    char *owned; /* the memory, if it is the reader's own */
    ridge_span *chunks;
    size_t n_chunks, next;
    ridge_contest contest;
};

typedef struct {
    const ridge_reader *reader;
    const ridge_read_pattern *pattern;
    double deadline;
    _Atomic uint64_t bytes;
} read_job;

const ridge_read_pattern *ridge_read_pattern_at(size_t index)
{
    return index < RIDGE_COUNT(patterns) ? &patterns[index] : NULL;
}

/* For the ends of a span that fill no cache line. Like the loops, it may meet an arena's poisoned gaps. */
__attribute__((no_sanitize("address"))) static uint64_t read_bytes(const volatile uint8_t *data, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes; i++)
        sum += (uint64_t)data[i] << (uintptr_t)(data + i) % 8 * 8;
    return sum;
}

static uint64_t read_chunk(const ridge_reader *reader, size_t index, const ridge_read_pattern *pattern)
{
    const uint8_t *data = reader->chunks[index].data;
    size_t bytes = reader->chunks[index].bytes;
    size_t head = ridge_min(bytes, -(uintptr_t)data % RIDGE_LINE_BYTES);
    size_t lines = (bytes - head) / RIDGE_LINE_BYTES, tail = (bytes - head) % RIDGE_LINE_BYTES;
    return read_bytes(data, head) + reader->read((const char *)data + head, lines, 1, pattern) +
           read_bytes(data + bytes - tail, tail);
}

uint64_t ridge_reader_checksum(const ridge_reader *reader, const ridge_read_pattern *pattern)
{
    uint64_t sum = 0;
    for (size_t index = 0; index < reader->n_chunks; index++)
        sum += read_chunk(reader, index, pattern);
    return sum;
}

static void read_shared(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const read_job *job = arg;
    read_chunk(job->reader, job->reader->next + index, job->pattern);
}

static double take_shared_turn(void *arg, size_t entrant, double deadline)
{
    ridge_reader *reader = arg;
    read_job job = {.reader = reader, .pattern = &patterns[entrant]};
    size_t batches = ridge_max(reader->bytes / BATCH_BYTES / ridge_ctx_threads(reader->ctx), 1), total = 0;
    do {
        size_t end = reader->next, bytes = 0;
        while (end < reader->n_chunks && bytes * batches < reader->bytes)
            bytes += reader->chunks[end++].bytes;
        ridge_parallel_for(reader->ctx, end - reader->next, read_shared, &job);
        reader->next = end < reader->n_chunks ? end : 0;
        total += bytes;
    } while (ridge_now() < deadline);
    return (double)total;
}

static void read_private(void *arg, size_t index, size_t thread)
{
    (void)index;
    read_job *job = arg;
    ridge_span own = job->reader->chunks[thread];
    size_t passes = ridge_div_up(2 * MIB, own.bytes), bytes = 0;
    do {
        job->reader->read(own.data, own.bytes / RIDGE_LINE_BYTES, passes, job->pattern);
        bytes += passes * own.bytes;
    } while (ridge_now() < job->deadline);
    atomic_fetch_add(&job->bytes, bytes);
}

/* A pass through a cache can be shorter than a barrier, so there each thread rereads one chunk of its own. */
static double take_private_turn(void *arg, size_t entrant, double deadline)
{
    const ridge_reader *reader = arg;
    read_job job = {.reader = reader, .pattern = &patterns[entrant], .deadline = deadline};
    ridge_parallel_for(reader->ctx, ridge_ctx_threads(reader->ctx), read_private, &job);
    return (double)atomic_load(&job.bytes);
}

static ridge_read_loop *widest_loop(ridge_cpu cpu)
{
    ridge_read_loop *read = NULL;
    const ridge_loops *set;
    for (size_t index = 0; (set = ridge_loops_at(index)); index++)
        if (set->read && ridge_cpu_has(cpu, set->needs))
            read = set->read;
    return read;
}

static ridge_status create(ridge_reader **out, ridge_ctx *ctx, const ridge_span *spans, size_t n_spans,
                           size_t chunk_bytes, ridge_contest_turn *turn, ridge_error *err)
{
    size_t n_chunks = 0;
    for (size_t i = 0; i < n_spans; i++)
        n_chunks += ridge_div_up(spans[i].bytes, chunk_bytes);
    if (n_chunks == 0)
        return ridge_fail(err, RIDGE_INVALID, "bandwidth cannot be measured on no memory");
    ridge_reader *reader = malloc(sizeof *reader);
    ridge_span *chunks = calloc(n_chunks, sizeof *chunks);
    if (!reader || !chunks) {
        free(reader);
        free(chunks);
        return ridge_out_of_memory(err);
    }
    *reader = (ridge_reader){
        .ctx = ctx,
        .read = widest_loop(ridge_ctx_cpu(ctx)),
        .chunks = chunks,
        .n_chunks = n_chunks,
        .contest = {.turn = turn, .arg = reader, .now = ridge_now, .turn_seconds = 0.002},
    };
    for (size_t i = 0; i < n_spans; i++) {
        reader->bytes += spans[i].bytes;
        for (size_t at = 0; at < spans[i].bytes; at += chunk_bytes)
            *chunks++ =
                (ridge_span){(const char *)spans[i].data + at, ridge_min(chunk_bytes, spans[i].bytes - at)};
    }
    ridge_contest_qualify(&reader->contest, RIDGE_COUNT(patterns));
    *out = reader;
    return RIDGE_OK;
}

ridge_status ridge_reader_create(ridge_reader **out, ridge_ctx *ctx, const ridge_span *spans, size_t n_spans,
                                 ridge_error *err)
{
    size_t bytes = 0;
    for (size_t i = 0; i < n_spans; i++)
        bytes += spans[i].bytes;
    /* Little memory is cut finer, so that every thread has several chunks. */
    size_t share = ridge_round_up(bytes / (8 * ridge_ctx_threads(ctx)) + 1, 8 * PAGE_BYTES);
    return create(out, ctx, spans, n_spans, ridge_min(share, CHUNK_BYTES), take_shared_turn, err);
}

ridge_status ridge_working_set(size_t *out, const ridge_placement *placement, ridge_level level,
                               double available_bytes, ridge_error *err)
{
    if ((unsigned)level >= RIDGE_LEVEL_END)
        return ridge_fail(err, RIDGE_INVALID, "unknown level of memory %d", (int)level);
    size_t nearer = 0; /* all the caches before the level */
    for (ridge_level cache = 0; cache < level; cache++)
        nearer += placement->cache_bytes[cache];

    size_t bytes;
    if (level == RIDGE_LEVEL_DRAM) {
        bytes = (size_t)fmin((double)ridge_max(16 * nearer, 512 * MIB), available_bytes / 2);
        if (bytes < ridge_max(4 * nearer, 64 * MIB))
            return ridge_fail(err, RIDGE_NO_MEMORY,
                              "%.2f GB of available memory is too little to measure DRAM past the caches",
                              available_bytes / 1e9);
    } else if (placement->cache_bytes[level] == 0) {
        return ridge_fail(err, RIDGE_NOT_FOUND, "this machine shows no %s cache", ridge_level_name(level));
    } else {
        /* Well past the nearer caches, and well within this one, of which other guests may hold a part. */
        bytes = nearer + placement->cache_bytes[level] / 2;
        bytes = nearer ? ridge_min(bytes, 8 * nearer) : bytes;
    }
    *out = ridge_max(bytes / placement->threads / PAGE_BYTES, 1) * PAGE_BYTES * placement->threads;
    return RIDGE_OK;
}

typedef struct {
    char *memory;
    size_t share;
} fill_job;

/* Each thread writes its own share, which puts those pages on its NUMA node. They all differ, so that a
 * hypervisor cannot merge them. */
static void fill_share(void *arg, size_t index, size_t thread)
{
    (void)index;
    const fill_job *job = arg;
    for (size_t at = thread * job->share; at < (thread + 1) * job->share; at += PAGE_BYTES) {
        memset(job->memory + at, 0x5a, PAGE_BYTES);
        memcpy(job->memory + at, &at, sizeof at);
    }
}

ridge_status ridge_reader_create_level(ridge_reader **out, ridge_ctx *ctx, const ridge_placement *placement,
                                       ridge_level level, ridge_error *err)
{
    if (ridge_ctx_threads(ctx) != placement->threads)
        return ridge_fail(err, RIDGE_INVALID, "the context has %zu threads and the placement %zu",
                          ridge_ctx_threads(ctx), placement->threads);
    ridge_environment environment;
    ridge_environment_read(&environment, placement);
    size_t bytes;
    RIDGE_TRY(ridge_working_set(&bytes, placement, level, environment.available_bytes, err));
    fill_job job = {ridge_default_allocator.alloc(NULL, bytes), bytes / placement->threads};
    if (!job.memory)
        return ridge_fail(err, RIDGE_NO_MEMORY, "cannot allocate %.2f GB to measure %s", (double)bytes / 1e9,
                          ridge_level_name(level));
    ridge_parallel_each(ctx, fill_share, &job);

    ridge_span all = {job.memory, bytes};
    ridge_status status = level == RIDGE_LEVEL_DRAM
                              ? ridge_reader_create(out, ctx, &all, 1, err)
                              : create(out, ctx, &all, 1, job.share, take_private_turn, err);
    if (status == RIDGE_OK)
        (*out)->owned = job.memory;
    else
        ridge_default_allocator.release(NULL, job.memory, bytes);
    return status;
}

void ridge_reader_free(ridge_reader *reader)
{
    if (!reader)
        return;
    if (reader->owned)
        ridge_default_allocator.release(NULL, reader->owned, reader->bytes);
    free(reader->chunks);
    free(reader);
}

double ridge_reader_sample(ridge_reader *reader, double seconds)
{
    return ridge_contest_sample(&reader->contest, seconds) / 1e9;
}

size_t ridge_reader_bytes(const ridge_reader *reader)
{
    return reader->bytes;
}

const char *ridge_reader_pattern(const ridge_reader *reader)
{
    return patterns[ridge_contest_leader(&reader->contest)].name;
}
