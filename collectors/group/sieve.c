#include "sieve.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmc/kernel.h"

struct record {
    struct perf_event_header header;
    uint64_t id;
    union {
        struct pmc_sample sample;
        uint64_t lost;
    };
};

struct pmc_sieve {
    const struct pmc_markers *markers;
    struct pmc_ring ring;
    struct perf_event_mmap_page *page;
    size_t page_size;
    size_t events;
    int cpu;
    uint64_t ids[PMC_MAX_MARKERS];

    /* The drain's lock covers the rest. */
    unsigned contexts; /* since the last record */
    bool blind;        /* records may be missing after the last one */
    uint64_t running;  /* at the last record */
    uint64_t waited;   /* for the PMU, by then */
    uint64_t unseen, lost;
    struct {
        uint64_t seen, kept;
    } counts[];
};

/* Ends a stretch. A record can be overtaken by an interrupt's, so a sample may lie in the past. */
static void cut(struct pmc_sieve *sieve, const struct pmc_sample *sample, unsigned contexts)
{
    bool keep = !sieve->blind && pmc_markers_keep(sieve->markers, contexts);
    uint64_t length = pmc_advance(&sieve->running, sample->running);

    if (sieve->blind)
        sieve->unseen += length;
    for (size_t i = 0; i < sieve->events; i++) {
        uint64_t step = pmc_advance(&sieve->counts[i].seen, sample->values[i]);
        sieve->counts[i].kept += keep ? step : 0;
    }
}

/*
 * A marker says more of the stretch that it ends than we remember: whether that was in the marker's
 * own context, and that it was in none deeper. So a wrong guess, at the start or after a time off
 * the PMU, never lasts.
 */
static void cross(struct pmc_sieve *sieve, const struct pmc_marker *marker,
                  const struct pmc_sample *sample)
{
    if (sample->enabled > sample->running &&
        pmc_advance(&sieve->waited, sample->enabled - sample->running))
        sieve->contexts &= PMC_IN_IDLE;

    unsigned around = sieve->contexts & (marker->context - 1);
    unsigned inside = around | marker->context;

    cut(sieve, sample, marker->enters ? around : inside);
    sieve->contexts = marker->enters ? inside : around;
    sieve->blind = false;
}

static void take(struct pmc_sieve *sieve, const struct record *record)
{
    if (record->header.type == PERF_RECORD_LOST) {
        sieve->lost += record->lost;
        sieve->blind = true;
    } else if (record->header.type == PERF_RECORD_SAMPLE && record->sample.count > sieve->events) {
        for (size_t i = 0; i < sieve->markers->count; i++)
            if (sieve->ids[i] == record->id)
                cross(sieve, &sieve->markers->items[i], &record->sample);
    }
}

static const struct record *record_at(const struct pmc_sieve *sieve, uint64_t position,
                                      struct record *spare)
{
    const char *data = (const char *)sieve->page + sieve->page_size;
    size_t offset = position % PMC_RING_SIZE, room = PMC_RING_SIZE - offset;
    const struct perf_event_header *header = (const void *)(data + offset);
    size_t size = PMC_MIN(header->size, sizeof *spare);

    if (size <= room)
        return (const void *)header;
    memcpy(spare, header, room);
    memcpy((char *)spare + room, data, size - room);
    return spare;
}

static void empty(void *data)
{
    struct pmc_sieve *sieve = data;
    uint64_t start = sieve->page->data_tail, tail = start;
    struct record spare;

    while (tail < __atomic_load_n(&sieve->page->data_head, __ATOMIC_ACQUIRE)) {
        const struct record *record = record_at(sieve, tail, &spare);
        take(sieve, record);
        tail += record->header.size;
    }
    /* The kernel owns up to a loss only with its next record, which may be long in coming. */
    if (tail - start > PMC_RING_SIZE - 2 * sizeof spare)
        sieve->blind = true;
    __atomic_store_n(&sieve->page->data_tail, tail, __ATOMIC_RELEASE);
}

static bool connect_markers(struct pmc_sieve *sieve, const int *fds)
{
    for (size_t i = 0; i < sieve->markers->count; i++) {
        const char *condition = sieve->markers->items[i].condition;

        if (pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_ID, (uintptr_t)&sieve->ids[i]) < 0 ||
            (i > 0 && pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_SET_OUTPUT, fds[0]) < 0) ||
            (condition &&
             pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_SET_FILTER, (uintptr_t)condition) < 0))
            return false;
    }
    return true;
}

struct pmc_sieve *pmc_sieve_new(const struct pmc_markers *markers, const int *fds, size_t events,
                                int cpu)
{
    struct pmc_sieve *sieve = calloc(1, sizeof *sieve + events * sizeof *sieve->counts);
    if (!sieve)
        return NULL;

    sieve->markers = markers;
    sieve->ring = (struct pmc_ring){.fd = fds[0], .empty = empty, .data = sieve};
    sieve->events = events;
    sieve->cpu = cpu;
    sieve->page_size = sysconf(_SC_PAGESIZE);
    sieve->page = pmc_perf_map(fds[0], sieve->page_size + PMC_RING_SIZE);
    if (sieve->page && connect_markers(sieve, fds) && pmc_drain_add(markers->drain, &sieve->ring))
        return sieve;

    if (sieve->page)
        pmc_perf_unmap(sieve->page, sieve->page_size + PMC_RING_SIZE);
    else if (errno == EPERM)
        errno = ENOBUFS; /* it is locked memory that is short, not privilege */
    free(sieve);
    return NULL;
}

void pmc_sieve_free(struct pmc_sieve *sieve)
{
    if (!sieve)
        return;
    pmc_drain_remove(sieve->markers->drain, &sieve->ring);
    pmc_perf_unmap(sieve->page, sieve->page_size + PMC_RING_SIZE);
    free(sieve);
}

void pmc_sieve_rewind(struct pmc_sieve *sieve)
{
    pthread_mutex_lock(&sieve->markers->drain->lock);
    empty(sieve);
    sieve->contexts = 0;
    sieve->blind = false;
    pthread_mutex_unlock(&sieve->markers->drain->lock);
}

static void *do_nothing(void *data)
{
    return data;
}

/*
 * A CPU that stays idle writes no more records than one that stays busy. A thread that ends at once
 * wakes it, and from then on silence means busy.
 */
void pmc_sieve_prime(const struct pmc_sieve *sieve)
{
    cpu_set_t cpus[PMC_MAX_CPUS / CPU_SETSIZE] = {0};
    pthread_attr_t attributes;
    pthread_t visitor;

    if (sieve->markers->idle == PMC_INCLUDE)
        return;
    CPU_SET_S(sieve->cpu, sizeof cpus, cpus);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, cpus);
    pthread_create(&visitor, &attributes, do_nothing, NULL);
    pthread_attr_destroy(&attributes);
}

void pmc_sieve_sift(struct pmc_sieve *sieve, struct pmc_sample *sample, struct pmc_delta *delta)
{
    pthread_mutex_lock(&sieve->markers->drain->lock);
    empty(sieve);
    cut(sieve, sample, sieve->contexts);
    for (size_t i = 0; i < sieve->events; i++)
        sample->values[i] = sieve->counts[i].kept;
    delta->unseen += sieve->unseen;
    delta->lost += sieve->lost;
    sieve->unseen = sieve->lost = 0;
    pthread_mutex_unlock(&sieve->markers->drain->lock);
}
