/*
 * The back end that splits counts by what the CPU was doing. The boundaries' records cut time into
 * stretches, each in one context, and it adds up those that the filters keep.
 */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boundary_tracepoints.h"
#include "module.h"
#include "pmc/kernel.h"

struct record {
    struct perf_event_header header;
    uint64_t id;
    union {
        struct pmc_sample sample;
        uint64_t lost;
    };
};

struct irq_filter {
    struct pmc_handle handle;
    struct pmc_perf_group *group;
    struct pmc_ring_reader *reader;
    const struct pmc_boundaries *boundaries;
    struct pmc_ring ring;
    struct perf_event_mmap_page *page;
    size_t page_size;
    size_t events;
    uint64_t ids[PMC_MAX_BOUNDARIES];

    /* The reader's lock covers the rest. */
    unsigned contexts; /* since the last record */
    bool blind;        /* records may be missing after the last one */
    uint64_t running;  /* at the last record */
    uint64_t waited;   /* for the PMU, by then */
    uint64_t unseen, lost;
    struct {
        uint64_t seen, kept;
    } counts[];
};

static bool keeps(const struct pmc_boundaries *boundaries, unsigned contexts)
{
    bool interrupted = contexts & (PMC_IN_SOFT | PMC_IN_HARD);

    return !(contexts & PMC_IN_IDLE) && interrupted == (boundaries->interrupts == PMC_ONLY);
}

/* Ends a stretch. A record can be overtaken by an interrupt's, so a sample may lie in the past. */
static void cut(struct irq_filter *filter, const struct pmc_sample *sample, unsigned contexts)
{
    bool keep = !filter->blind && keeps(filter->boundaries, contexts);
    uint64_t length = pmc_advance(&filter->running, sample->running);

    if (filter->blind)
        filter->unseen += length;
    for (size_t i = 0; i < filter->events; i++) {
        uint64_t step = pmc_advance_count(&filter->counts[i].seen, sample->values[i],
                                          filter->group->set->events[i].width);
        filter->counts[i].kept += keep ? step : 0;
    }
}

/*
 * A boundary says more of the stretch that it ends than we remember: whether that was in the
 * boundary's own context, and that it was in none deeper. So a wrong guess, at the start or after a
 * time off the PMU, never lasts.
 */
static void cross(struct irq_filter *filter, const struct pmc_boundary *boundary,
                  const struct pmc_sample *sample)
{
    if (sample->enabled > sample->running &&
        pmc_advance(&filter->waited, sample->enabled - sample->running))
        filter->contexts &= PMC_IN_IDLE;

    unsigned around = filter->contexts & (boundary->context - 1);
    unsigned inside = around | boundary->context;

    cut(filter, sample, boundary->enters ? around : inside);
    filter->contexts = boundary->enters ? inside : around;
    filter->blind = false;
}

static void take(struct irq_filter *filter, const struct record *record)
{
    if (record->header.type == PERF_RECORD_LOST) {
        filter->lost += record->lost;
        filter->blind = true;
    } else if (record->header.type == PERF_RECORD_SAMPLE && record->sample.count > filter->events) {
        for (size_t i = 0; i < filter->boundaries->count; i++)
            if (filter->ids[i] == record->id)
                cross(filter, &filter->boundaries->items[i], &record->sample);
    }
}

static const struct record *record_at(const struct irq_filter *filter, uint64_t position,
                                      struct record *spare)
{
    const char *data = (const char *)filter->page + filter->page_size;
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
    struct irq_filter *filter = data;
    uint64_t start = filter->page->data_tail, tail = start;
    struct record spare;

    while (tail < __atomic_load_n(&filter->page->data_head, __ATOMIC_ACQUIRE)) {
        const struct record *record = record_at(filter, tail, &spare);
        take(filter, record);
        tail += record->header.size;
    }
    /* The kernel owns up to a loss only with its next record, which may be long in coming. */
    if (tail - start > PMC_RING_SIZE - 2 * sizeof spare)
        filter->blind = true;
    __atomic_store_n(&filter->page->data_tail, tail, __ATOMIC_RELEASE);
}

static bool connect_boundaries(struct irq_filter *filter, const int *fds)
{
    for (size_t i = 0; i < filter->boundaries->count; i++) {
        const char *condition = filter->boundaries->items[i].condition;

        if (pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_ID, (uintptr_t)&filter->ids[i]) < 0 ||
            (i > 0 && pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_SET_OUTPUT, fds[0]) < 0) ||
            (condition &&
             pmc_perf_ioctl(fds[i], PERF_EVENT_IOC_SET_FILTER, (uintptr_t)condition) < 0))
            return false;
    }
    return true;
}

