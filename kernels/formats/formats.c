#include "kernels/formats/formats.h"

#include "kernels/core/common.h"

#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored formats are little-endian");

static const ridge_format *const formats[] = {
#define RIDGE_FORMAT(name, isa) &ridge_format_##name,
#include "kernels/formats/formats.def"
#undef RIDGE_FORMAT
};

size_t ridge_format_count(void)
{
    return RIDGE_COUNT(formats);
}

const ridge_format *ridge_format_at(size_t index)
{
    return index < RIDGE_COUNT(formats) ? formats[index] : NULL;
}

const ridge_format *ridge_format_find(const char *name)
{
    for (size_t i = 0; i < RIDGE_COUNT(formats); i++)
        if (!formats[i]->activations && strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

const char *ridge_arith_name(ridge_arith arith)
{
    static const char *const names[RIDGE_ARITH_END] = {"f32", "int8", "int8_narrow", "bf16"};
    return (unsigned)arith < RIDGE_ARITH_END ? names[arith] : "unknown";
}
