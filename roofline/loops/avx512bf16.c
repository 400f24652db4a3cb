#include "roofline/loops/avx512.h"

LOOP(bf16, RIDGE_ARITH_BF16, 0x3f803f80, "vdpbf16ps %%zmm16, %%zmm16, %%zmm\\r\n")

static const ridge_peak_loop peak = {"vdpbf16ps zmm", RIDGE_ARITH_BF16, ACCUMULATORS * 32, bf16};

const ridge_loops ridge_loops_avx512bf16 = {.needs = RIDGE_CPU_AVX512_BF16, .peaks = &peak, .n_peaks = 1};
