/* AVX2 with FMA.
 *
 * How near an integer sequence comes to its limit depends on how the core spreads it over its ports, since an
 * addition can take a port that a multiplication needed. That differs by core, so each comes in several
 * orders. ymm15 holds the multiplicands and ymm14 holds 16-bit ones; accumulators start at ymm0. */
#define VECTOR_BYTES 32
#include "roofline/loops/read.h"

/* Defines a loop that leaves its sums in the first `count` registers. `ones` is four bytes of multiplicands.
 */
#define LOOP(name, arith, ones, count, body)                                                                 \
    static double name(size_t turns)                                                                         \
    {                                                                                                        \
        const uint32_t operands[] = {ones, 0x00010001};                                                      \
        char sums[14][VECTOR_BYTES];                                                                         \
        __asm__ volatile("vzeroall\n"                                                                        \
                         "vpbroadcastd (%[operands]), %%ymm15\n"                                             \
                         "vpbroadcastd 4(%[operands]), %%ymm14\n"                                            \
                         ".p2align 6\n"                                                                      \
                         "1:\n" body "dec %[turns]\n"                                                        \
                         "jnz 1b\n"                                                                          \
                         ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n"                                          \
                         "vmovdqu %%ymm\\r, 32*\\r(%[sums])\n"                                               \
                         ".endr\n"                                                                           \
                         "vzeroupper"                                                                        \
                         : [turns] "+&r"(turns), "=m"(sums)                                                  \
                         : [operands] "r"(operands), [sums] "r"(sums)                                        \
                         : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",   \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");            \
        return ridge_loops_sum(sums, (count) * sizeof sums[0], arith);                                       \
    }
#define F32_LOOP(name, count, body) LOOP(name, RIDGE_ARITH_F32, 0x3f800000, count, body)
#define INT8_LOOP(name, count, body) LOOP(name, RIDGE_ARITH_INT8, 0x01010101, count, body)
#define NARROW_LOOP(name, count, body) LOOP(name, RIDGE_ARITH_INT8_NARROW, 0x01010101, count, body)

#define REPEAT(times, instructions) ".rept " #times "\n" instructions ".endr\n"

#define FMA(sum) "vfmadd231ps %%ymm15, %%ymm15, %%ymm" #sum "\n"
#define MULTIPLY(sum, product) "vpmaddubsw %%ymm15, %%ymm15, %%ymm" #product "\n"
#define WIDEN(sum, product) "vpmaddwd %%ymm14, %%ymm" #product ", %%ymm" #product "\n"
#define ADD32(sum, product) "vpaddd %%ymm" #product ", %%ymm" #sum ", %%ymm" #sum "\n"
#define ADD16(sum, product) "vpaddw %%ymm" #product ", %%ymm" #sum ", %%ymm" #sum "\n"

/* A group applies one instruction to each of its accumulators, which have a register each for products. */
#define PAIR_A(instruction) instruction(0, 8) instruction(1, 9)
#define PAIR_B(instruction) instruction(2, 10) instruction(3, 11)
#define PAIR_C(instruction) instruction(4, 12) instruction(5, 13)
#define SIX(instruction) PAIR_A(instruction) PAIR_B(instruction) PAIR_C(instruction)
#define SEVEN(instruction) SIX(instruction) instruction(6, 7)

#define INT8(group) group(MULTIPLY) group(WIDEN) group(ADD32)
#define NARROW(group) group(MULTIPLY) group(ADD16)
/* These add the products of the round before, so that an addition never waits. */
#define INT8_LATE(group) group(ADD32) group(MULTIPLY) group(WIDEN)
#define NARROW_LATE(group) group(ADD16) group(MULTIPLY)
#define NARROW_LATE_ONE(sum, product) ADD16(sum, product) MULTIPLY(sum, product)

F32_LOOP(f32, 12, FMA(0) FMA(1) FMA(2) FMA(3) FMA(4) FMA(5) FMA(6) FMA(7) FMA(8) FMA(9) FMA(10) FMA(11))

INT8_LOOP(int8_pairs, 6, REPEAT(4, INT8(PAIR_A) INT8(PAIR_B) INT8(PAIR_C)))
INT8_LOOP(int8_late_pairs, 6, REPEAT(4, INT8_LATE(PAIR_A) INT8_LATE(PAIR_B) INT8_LATE(PAIR_C)))
INT8_LOOP(int8_sevens, 7, REPEAT(4, INT8(SEVEN)))

NARROW_LOOP(narrow_pairs, 6, REPEAT(4, NARROW(PAIR_A) NARROW(PAIR_B) NARROW(PAIR_C)))
NARROW_LOOP(narrow_late_pairs, 6, REPEAT(4, NARROW_LATE(PAIR_A) NARROW_LATE(PAIR_B) NARROW_LATE(PAIR_C)))
NARROW_LOOP(narrow_sixes, 6, REPEAT(4, NARROW(SIX)))
NARROW_LOOP(narrow_late_ones, 7, REPEAT(4, SEVEN(NARROW_LATE_ONE)))

static const char widening[] = "vpmaddubsw + vpmaddwd + vpaddd", narrow[] = "vpmaddubsw + vpaddw";

static const ridge_peak_loop peaks[] = {
    {"vfmadd231ps", RIDGE_ARITH_F32, 12 * 8, f32},
    {widening, RIDGE_ARITH_INT8, 4 * 6 * 32, int8_pairs},
    {widening, RIDGE_ARITH_INT8, 4 * 6 * 32, int8_late_pairs},
    {widening, RIDGE_ARITH_INT8, 4 * 7 * 32, int8_sevens},
    {narrow, RIDGE_ARITH_INT8_NARROW, 4 * 6 * 32, narrow_pairs},
    {narrow, RIDGE_ARITH_INT8_NARROW, 4 * 6 * 32, narrow_late_pairs},
    {narrow, RIDGE_ARITH_INT8_NARROW, 4 * 6 * 32, narrow_sixes},
    {narrow, RIDGE_ARITH_INT8_NARROW, 4 * 7 * 32, narrow_late_ones},
};

const ridge_loops ridge_loops_avx2 = {
    .needs = RIDGE_CPU_AVX2,
    .read = read_lines,
    .peaks = peaks,
    .n_peaks = RIDGE_COUNT(peaks),
};
