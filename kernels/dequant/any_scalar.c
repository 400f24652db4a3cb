/* Every format's own definition, in kernels/formats. */
#include "kernels/dequant/kernel.h"

const ridge_dequant_kernel ridge_dequant_any_scalar = {
    .variant = {.name = "dequant_any_scalar",
                .summary = "each format's definition",
                .kind = RIDGE_KERNEL_DEQUANT},
};
