/* A trial's buffers, and what is made of a touch outside them. */
#include "harness/lab/trial.h"

#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Where a buffer does not reach its guard page, this many bytes beside it hold a mark. */
    MARGIN = 64,
    MARGIN_MARK = 0xff,
    /* No check asks for this much, unless a size that a plug-in gave is wrong. */
    MOST_BYTES = 1 << 30,
};

/* A signal handler can be given nothing. This is set only in a trial's own process. */
static trial_report *fault_report;

/* The handler runs once, so the signal then ends the process. */
static void note_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    fault_report->fault = info->si_addr;
    raise(number);
}

void trial_begin(kernel_trial *trial)
{
    fault_report = trial->report;
    struct sigaction action = {.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO | (int)SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    alarm((unsigned)trial->timeout_s);
}

_Noreturn void trial_starve(kernel_trial *trial)
{
    trial->report->starved = true;
    _exit(1);
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The marked bytes are [begin, data) and [data + bytes, end). */
static void margins_of(char **begin, char **end, const trial_region *region)
{
    size_t before = (size_t)(region->data - region->mapping) - page_bytes();
    size_t after = region->mapped - 2 * page_bytes() - before - region->bytes;
    *begin = region->data - ridge_min(before, MARGIN);
    *end = region->data + region->bytes + ridge_min(after, MARGIN);
}

void *trial_buffer(kernel_trial *trial, size_t bytes, size_t alignment)
{
    trial_report *report = trial->report;
    assert(report->n_regions < TRIAL_MAX_BUFFERS);
    if (bytes > MOST_BYTES) {
        trial_fail(trial, "it asks for a buffer of %zu bytes", bytes);
        _exit(1);
    }
    size_t page = page_bytes(), inside = ridge_round_up(bytes, page);
    char *mapping = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + page, inside, PROT_READ | PROT_WRITE) != 0)
        trial_starve(trial);
    size_t offset = trial->verdict->cases % 4 == 0 ? 0 : inside - ridge_round_up(bytes, alignment);
    trial_region *region = &report->regions[report->n_regions++];
    *region = (trial_region){"a buffer", mapping, mapping + page + offset, inside + 2 * page, bytes};

    char *begin, *end;
    margins_of(&begin, &end, region);
    memset(begin, MARGIN_MARK, (size_t)(region->data - begin));
    memset(region->data + bytes, MARGIN_MARK, (size_t)(end - region->data) - bytes);
    return region->data;
}

void trial_label(kernel_trial *trial, const char *label)
{
    trial->report->regions[trial->report->n_regions - 1].label = label;
}

static void expect_marked(kernel_trial *trial, const trial_region *region, const char *at, const char *end)
{
    for (; at < end; at++)
        if ((unsigned char)*at != MARGIN_MARK)
            trial_fail(trial, "byte %td was written, outside the %zu bytes of %s", at - region->data,
                       region->bytes, region->label);
}

void trial_end_case(kernel_trial *trial)
{
    for (trial_report *report = trial->report; report->n_regions; report->n_regions--) {
        const trial_region *region = &report->regions[report->n_regions - 1];
        char *begin, *end;
        margins_of(&begin, &end, region);
        expect_marked(trial, region, begin, region->data);
        expect_marked(trial, region, region->data + region->bytes, end);
        munmap(region->mapping, region->mapped);
    }
    alarm((unsigned)trial->timeout_s);
}

void trial_explain_fault(trial_report *report)
{
    char *failure = report->verdict.failure;
    size_t used = strlen(failure);
    for (const trial_region *region = report->regions; region < report->regions + report->n_regions; region++)
        if ((uintptr_t)report->fault - (uintptr_t)region->mapping < region->mapped)
            snprintf(failure + used, sizeof report->verdict.failure - used,
                     " at byte %td, outside the %zu bytes of %s", report->fault - region->data, region->bytes,
                     region->label);
}
