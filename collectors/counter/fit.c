#include "fit.h"

#include <string.h>

#include "perf_group.h"
#include "pmc/file.h"

/* Elsewhere the same sysctl usually stands for a watchdog that needs no counter. */
#ifdef __x86_64__
enum { WATCHDOG_USES_PMU = true };
#else
enum { WATCHDOG_USES_PMU = false };
#endif

bool pmc_watchdog_is_on(const struct pmc_host *host, const struct pmc_pmu *pmu)
{
    uint64_t on;

    return WATCHDOG_USES_PMU && pmu->class == PMC_PMU_CORE &&
           pmc_read_u64(&on, "%s/sys/kernel/nmi_watchdog", host->procfs) && on;
}

/* The watchdog is stood in for by one more member that counts cycles, right behind the leader. */
bool pmc_events_fit(const struct pmc_host *host, const struct pmc_pmu *pmu,
                    const struct perf_event_attr *const *events, size_t count,
                    struct pmc_perf_target target, size_t *culprit)
{
    if (!pmc_watchdog_is_on(host, pmu))
        return pmc_perf_events_fit(events, count, target, culprit);

    const struct perf_event_attr cycles = {
        .size = sizeof cycles,
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES | (pmu->hybrid ? (uint64_t)pmu->type << 32 : 0),
        .exclude_kernel = events[0]->exclude_kernel,
        .exclude_guest = true, /* or KVM may refuse it, or refuse to start a guest meanwhile */
    };
    const struct perf_event_attr *with_watchdog[PMC_MAX_EVENTS + 1] = {events[0], &cycles};

    memcpy(with_watchdog + 2, events + 1, (count - 1) * sizeof *events);
    if (pmc_perf_events_fit(with_watchdog, count + 1, target, culprit))
        return true;
    if (*culprit == 1)
        return pmc_perf_events_fit(events, count, target, culprit);
    if (*culprit > 1)
        (*culprit)--;
    return false;
}
