/* Instruction sets: what this CPU offers, and how much of it a run may use. */
#ifndef RIDGE_CPU_H
#define RIDGE_CPU_H

#include <ridge/error.h>

#include <stdbool.h>
#include <stdint.h>

/* A set of the RIDGE_CPU_ flags. */
typedef uint32_t ridge_cpu;

enum {
    RIDGE_CPU_AVX2 = 1 << 0,        /* with FMA and F16C */
    RIDGE_CPU_AVX_VNNI = 1 << 1,    /* the 256-bit VEX form */
    RIDGE_CPU_AVX512 = 1 << 2,      /* F, DQ, BW and VL */
    RIDGE_CPU_AVX512_VNNI = 1 << 3, /* implies RIDGE_CPU_AVX512 */
    RIDGE_CPU_AVX512_BF16 = 1 << 4, /* implies RIDGE_CPU_AVX512 */
    RIDGE_CPU_AMX = 1 << 5,         /* tiles, int8 and bf16 */
    RIDGE_CPU_NEON = 1 << 6,
    RIDGE_CPU_DOTPROD = 1 << 7,
    RIDGE_CPU_END = 1 << 8,
};

/* The most that may be used. On x86 each level includes those before it. */
typedef enum {
    RIDGE_ISA_BEST = 0, /* whatever this CPU has */
    RIDGE_ISA_SCALAR,
    RIDGE_ISA_AVX2,
    RIDGE_ISA_AVXVNNI,
    RIDGE_ISA_AVX512, /* without its VNNI or BF16, as on Skylake-X */
    RIDGE_ISA_AVX512VNNI,
    RIDGE_ISA_AMX,
    RIDGE_ISA_NEON,
    RIDGE_ISA_END,
} ridge_isa;

/* The features that both the CPU and the operating system support. AMX also needs ridge_cpu_obtain(). */
ridge_cpu ridge_cpu_detect(void);

static inline bool ridge_cpu_has(ridge_cpu cpu, ridge_cpu needs)
{
    return (cpu & needs) == needs;
}

/* The name of one flag, such as "avx2". */
const char *ridge_cpu_feature_name(ridge_cpu feature);

/* Narrows *cpu to what isa allows. Fails if it lacks isa: there is no silent fallback. */
ridge_status ridge_cpu_limit(ridge_cpu *cpu, ridge_isa isa, ridge_error *err);

/* The features that this process may use under isa. ridge_ctx_create() calls this.
 *
 * If they could include AMX, it asks Linux for permission, which lasts for the life of the process and makes
 * its signal frames 8 kB larger. When AMX is there but cannot be had, RIDGE_ISA_AMX fails, and RIDGE_ISA_BEST
 * does without and gives the cause in *withheld, whose status is otherwise RIDGE_OK. withheld may be NULL. */
ridge_status ridge_cpu_obtain(ridge_cpu *out, ridge_error *withheld, ridge_isa isa, ridge_error *err);

/* The lowest level that allows all of the given features. */
ridge_isa ridge_isa_of(ridge_cpu features);

const char *ridge_isa_name(ridge_isa isa);
ridge_status ridge_isa_parse(ridge_isa *out, const char *name, ridge_error *err);

#endif
