/* What is known of a matrix's input without any text: the gains of the norm that makes it. */
#ifndef RIDGE_CALIBRATE_GAINS_H
#define RIDGE_CALIBRATE_GAINS_H

#include "models/manifest.h"

/* Points a decoder's head at the gains of its final norm. The manifest's entries must not move afterwards. */
void ridge_gains_link(ridge_manifest *manifest);

/* The importance of each of an entry's columns, which the caller frees. It is NULL unless some gains stand
 * far above the rest, and the entry's format searches for its scales. */
ridge_status ridge_gains_importance(float **out, const ridge_entry *entry, ridge_error *err);

#endif
