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

/* Repeats instructions with \r standing for each of the listed registers. */
#define EACH(registers, instructions) ".irp r," registers "\n" instructions ".endr\n"

#define FMA(sum) "vfmadd231ps %%ymm15, %%ymm15, %%ymm" sum "\n"
#define MULTIPLY(to) "vpmaddubsw %%ymm15, %%ymm15, %%ymm" to "\n"
#define WIDEN(product) "vpmaddwd %%ymm14, %%ymm" product ", %%ymm" product "\n"
#define ADD32(sum, product) "vpaddd %%ymm" product ", %%ymm" sum ", %%ymm" sum "\n"
#define ADD16(sum, product) "vpaddw %%ymm" product ", %%ymm" sum ", %%ymm" sum "\n"

F32_LOOP(f32, 12, EACH("0,1,2,3,4,5,6,7,8,9,10,11", FMA("\\r")))
INT8_LOOP(int8, 12, EACH("0,1,2,3,4,5,6,7,8,9,10,11", MULTIPLY("13") WIDEN("13") ADD32("\\r", "13")))
NARROW_LOOP(narrow, 6,
            EACH("8,9,10,11,12,13", MULTIPLY("\\r")) ADD16("0", "8") ADD16("1", "9") ADD16("2", "10")
                ADD16("3", "11") ADD16("4", "12") ADD16("5", "13"))

static const ridge_peak_loop peaks[] = {
    {"vfmadd231ps", RIDGE_ARITH_F32, 12 * 8, f32},
    {"vpmaddubsw + vpmaddwd + vpaddd", RIDGE_ARITH_INT8, 12 * 32, int8},
    {"vpmaddubsw + vpaddw", RIDGE_ARITH_INT8_NARROW, 6 * 32, narrow},
};

const ridge_loops ridge_loops_avx2 = {RIDGE_CPU_AVX2, read_lines, peaks, RIDGE_COUNT(peaks)};
