/* AVX-512 without VNNI, as on Skylake-X. */
#define VECTOR_BYTES 64
#include "roofline/loops/avx512.h"
#include "roofline/loops/read.h"

#define PAIRS "vpmaddubsw %%zmm16, %%zmm16, %%zmm18\n"

LOOP(f32, RIDGE_ARITH_F32, 0x3f800000, "vfmadd231ps %%zmm16, %%zmm16, %%zmm\\r\n")
LOOP(int8, RIDGE_ARITH_INT8, 0x01010101,
     PAIRS "vpmaddwd %%zmm17, %%zmm18, %%zmm18\n vpaddd %%zmm18, %%zmm\\r, %%zmm\\r\n")
LOOP(narrow, RIDGE_ARITH_INT8_NARROW, 0x01010101, PAIRS "vpaddw %%zmm18, %%zmm\\r, %%zmm\\r\n")

static const ridge_peak_loop peaks[] = {
    {"vfmadd231ps zmm", RIDGE_ARITH_F32, ACCUMULATORS * 16, f32},
    {"vpmaddubsw + vpmaddwd + vpaddd zmm", RIDGE_ARITH_INT8, ACCUMULATORS * 64, int8},
    {"vpmaddubsw + vpaddw zmm", RIDGE_ARITH_INT8_NARROW, ACCUMULATORS * 64, narrow},
};

const ridge_loops ridge_loops_avx512 = {
    .needs = RIDGE_CPU_AVX512, .read = read_lines, .peaks = peaks, .n_peaks = RIDGE_COUNT(peaks)};
