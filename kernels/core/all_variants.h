/* The lines of each variants.def that this architecture can build, which CMake writes out. No include guard.
 */
#include "kernels/gemm/variants.inc"

#include "kernels/attention/variants.inc"

#include "kernels/dequant/variants.inc"

#include "kernels/rowwise/variants.inc"
