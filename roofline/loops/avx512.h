/* LOOP(), for the AVX-512 sets. Two pipes need at most 12 sums to hide their latency; 16 leave a margin. */
#ifndef RIDGE_ROOFLINE_LOOPS_AVX512_H
#define RIDGE_ROOFLINE_LOOPS_AVX512_H

#include "kernels/core/common.h"
#include "roofline/loops/loops.h"

#define ACCUMULATORS 16
#define EACH(instructions) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instructions ".endr\n"

/* Defines a loop whose turn runs body once for each accumulator zmm\r. zmm16 holds `ones`, which is four
 * bytes of multiplicands, zmm17 holds 16-bit ones, and zmm18 is free. */
#define LOOP(name, arith, ones, body)                                                                        \
    static double name(size_t turns)                                                                         \
    {                                                                                                        \
        char sums[ACCUMULATORS][64];                                                                         \
        __asm__ volatile("vzeroall\n vpbroadcastd %[operand], %%zmm16\n vpbroadcastd %[words], %%zmm17\n"    \
                         ".p2align 6\n1:\n" EACH(body) "dec %[turns]\n jnz 1b\n" EACH(                       \
                             "vmovups %%zmm\\r, 64*\\r(%[sums])\n") "vzeroupper"                             \
                         : [turns] "+&r"(turns), "=m"(sums)                                                  \
                         : [operand] "r"(ones), [words] "r"(0x00010001), [sums] "r"(sums)                    \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",     \
                           "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "xmm16", "xmm17",   \
                           "xmm18");                                                                         \
        return ridge_loops_sum(sums, sizeof sums, arith);                                                    \
    }

#endif
