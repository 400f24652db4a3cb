/* The conversions are public, since plug-ins need them. */
#ifndef RIDGE_FORMATS_HALF_H
#define RIDGE_FORMATS_HALF_H

#include <ridge/kernel/half.h>

#endif
