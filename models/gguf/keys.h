/* The names that reading and writing must agree on. docs/gguf.md describes ours. */
#ifndef RIDGE_GGUF_KEYS_H
#define RIDGE_GGUF_KEYS_H

/* Raise it when a file would mean something else to an earlier release: a new layout of int8 or int4, say. */
#define RIDGE_GGUF_VERSION 1

#define RIDGE_KEY_VERSION "ridge.version"
#define RIDGE_KEY_RECIPE "ridge.recipe"
#define RIDGE_KEY_CALIBRATION "ridge.calibration_sha256"
#define RIDGE_KEY_RANDOM "ridge.random_weights"
#define RIDGE_KEY_QUANTIZED "ridge.quantized"
#define RIDGE_KEY_EOS "ridge.eos_token_ids"
#define RIDGE_KEY_FILE "ridge.file." /* and the name of one of the model's JSON files */

#define RIDGE_OWN_ARCHITECTURE "ridge"
#define RIDGE_ROPE_FACTORS "rope_freqs.weight"

/* The version of GGUF's block formats. */
#define RIDGE_QUANTIZATION_VERSION 2

#endif
