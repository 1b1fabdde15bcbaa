#include "irq_filter.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "boundary_tracepoints.h"
#include "counters.h"
#include "pmc/kernel.h"
#include "pmc/perf_ring.h"

struct record {
    struct perf_event_header header;
    uint64_t id;
    union {
        struct pmc_sample sample;
        uint64_t lost;
    };
};

struct pmc_irq_filter {
    const struct pmc_shared_set *set;
    const struct pmc_boundaries *boundaries;
    int cpu;
    struct pmc_ring_thread *thread;
    struct pmc_ring watched;
    uint64_t ids[PMC_MAX_BOUNDARIES];

    /* The thread's lock covers the rest. */
    struct pmc_perf_ring ring;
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
static void cut(struct pmc_irq_filter *filter, const struct pmc_sample *sample, unsigned contexts)
{
    bool keep = !filter->blind && keeps(filter->boundaries, contexts);
    uint64_t length = pmc_advance(&filter->running, sample->running, 0);

    if (filter->blind)
        filter->unseen += length;
    for (size_t i = 0; i < filter->set->count; i++) {
        uint64_t step = pmc_advance(&filter->counts[i].seen, sample->values[i],
                                    filter->set->members[i].encoding.width);
        filter->counts[i].kept += keep ? step : 0;
    }
}

/*
 * A boundary says more of the stretch that it ends than we remember: whether that was in the
 * boundary's own context, and that it was in none deeper. So a wrong guess, at the start or after a
 * time off the PMU, never lasts.
 */
static void cross(struct pmc_irq_filter *filter, const struct pmc_boundary *boundary,
                  const struct pmc_sample *sample)
{
    if (sample->enabled > sample->running &&
        pmc_advance(&filter->waited, sample->enabled - sample->running, 0))
        filter->contexts &= PMC_IN_IDLE;

    unsigned around = filter->contexts & (boundary->context - 1);
    unsigned inside = around | boundary->context;

    cut(filter, sample, boundary->enters ? around : inside);
    filter->contexts = boundary->enters ? inside : around;
    filter->blind = false;
}

static void take(struct pmc_irq_filter *filter, const struct record *record)
{
    if (record->header.type == PERF_RECORD_LOST) {
        filter->lost += record->lost;
        filter->blind = true;
    } else if (record->header.type == PERF_RECORD_SAMPLE &&
               record->sample.count > filter->set->count) {
        for (size_t i = 0; i < filter->boundaries->count; i++)
            if (filter->ids[i] == record->id)
                cross(filter, &filter->boundaries->items[i], &record->sample);
    }
}

static void empty(void *data)
{
    struct pmc_irq_filter *filter = data;
    struct record record;

    while (pmc_perf_ring_peek(&filter->ring, &record, sizeof record)) {
        take(filter, &record);
        pmc_perf_ring_skip(&filter->ring, &record.header);
    }
    if (!pmc_perf_ring_release(&filter->ring, 2 * sizeof record))
        filter->blind = true;
}

static bool connect_boundaries(struct pmc_irq_filter *filter, const int *fds)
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

struct pmc_irq_filter *pmc_irq_filter_new(const struct pmc_shared_set *set,
                                          const struct pmc_perf_group *group)
{
    struct pmc_irq_filter *filter = calloc(1, sizeof *filter + set->count * sizeof *filter->counts);
    const int *fds = group->fds + set->count;

    if (!filter)
        return NULL;
    filter->set = set;
    filter->boundaries = set->boundaries;
    filter->cpu = group->target.cpu;
    filter->thread = &set->counters->rings;
    filter->watched = (struct pmc_ring){.fd = fds[0], .empty = empty, .data = filter};

    if (!pmc_perf_ring_map(&filter->ring, fds[0], PMC_RING_SIZE)) {
        if (errno == EPERM)
            errno = ENOBUFS; /* it is locked memory that is short, not privilege */
    } else if (connect_boundaries(filter, fds) &&
               pmc_ring_thread_add(filter->thread, &filter->watched)) {
        return filter;
    }
    pmc_perf_ring_unmap(&filter->ring);
    free(filter);
    return NULL;
}

void pmc_irq_filter_free(struct pmc_irq_filter *filter)
{
    if (!filter)
        return;
    pmc_ring_thread_remove(filter->thread, &filter->watched);
    pmc_perf_ring_unmap(&filter->ring);
    free(filter);
}

/* Forgets what the CPU was doing when the group stopped. */
void pmc_irq_filter_starting(struct pmc_irq_filter *filter)
{
    pthread_mutex_lock(&filter->thread->lock);
    empty(filter);
    filter->contexts = 0;
    filter->blind = false;
    pthread_mutex_unlock(&filter->thread->lock);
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

void pmc_irq_filter_started(const struct pmc_irq_filter *filter)
{
    if (filter->boundaries->idle != PMC_INCLUDE)
        wake_cpu(filter->cpu);
}

void pmc_irq_filter_apply(struct pmc_irq_filter *filter, struct pmc_sample *sample,
                          uint64_t *unseen, uint64_t *lost)
{
    pthread_mutex_lock(&filter->thread->lock);
    empty(filter);
    cut(filter, sample, filter->contexts);
    for (size_t i = 0; i < filter->set->count; i++)
        sample->values[i] = filter->counts[i].kept;
    *unseen += filter->unseen;
    *lost += filter->lost;
    filter->unseen = 0;
    filter->lost = 0;
    pthread_mutex_unlock(&filter->thread->lock);
}
