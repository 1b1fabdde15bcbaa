/*
 * Whether events can be on a PMU at once. The kernel checks a new group against an empty PMU, so by
 * itself it takes one that the NMI watchdog leaves no room for, and that then never runs.
 */
#pragma once

#include "pmc/counter.h"

/* Whether the watchdog pins one of this PMU's counters. */
bool pmc_watchdog_is_on(const struct pmc_host *host, const struct pmc_pmu *pmu);
/* As pmc_set_probe, for at most PMC_MAX_EVENTS. */
bool pmc_events_fit(const struct pmc_host *host, const struct pmc_pmu *pmu,
                    const struct perf_event_attr *const *events, size_t count,
                    struct pmc_perf_target target, size_t *culprit);
