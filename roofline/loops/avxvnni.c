/* AVX-VNNI: the 256-bit VEX form of vpdpbusd. Every register but the multiplicands' holds a sum. */
#include "kernels/core/common.h"
#include "roofline/loops/loops.h"

#define ACCUMULATORS 15
#define EACH(instructions) ".irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instructions ".endr\n"

static double int8(size_t turns)
{
    const uint32_t ones = 0x01010101;
    char sums[ACCUMULATORS][32];
    __asm__ volatile(
        "vzeroall\n vpbroadcastd %[ones], %%ymm0\n .p2align 6\n1:\n" EACH(
            "%{vex%} vpdpbusd %%ymm0, %%ymm0, %%ymm\\r\n") "dec %[turns]\n jnz 1b\n" EACH("vmovups %%ymm\\r, "
                                                                                          "32*\\r-32(%[sums])"
                                                                                          "\n") "vzeroupper"
        : [turns] "+&r"(turns), "=m"(sums)
        : [ones] "m"(ones), [sums] "r"(sums)
        : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
          "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    return ridge_loops_sum(sums, sizeof sums, RIDGE_ARITH_INT8);
}

static const ridge_peak_loop peak = {"vpdpbusd", RIDGE_ARITH_INT8, ACCUMULATORS * 32, int8};

const ridge_loops ridge_loops_avxvnni = {.needs = RIDGE_CPU_AVX_VNNI, .peaks = &peak, .n_peaks = 1};
