#include "roofline/loops/avx512.h"

LOOP(int8, RIDGE_ARITH_INT8, 0x01010101, "vpdpbusd %%zmm16, %%zmm16, %%zmm\\r\n")

static const ridge_peak_loop peak = {"vpdpbusd zmm", RIDGE_ARITH_INT8, ACCUMULATORS * 64, int8};

const ridge_loops ridge_loops_avx512vnni = {.needs = RIDGE_CPU_AVX512_VNNI, .peaks = &peak, .n_peaks = 1};
