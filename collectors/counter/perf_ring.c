#include "pmc/perf_ring.h"

#include <string.h>
#include <unistd.h>

#include "pmc/kernel.h"

static size_t page_size(void)
{
    return sysconf(_SC_PAGESIZE);
}

bool pmc_perf_ring_map(struct pmc_perf_ring *ring, int fd, size_t size)
{
    *ring = (struct pmc_perf_ring){.size = PMC_MAX(size, page_size())};
    ring->page = pmc_perf_map(fd, page_size() + ring->size);
    return ring->page != NULL;
}

void pmc_perf_ring_unmap(struct pmc_perf_ring *ring)
{
    if (ring->page)
        pmc_perf_unmap(ring->page, page_size() + ring->size);
    ring->page = NULL;
}

/* Records are aligned to 8 bytes, so a header never wraps; the rest of a record can. */
bool pmc_perf_ring_peek(const struct pmc_perf_ring *ring, void *record, size_t room)
{
    if (ring->tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
        return false;

    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = ring->tail % ring->size;
    const struct perf_event_header *header = (const void *)(data + offset);
    size_t size = PMC_MIN(header->size, room);
    size_t before_end = PMC_MIN(size, ring->size - offset);

    memcpy(record, data + offset, before_end);
    memcpy((char *)record + before_end, data, size - before_end);
    return true;
}

void pmc_perf_ring_skip(struct pmc_perf_ring *ring, const struct perf_event_header *record)
{
    ring->tail += record->size;
}

bool pmc_perf_ring_release(struct pmc_perf_ring *ring, size_t longest)
{
    uint64_t old_tail = ring->page->data_tail;

    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
    uint64_t fullest = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST) - old_tail;
    return fullest + longest <= ring->size;
}
