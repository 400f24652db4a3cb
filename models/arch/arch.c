#include "models/arch/arch.h"

#include "kernels/core/common.h"

#define RIDGE_ARCH(name, isa) extern const ridge_arch ridge_arch_##name;
#include "models/arch/archs.def"
#undef RIDGE_ARCH

const ridge_arch *ridge_arch_at(size_t index)
{
    static const ridge_arch *const archs[] = {
#define RIDGE_ARCH(name, isa) &ridge_arch_##name,
#include "models/arch/archs.def"
#undef RIDGE_ARCH
    };
    return index < RIDGE_COUNT(archs) ? archs[index] : NULL;
}