static size_t descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    return pmc_perf_group_descriptors(set, target, set->boundaries->count);
}

static bool open_ring(struct irq_filter *filter)
{
    const int *fds = filter->group->fds + filter->events;

    filter->ring = (struct pmc_ring){.fd = fds[0], .empty = empty, .data = filter};
    filter->page = pmc_perf_map(fds[0], filter->page_size + PMC_RING_SIZE);
    if (filter->page && connect_boundaries(filter, fds) &&
        pmc_ring_reader_add(filter->reader, &filter->ring))
        return true;

    if (filter->page)
        pmc_perf_unmap(filter->page, filter->page_size + PMC_RING_SIZE);
    else if (errno == EPERM)
        errno = ENOBUFS; /* it is locked memory that is short, not privilege */
    return false;
}

static struct pmc_handle *open_handle(const struct pmc_set *set, struct pmc_perf_target target,
                                      size_t *culprit)
{
    struct irq_filter *filter = calloc(1, sizeof *filter + set->count * sizeof *filter->counts);

    *culprit = set->count;
    if (!filter)
        return NULL;
    filter->boundaries = set->boundaries;
    filter->reader = &set->counters->rings;
    filter->events = set->count;
    filter->page_size = sysconf(_SC_PAGESIZE);
    filter->group =
        pmc_perf_group_open(set, target, set->boundaries->attrs, set->boundaries->count, culprit);
    if (filter->group && open_ring(filter))
        return &filter->handle;
    if (filter->group)
        pmc_perf_group_close(filter->group);
    free(filter);
    return NULL;
}

static void close_handle(struct pmc_handle *handle)
{
    struct irq_filter *filter = (struct irq_filter *)handle;

    pmc_ring_reader_remove(filter->reader, &filter->ring);
    pmc_perf_unmap(filter->page, filter->page_size + PMC_RING_SIZE);
    pmc_perf_group_close(filter->group);
    free(filter);
}

static void *do_nothing(void *data)
{
    return data;
}

/*
 * A CPU that stays idle writes no more records than one that stays busy. A thread that ends at once
 * wakes it, and from then on silence means busy.
 */
static void wake_cpu(int cpu)
{
    cpu_set_t cpus[PMC_MAX_CPUS / CPU_SETSIZE] = {0};
    pthread_attr_t attributes;
    pthread_t thread;

    CPU_SET_S(cpu, sizeof cpus, cpus);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, cpus);
    pthread_create(&thread, &attributes, do_nothing, NULL);
    pthread_attr_destroy(&attributes);
}

static void run(struct pmc_handle *handle, enum pmc_set_state state)
{
    struct irq_filter *filter = (struct irq_filter *)handle;
    bool starts = state == PMC_SET_ON || state == PMC_SET_HAS_TURN;

    /* Forget what the CPU was doing when the group stopped. */
    if (starts) {
        pthread_mutex_lock(&filter->reader->lock);
        empty(filter);
        filter->contexts = 0;
        filter->blind = false;
        pthread_mutex_unlock(&filter->reader->lock);
    }
    pmc_perf_group_run(filter->group, state);
    if (starts && filter->boundaries->idle != PMC_INCLUDE)
        wake_cpu(filter->group->target.cpu);
}

static unsigned read_handle(struct pmc_handle *handle, struct pmc_delta *delta)
{
    struct irq_filter *filter = (struct irq_filter *)handle;
    struct pmc_sample sample;
    unsigned news = pmc_perf_group_read(filter->group, &sample);

    if (news == PMC_READ_FAILED)
        return news;
    pthread_mutex_lock(&filter->reader->lock);
    empty(filter);
    cut(filter, &sample, filter->contexts);
    for (size_t i = 0; i < filter->events; i++)
        sample.values[i] = filter->counts[i].kept;
    delta->unseen += filter->unseen;
    delta->lost += filter->lost;
    filter->unseen = filter->lost = 0;
    pthread_mutex_unlock(&filter->reader->lock);

    pmc_perf_group_advance(filter->group, &sample, delta);
    return news;
}

const struct pmc_backend pmc_irq_filter_backend = {
    .descriptors = descriptors,
    .open = open_handle,
    .run = run,
    .read = read_handle,
    .close = close_handle,
};
