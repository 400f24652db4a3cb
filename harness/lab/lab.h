/* The subcommands of `ridge kernels`. Each adds rows to the job's result, and prints a table. */
#ifndef RIDGE_LAB_LAB_H
#define RIDGE_LAB_LAB_H

#include "harness/lab/check.h"
#include "harness/measure/job.h"

/* The variants whose names match --filter, in the registry's order. */
typedef struct {
    const ridge_variant **items;
    size_t count;
    ridge_cpu cpu; /* what --isa leaves of this CPU */
} variant_list;

/* A filter that matches nothing is an error. The caller frees out->items, even on failure. */
ridge_status variant_list_of(variant_list *out, const run_options *options, ridge_error *err);

/* The format on which a variant that takes any is timed, unless another is asked for. */
const ridge_format *lab_usual_format(ridge_kernel_kind kind);

/* The fields that name a variant in a row; the caller releases them. */
json_t *variant_fields(const ridge_variant *variant);

/* Checks a variant. A failure is warned of, with its case and seed, and sets the job's exit status. */
ridge_status lab_verify(check_verdict *out, run_job *job, const ridge_variant *variant, ridge_error *err);
ridge_status lab_verify_format(check_verdict *out, run_job *job, const ridge_format *format,
                               ridge_error *err);

ridge_status lab_list(run_job *job, const variant_list *variants, ridge_error *err);
ridge_status lab_check(run_job *job, const variant_list *variants, ridge_error *err);
ridge_status lab_bench(run_job *job, const variant_list *variants, ridge_error *err);
ridge_status lab_compare(run_job *job, const variant_list *variants, ridge_error *err);
ridge_status lab_tune(run_job *job, const variant_list *variants, ridge_error *err);

#endif
