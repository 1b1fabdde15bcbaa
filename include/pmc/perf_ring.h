/* The reader of a perf event's ring of records. It has no lock. */
#pragma once

#include <linux/perf_event.h>

#include "pmc/util.h"

/* Starts zeroed. The mapping keeps the event open. */
struct pmc_perf_ring {
    struct perf_event_mmap_page *page; /* NULL unless it is mapped */
    size_t size;
    uint64_t tail;
};

/* `size` is a power of two, and is rounded up to a page. On failure errno says why. */
bool pmc_perf_ring_map(struct pmc_perf_ring *ring, int fd, size_t size);
/* Safe on one that is not mapped. */
void pmc_perf_ring_unmap(struct pmc_perf_ring *ring);

/* Copies as much of the next record as there is room for. False if there is none. */
bool pmc_perf_ring_peek(const struct pmc_perf_ring *ring, void *record, size_t room);
/* Moves past that record. */
void pmc_perf_ring_skip(struct pmc_perf_ring *ring, const struct perf_event_header *record);
/*
 * Gives the room of those that were skipped back to the kernel. False if a record of the `longest`
 * size may not have fitted: the kernel reports a loss only with its next record.
 */
bool pmc_perf_ring_release(struct pmc_perf_ring *ring, size_t longest);
