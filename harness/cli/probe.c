#include "harness/cli/command.h"

#include "harness/measure/probe.h"
#include "harness/report/probe.h"
#include "kernels/core/common.h"

static ridge_status run(run_job *job, ridge_error *err)
{
    RIDGE_TRY(probe_measure(job, err));
    probe_print(job->out, job->result);
    return RIDGE_OK;
}

const cli_command command_probe = {
    .name = "probe",
    .summary = "the machine: topology, instruction sets, ceilings, and what is misconfigured",
    .usage = "[OPTIONS]",
    .description =
        "Describes the machine, and measures its clock under load, the read bandwidth of each cache and\n"
        "of DRAM by thread count, and the peak arithmetic of each instruction set and type. Warns of\n"
        "whatever would disturb a benchmark, with the remedy.\n",
    .examples = "  ridge probe\n"
                "  ridge probe -t 1,4 --isa avx2\n"
                "  ridge probe -r 30 --json machine.json\n",
    .options = OPT_NUMA | OPT_THREADS | OPT_ISA | OPT_REPETITIONS | OPT_RESULT,
    .lists = OPT_THREADS,
    .run = run,
};
