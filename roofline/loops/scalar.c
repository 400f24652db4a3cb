/* The bound on plain C. A compiler may vectorize it with what every CPU of the architecture has, SSE2 or
 * NEON, so these are the best sequences of those. */
#define VECTOR_BYTES 16
#include "roofline/loops/read.h"

/* Defines a loop whose turn runs body once for each accumulator \r. `ones` is four bytes of multiplicands. */
#define LOOP(name, arith, ones, body)                                                                        \
    static double name(size_t turns)                                                                         \
    {                                                                                                        \
        char sums[ACCUMULATORS][VECTOR_BYTES];                                                               \
        __asm__ volatile(START ".p2align 6\n1:\n" EACH(body) FINISH                                          \
                         : [turns] "+&r"(turns), "=m"(sums)                                                  \
                         : [operand] "r"(ones), [sums] "r"(sums)                                             \
                         : "cc", CLOBBERS);                                                                  \
        return ridge_loops_sum(sums, sizeof sums, arith);                                                    \
    }

#if defined(__x86_64__)

#define ACCUMULATORS 12
#define EACH(instructions) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions ".endr\n"
#define START "movd %[operand], %%xmm15\n pshufd $0, %%xmm15, %%xmm15\n" EACH("pxor %%xmm\\r, %%xmm\\r\n")
#define FINISH "dec %[turns]\n jnz 1b\n" EACH("movdqu %%xmm\\r, 16*\\r(%[sums])\n")
#define CLOBBERS                                                                                             \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",        \
        "xmm14", "xmm15"

/* SSE2 overwrites an operand, so every product needs a copy or a load. It multiplies no bytes: integers are
 * taken as already widened to 16 bits. */
#define STEP(multiply, add)                                                                                  \
    "movaps %%xmm15, %%xmm14\n" multiply " %%xmm15, %%xmm14\n" add " %%xmm14, %%xmm\\r\n"

LOOP(f32, RIDGE_ARITH_F32, 0x3f800000, STEP("mulps", "addps"))
LOOP(int8, RIDGE_ARITH_INT8, 0x00010001, STEP("pmaddwd", "paddd"))
LOOP(narrow, RIDGE_ARITH_INT8_NARROW, 0x00010001, STEP("pmullw", "paddw"))

static const ridge_peak_loop peaks[] = {
    {"mulps + addps", RIDGE_ARITH_F32, ACCUMULATORS * 4, f32},
    {"pmaddwd + paddd", RIDGE_ARITH_INT8, ACCUMULATORS * 8, int8},
    {"pmullw + paddw", RIDGE_ARITH_INT8_NARROW, ACCUMULATORS * 8, narrow},
};

#elif defined(__aarch64__)

#define ACCUMULATORS 20 /* four pipes of latency four need sixteen */
#define EACH(instructions) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19\n" instructions ".endr\n"
#define START "dup v31.4s, %w[operand]\n" EACH("movi v\\r\\().4s, 0\n")
#define FINISH "subs %[turns], %[turns], 1\n b.ne 1b\n" EACH("str q\\r, [%[sums], 16*\\r]\n")
#define CLOBBERS                                                                                             \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",    \
        "v16", "v17", "v18", "v19", "v30", "v31"

LOOP(f32, RIDGE_ARITH_F32, 0x3f800000, "fmla v\\r\\().4s, v31.4s, v31.4s\n")
LOOP(int8_wide, RIDGE_ARITH_INT8, 0x00010001, "smlal v\\r\\().4s, v31.4h, v31.4h\n")
LOOP(int8, RIDGE_ARITH_INT8, 0x01010101, "smull v30.8h, v31.8b, v31.8b\n sadalp v\\r\\().4s, v30.8h\n")
/* Two products of operands within 127 fit 16 bits. */
LOOP(int8_pairs, RIDGE_ARITH_INT8, 0x01010101,
     "smull v30.8h, v31.8b, v31.8b\n smlal2 v30.8h, v31.16b, v31.16b\n sadalp v\\r\\().4s, v30.8h\n")
LOOP(narrow, RIDGE_ARITH_INT8_NARROW, 0x01010101, "smlal v\\r\\().8h, v31.8b, v31.8b\n")

static const ridge_peak_loop peaks[] = {
    {"fmla", RIDGE_ARITH_F32, ACCUMULATORS * 4, f32},
    {"smlal of 16 bits", RIDGE_ARITH_INT8, ACCUMULATORS * 4, int8_wide},
    {"smull + sadalp", RIDGE_ARITH_INT8, ACCUMULATORS * 8, int8},
    {"smull + smlal2 + sadalp", RIDGE_ARITH_INT8, ACCUMULATORS * 16, int8_pairs},
    {"smlal of 8 bits", RIDGE_ARITH_INT8_NARROW, ACCUMULATORS * 8, narrow},
};

#else
#error "peak loops are written for x86-64 and AArch64"
#endif

const ridge_loops ridge_loops_scalar = {.read = read_lines, .peaks = peaks, .n_peaks = RIDGE_COUNT(peaks)};
