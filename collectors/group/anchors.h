/*
 * Closing the last event on a tracepoint takes the kernel tens of milliseconds, and a group may
 * have hundreds. So each gets an anchor: a stopped event, held by a mapping and no descriptor,
 * which outlasts the group's counters and is let go on a thread of its own.
 */
#pragma once

#include <linux/perf_event.h>

struct pmc_anchor;

/* Adds to a list that starts as NULL, if the event is a tracepoint. A failure costs only time. */
void pmc_anchors_add(struct pmc_anchor **anchors, const struct perf_event_attr *event, int cpu);
/* Empties the list, without waiting for the kernel. */
void pmc_anchors_drop(struct pmc_anchor **anchors);
