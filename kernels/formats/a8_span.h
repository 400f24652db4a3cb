/* What the users of a8_span include. <ridge/kernel/formats.h> draws it. */
#ifndef RIDGE_FORMATS_A8_SPAN_H
#define RIDGE_FORMATS_A8_SPAN_H

#include "kernels/core/common.h"
#include "kernels/formats/a8.h"
#include "kernels/formats/int4.h"

#endif
