#include "boundary_tracepoints.h"

#include <stdlib.h>

#define BRACKET(stem) .names = {stem "_exit", stem "_entry"}

/* irq_work is left out: it delivers the ring's own wake-ups, so the kernel refuses to sample it. */
static const struct tracepoint_pair {
    enum pmc_cpu_context context;
    bool everywhere;      /* every architecture has it */
    const char *names[2]; /* leaving, then entering */
    const char *conditions[2];
} pairs[] = {
    {PMC_IN_IDLE, .names = {"sched:sched_switch", "sched:sched_switch"},
     .conditions = {"prev_pid == 0", "next_pid == 0"}, .everywhere = true},
    {PMC_IN_SOFT, BRACKET("irq:softirq"), .everywhere = true},
    {PMC_IN_HARD, BRACKET("irq:irq_handler"), .everywhere = true},
    {PMC_IN_HARD, BRACKET("irq_vectors:local_timer")},
    {PMC_IN_HARD, BRACKET("irq_vectors:reschedule")},
    {PMC_IN_HARD, BRACKET("irq_vectors:call_function")},
    {PMC_IN_HARD, BRACKET("irq_vectors:call_function_single")},
    {PMC_IN_HARD, BRACKET("irq_vectors:x86_platform_ipi")},
    {PMC_IN_HARD, BRACKET("irq_vectors:thermal_apic")},
#ifdef __powerpc64__
    {PMC_IN_HARD, BRACKET("powerpc:timer_interrupt")},
    {PMC_IN_HARD, BRACKET("powerpc:doorbell")},
#endif
};
_Static_assert(2 * PMC_COUNT(pairs) <= PMC_MAX_BOUNDARIES, "a sample must hold every boundary");

static bool add_pair(struct pmc_boundaries *boundaries, struct pmc_catalogue *catalogue,
                     const struct tracepoint_pair *pair, struct pmc_error *error)
{
    for (size_t enters = 0; enters < 2; enters++) {
        struct pmc_event *event =
            pmc_event_resolve(catalogue, pair->names[enters], PMC_LEVEL_ALL, error);
        if (!event)
            return false;

        size_t index = boundaries->count + enters;
        struct perf_event_attr *attr = &boundaries->attrs[index];
        boundaries->items[index] =
            (struct pmc_boundary){pair->conditions[enters], pair->context, .enters = enters};
        *attr = event->encodings[0].attr;
        attr->sample_period = 1;
        attr->sample_type = PERF_SAMPLE_ID | PERF_SAMPLE_READ;
        attr->watermark = 1;
        attr->wakeup_watermark = PMC_RING_SIZE / 8;
        free(event);
    }
    boundaries->count += 2;
    return true;
}

struct pmc_boundaries *pmc_boundaries_new(struct pmc_catalogue *catalogue,
                                          enum pmc_filter interrupts, enum pmc_filter idle,
                                          struct pmc_error *error)
{
    struct pmc_boundaries *boundaries = malloc(sizeof *boundaries);
    if (!boundaries) {
        pmc_fail_memory(error);
        return NULL;
    }
    *boundaries = (struct pmc_boundaries){.interrupts = interrupts, .idle = idle};

    for (size_t i = 0; i < PMC_COUNT(pairs); i++) {
        const struct tracepoint_pair *pair = &pairs[i];
        bool is_idle = pair->context == PMC_IN_IDLE;

        if ((is_idle ? idle : interrupts) == PMC_INCLUDE ||
            add_pair(boundaries, catalogue, pair, error) || !pair->everywhere)
            continue;
        if (error->kind == PMC_INVALID)
            error->kind = PMC_UNSUPPORTED; /* the name is ours, so the lack is the host's */
        pmc_error_within(error, is_idle ? "idle" : "interrupts");
        free(boundaries);
        return NULL;
    }
    return boundaries;
}

size_t pmc_boundaries_count(const struct pmc_boundaries *boundaries)
{
    return boundaries->count;
}
