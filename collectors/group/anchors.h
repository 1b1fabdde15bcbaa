/*
 * Closing the last event on a tracepoint takes the kernel tens of milliseconds, and a group may
 * have hundreds. So each gets an anchor: a stopped event, held by a mapping and no descriptor,
 * which outlasts the group's counters and is let go by the reaper.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "pmc/util.h"

struct pmc_anchor;

/* One thread for all groups, while there are anchors to let go. Starts zeroed but for the lock. */
struct pmc_reaper {
    pthread_mutex_t lock; /* covers the next two */
    struct pmc_anchor *anchors;
    bool busy;
    bool joinable;
    pthread_t thread;
};

/* Adds to a list that starts as NULL, if the event is a tracepoint. A failure costs only time. */
void pmc_anchors_add(struct pmc_anchor **anchors, const struct perf_event_attr *event, int cpu);
/* Empties the list, without waiting for the kernel. */
void pmc_anchors_drop(struct pmc_anchor **anchors, struct pmc_reaper *reaper);
/* Lets go of what is left, and waits for that. */
void pmc_reaper_end(struct pmc_reaper *reaper);
