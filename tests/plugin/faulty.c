/* A plug-in whose variants each have one fault, beside twins that share all their code and have none. */
#include <ridge/plugin.h>

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum {
    NONE,
    TAIL,
    SATURATES,
    OFF_BY_ONE,
    WRITES_PAST,
    WRITES_BESIDE,
    READS_PAST,
    BACKWARDS,
    LEAKS,
    TIES,
    CRASHES,
    HANGS,
    EXITS,
} fault;

/* The priority makes each a default, so that no command is spared by not choosing it. */
#define VARIANT(label, of_kind, of_format)                                                                   \
    {                                                                                                        \
        .name = #label, .summary = "for tests", .kind = (of_kind), .format = (of_format), .priority = 1000   \
    }

static float dot_floats(const void *row, const void *panel, size_t lane, size_t k, fault wrong)
{
    const float *x = row, *w = panel;
    if (wrong == TAIL && k > 8)
        k -= k % 8;
    if (wrong == READS_PAST)
        (void)((const volatile float *)x)[k];
    float sum = 0;
    for (size_t step = 0; step < k; step++) {
        size_t i = wrong == BACKWARDS ? k - 1 - step : step;
        sum += x[i] * w[i * RIDGE_PANEL + lane];
    }
    return sum;
}

/* q8_0 times a8, by pairs as vpmaddubsw takes them. Nothing in a8 keeps a pair within 16 bits. */
static float dot_integers(const void *row, const void *panel, size_t lane, size_t k, fault wrong)
{
    const ridge_a8_block *x = row;
    const ridge_q8_0_slice *w = panel;
    float sum = 0;
    for (size_t b = 0; b < k / RIDGE_BLOCK; b++) {
        int dot = 0;
        for (size_t i = 0; i < RIDGE_BLOCK; i += 2) {
            const uint8_t *codes = &w[b].quads[i / 4][lane][i % 4];
            int pair = codes[0] * x[b].q[i] + codes[1] * x[b].q[i + 1];
            if (wrong == SATURATES)
                pair = pair > INT16_MAX ? INT16_MAX : pair < INT16_MIN ? INT16_MIN : pair;
            dot += pair - 128 * (x[b].q[i] + x[b].q[i + 1]);
        }
        dot += wrong == OFF_BY_ONE && dot > 4096; /* only where it is hardest to see */
        sum += (float)dot * (float)x[b].sub[0] * ridge_from_f16(w[b].d[lane]);
    }
    return sum * ridge_a8_scale(row, k);
}

static void multiply(const ridge_gemm_tile *tile, bool integers, fault wrong)
{
    const size_t width = tile->panels * RIDGE_PANEL;
    for (size_t row = 0; row < tile->rows; row++)
        for (size_t i = 0; i < width; i++)
            tile->sums[row * RIDGE_GEMM_SUMS_STRIDE + i] = (integers ? dot_integers : dot_floats)(
                tile->x + row * tile->x_stride, tile->w + i / RIDGE_PANEL * tile->w_stride, i % RIDGE_PANEL,
                tile->k, wrong);
    if (wrong == WRITES_PAST)
        tile->sums[(tile->rows - 1) * RIDGE_GEMM_SUMS_STRIDE + width] = 0;
    if (wrong == CRASHES && tile->rows == 3)
        raise(SIGILL);
    if (wrong == EXITS)
        _Exit(0);
    if (wrong == HANGS)
        for (;;)
            pause();
}

#define GEMM(label, integers, in_few, in_many)                                                               \
    static void label##_few(const ridge_gemm_tile *tile)                                                     \
    {                                                                                                        \
        multiply(tile, integers, in_few);                                                                    \
    }                                                                                                        \
    static void label##_many(const ridge_gemm_tile *tile)                                                    \
    {                                                                                                        \
        multiply(tile, integers, in_many);                                                                   \
    }                                                                                                        \
    static const ridge_gemm_kernel label = {                                                                 \
        .variant = VARIANT(label, RIDGE_KERNEL_GEMM, (integers) ? &ridge_format_q8_0 : &ridge_format_f32),   \
        .layout = (integers) ? &ridge_layout_q8_0 : &ridge_layout_floats,                                    \
        .activations = (integers) ? &ridge_format_a8 : &ridge_format_f32,                                    \
        .arith = (integers) ? RIDGE_ARITH_INT8 : RIDGE_ARITH_F32,                                            \
        .few = label##_few,                                                                                  \
        .few_rows = 2,                                                                                       \
        .streams = 2,                                                                                        \
        .many = label##_many,                                                                                \
        .many_rows = 3}

GEMM(right_floats, false, NONE, NONE);
GEMM(right_integers, true, NONE, NONE);
GEMM(wrong_tail, false, TAIL, TAIL);
GEMM(wrong_saturates, true, SATURATES, SATURATES);
GEMM(wrong_off_by_one, true, OFF_BY_ONE, OFF_BY_ONE);
GEMM(wrong_writes_past, false, NONE, WRITES_PAST);
GEMM(wrong_reads_past, false, READS_PAST, NONE);
GEMM(wrong_paths_differ, false, BACKWARDS, NONE);
GEMM(wrong_crashes, false, NONE, CRASHES);
GEMM(wrong_exits, false, EXITS, NONE);
#ifdef WITH_HANG
GEMM(wrong_hangs, false, HANGS, NONE);
#endif

