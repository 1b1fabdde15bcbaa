/* Where a group's columns can come from: one file for each. */
#pragma once

#include "collectors/group/core/target.h"

/* A PMU's set, with perf_event's own counters on each target. */
extern const struct pmc_feed_type pmc_perf_feed;
/* The same set, open once on each CPU and divided among cgroups by BPF. */
extern const struct pmc_feed_type pmc_attributed_feed;
/* duration_time. Its time enabled is what metrics divide by. */
extern const struct pmc_feed_type pmc_duration_feed;
/* user_time and system_time. */
extern const struct pmc_feed_type pmc_cpu_times_feed;
/* The times for which a cgroup's tasks wait for a CPU. */
extern const struct pmc_feed_type pmc_waits_feed;

/* For a target of a pmc_perf_feed: reads it, and says whether it has run since the last read. */
bool pmc_perf_feed_sees_work(const struct pmc_feed *feed, struct pmc_target *target);

/* For the same. */
static inline struct pmc_counter *pmc_counter_of(const struct pmc_feed *feed,
                                                 const struct pmc_target *target)
{
    return pmc_state_of(feed, target);
}
