/* Declares every format in formats.def. */
#ifndef RIDGE_FORMATS_FORMATS_H
#define RIDGE_FORMATS_FORMATS_H

#include <ridge/kernel/formats.h>

/* NOLINTBEGIN(readability-redundant-declaration): most are also public. */
#define RIDGE_FORMAT(name, isa) extern const ridge_format ridge_format_##name;
#include "kernels/formats/formats.def"
#undef RIDGE_FORMAT
/* NOLINTEND(readability-redundant-declaration) */

#endif