/* A head's part of a page is [slot][key, value][head_dim]. */
static size_t head_bytes(size_t head_dim)
{
    return 2 * head_dim * RIDGE_PAGE * sizeof(float);
}

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    memcpy((float *)head + 2 * slot * head_dim, k, head_dim * sizeof *k);
    memcpy((float *)head + (2 * slot + 1) * head_dim, v, head_dim * sizeof *v);
}

static const float *key_at(const ridge_attention_tile *tile, size_t key)
{
    return (const float *)tile->pages[key / RIDGE_PAGE] + 2 * (key % RIDGE_PAGE) * tile->head_dim;
}

static void attend(const ridge_attention_tile *tile, fault wrong)
{
    const size_t d = tile->head_dim, end = tile->visible->end;
    /* The key just before a window, which no causal or unmasked case would show. */
    const size_t begin = tile->visible->begin - (wrong == LEAKS && tile->visible->begin % RIDGE_PAGE);
    float scores[RIDGE_KEY_TILE] = {0}, max = -INFINITY, sum = 0;
    for (size_t key = begin; key < end; key++) {
        for (size_t i = 0; i < d; i++)
            scores[key] += tile->q[i] * key_at(tile, key)[i];
        max = fmaxf(max, scores[key]);
    }
    memset(tile->out, 0, ridge_padded_dim(d) * sizeof(float));
    for (size_t key = begin; key < end; key++) {
        float weight = expf((scores[key] - max) * tile->scale);
        sum += weight;
        for (size_t i = 0; i < d; i++)
            tile->out[i] += weight * key_at(tile, key)[d + i];
    }
    *tile->softmax = (ridge_softmax){max, sum};
    if (wrong == WRITES_PAST)
        tile->out[ridge_padded_dim(d)] = 0;
}

#define ATTENTION(label, wrong)                                                                              \
    static void label##_attend(const ridge_attention_tile *tile)                                             \
    {                                                                                                        \
        attend(tile, wrong);                                                                                 \
    }                                                                                                        \
    static const ridge_attention_kernel label = {                                                            \
        .variant = VARIANT(label, RIDGE_KERNEL_ATTENTION, &ridge_format_f32),                                \
        .head_bytes = head_bytes,                                                                            \
        .append = append,                                                                                    \
        .attend = label##_attend,                                                                            \
        .rows = 1}

ATTENTION(right_attention, NONE);
ATTENTION(wrong_leaks_key, LEAKS);
ATTENTION(wrong_attends_past, WRITES_PAST);

/* q8_0 rounds ties away from zero; SIMD conversions round them to even. */
static void quantize(uint8_t *dst, const float *src, size_t width, fault wrong)
{
    if (wrong == WRITES_BESIDE && (uintptr_t)dst % 64)
        dst[-1] = 0;
    for (; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, dst += 2 + RIDGE_BLOCK) {
        float d = 0;
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            d = fmaxf(d, fabsf(src[i]) / 127);
        float inverse = isnormal(d) ? 1 / d : 0;
        ridge_store_u16(dst, ridge_to_f16(d));
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[2 + i] = (uint8_t)(int)(wrong == TIES ? rintf : roundf)(src[i] * inverse);
    }
}

#define DEQUANT(label, wrong)                                                                                \
    static void label##_quantize(void *dst, const float *src, size_t width)                                  \
    {                                                                                                        \
        quantize(dst, src, width, wrong);                                                                    \
    }                                                                                                        \
    static const ridge_dequant_kernel label = {                                                              \
        .variant = VARIANT(label, RIDGE_KERNEL_DEQUANT, &ridge_format_q8_0), .quantize = label##_quantize}

DEQUANT(right_quantizer, NONE);
DEQUANT(wrong_ties, TIES);
DEQUANT(wrong_writes_before, WRITES_BESIDE);

/* These do nothing. */
static void norm(float *y, const float *x, size_t width, const ridge_norm *how, bool centre)
{
    (void)how, (void)centre;
    memmove(y, x, width * sizeof *x);
}

static void rope(float *x, size_t heads, size_t head_dim, const float *turns)
{
    (void)x, (void)heads, (void)head_dim, (void)turns;
}

static void finish(ridge_mat y, const float *sums, size_t stride, const float *bias, ridge_epilogue epilogue)
{
    (void)y, (void)sums, (void)stride, (void)bias, (void)epilogue;
}

static const ridge_rowwise_kernel wrong_rowwise = {VARIANT(wrong_rowwise, RIDGE_KERNEL_ROWWISE, NULL),
                                                   .norm = norm, .rope = rope, .finish = finish};

/* The hang comes first, to show that the rest are still checked, and only where its wait is wanted. */
static const ridge_variant *const variants[] = {
#ifdef WITH_HANG
    &wrong_hangs.variant,
#endif
    &wrong_crashes.variant,      &wrong_exits.variant,        &wrong_tail.variant,
    &wrong_saturates.variant,    &wrong_off_by_one.variant,   &wrong_writes_past.variant,
    &wrong_reads_past.variant,   &wrong_paths_differ.variant, &wrong_leaks_key.variant,
    &wrong_attends_past.variant, &wrong_ties.variant,         &wrong_writes_before.variant,
    &wrong_rowwise.variant,      &right_floats.variant,       &right_integers.variant,
    &right_attention.variant,    &right_quantizer.variant,    NULL,
};
RIDGE_PLUGIN(.name = "faulty", .variants = variants);
