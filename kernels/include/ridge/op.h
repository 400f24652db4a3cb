/* What a context's observer is told about each operation. */
#ifndef RIDGE_OP_H
#define RIDGE_OP_H

#include <ridge/variant.h>

#include <stdint.h>

typedef enum {
    RIDGE_OP_GEMM,      /* m tokens times n weight rows of width k */
    RIDGE_OP_ATTENTION, /* m queries, n query heads of width k; see kv_heads, pairs and keys */
    RIDGE_OP_APPEND,    /* m tokens' keys and values, kv_heads heads of width k, written to the cache */
    RIDGE_OP_LOOKUP,    /* m rows of width k read from a table */
    RIDGE_OP_NORM,      /* m rows, normed k floats at a time, with n f32 vectors of k parameters */
    RIDGE_OP_ROPE,      /* m tokens, n heads of width k */
    RIDGE_OP_END,
} ridge_op_kind;

/* Pointers are to constants, or to labels that live as long as the model. */
typedef struct {
    ridge_op_kind kind;
    const char *label; /* the same in every layer: "qkv", "attention", "ffn_down", "head" */
    const ridge_variant *variant;
    const ridge_format *format;      /* of the weights, or of the KV cache */
    const ridge_format *activations; /* GEMM: what the inputs were rounded to */
    ridge_arith arith;               /* GEMM and attention: the peak that bounds it */
    size_t m, n, k;
    bool bias;            /* GEMM: also reads n floats */
    size_t kv_heads;      /* attention and append */
    uint64_t pairs;       /* attention: (query, key) pairs that the mask allows, for one head */
    uint64_t keys;        /* attention: cached positions that some query reads, over all sequences */
    size_t before, after; /* attention: its ridge_mask */
} ridge_op;

/* Both calls are made on the thread that runs the pass. Either may be NULL. */
typedef struct {
    void (*begin)(void *user, const ridge_op *op);
    void (*end)(void *user, const ridge_op *op);
    void *user;
} ridge_observer;

#endif
