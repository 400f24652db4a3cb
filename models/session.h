/* The inside of a session. */
#ifndef RIDGE_MODELS_SESSION_H
#define RIDGE_MODELS_SESSION_H

#include <ridge/session.h>

#include "models/decode/cache.h"
#include "models/pass.h"

struct ridge_session {
    const ridge_model *model;
    bool decoder, dry_run;
    size_t context, pass_tokens;
    /* An encoder's has one layer and one slot: its pages are dealt out anew in each pass, and reused by each
     * layer. */
    ridge_cache cache;
    ridge_pass pass;
    float **hidden;  /* for each segment of the pass, its rows of the caller's hidden states */
    bool *slot_seen; /* while a batch is checked */
    ridge_arena memory;
};

#endif
