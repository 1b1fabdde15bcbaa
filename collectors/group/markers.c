#include "markers.h"

#include <stdlib.h>

#define BRACKET(stem) .names = {stem "_exit", stem "_entry"}

/* irq_work is left out: it delivers the ring's own wake-ups, so the kernel refuses to sample it. */
static const struct boundary {
    enum pmc_context context;
    bool everywhere;      /* every architecture has it */
    const char *names[2]; /* leaving, then entering */
    const char *conditions[2];
} boundaries[] = {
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
_Static_assert(2 * PMC_COUNT(boundaries) <= PMC_MAX_MARKERS, "a sample must hold every marker");

static bool add_boundary(struct pmc_markers *markers, struct pmc_catalogue *catalogue,
                         const struct boundary *boundary, struct pmc_error *error)
{
    for (size_t enters = 0; enters < 2; enters++) {
        struct pmc_event *event =
            pmc_event_resolve(catalogue, boundary->names[enters], PMC_LEVEL_ALL, error);
        if (!event)
            return false;

        struct pmc_marker *marker = &markers->items[markers->count + enters];
        *marker = (struct pmc_marker){event->encodings[0].attr, boundary->conditions[enters],
                                      boundary->context, enters};
        marker->attr.sample_period = 1;
        marker->attr.sample_type = PERF_SAMPLE_ID | PERF_SAMPLE_READ;
        marker->attr.watermark = 1;
        marker->attr.wakeup_watermark = PMC_RING_SIZE / 8;
        free(event);
    }
    markers->count += 2;
    return true;
}

struct pmc_markers *pmc_markers_new(struct pmc_catalogue *catalogue, struct pmc_drain *drain,
                                    enum pmc_filter interrupts, enum pmc_filter idle,
                                    struct pmc_error *error)
{
    struct pmc_markers *markers = malloc(sizeof *markers);
    if (!markers) {
        pmc_fail_memory(error);
        return NULL;
    }
    *markers = (struct pmc_markers){.interrupts = interrupts, .idle = idle, .drain = drain};

    for (size_t i = 0; i < PMC_COUNT(boundaries); i++) {
        const struct boundary *boundary = &boundaries[i];
        bool is_idle = boundary->context == PMC_IN_IDLE;

        if ((is_idle ? idle : interrupts) == PMC_INCLUDE ||
            add_boundary(markers, catalogue, boundary, error) || !boundary->everywhere)
            continue;
        if (error->kind == PMC_INVALID)
            error->kind = PMC_UNSUPPORTED; /* the name is ours, so the lack is the host's */
        pmc_error_within(error, is_idle ? "idle" : "interrupts");
        free(markers);
        return NULL;
    }
    return markers;
}
