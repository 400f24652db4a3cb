/* NEON's dot products. Its floats and loads are in scalar.c, since every AArch64 core has them. */
#include "kernels/core/common.h"
#include "roofline/loops/loops.h"

#define ACCUMULATORS 16 /* enough for four pipes of latency four */
#define EACH(instruction) ".irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" instruction "\n.endr\n"
#define START "movi v0.16b, 1\n" EACH("movi v\\r\\().4s, 0")
#define FINISH "subs %[turns], %[turns], 1\n b.ne 1b\n" EACH("str q\\r, [%[sums], 16*(\\r-16)]")

static double sdot(size_t turns)
{
    int32_t sums[ACCUMULATORS][4];
    __asm__ volatile(START ".p2align 6\n1:\n" EACH("sdot v\\r\\().4s, v0.16b, v0.4b[0]") FINISH
                     : [turns] "+&r"(turns), "=m"(sums)
                     : [sums] "r"(sums)
                     : "cc", "v0", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25",
                       "v26", "v27", "v28", "v29", "v30", "v31");
    return ridge_loops_sum(sums, sizeof sums, RIDGE_ARITH_INT8);
}

static const ridge_peak_loop peaks[] = {{"sdot", RIDGE_ARITH_INT8, ACCUMULATORS * 16, sdot}};

const ridge_loops ridge_loops_dotprod = {
    .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD,
    .peaks = peaks,
    .n_peaks = RIDGE_COUNT(peaks),
};
