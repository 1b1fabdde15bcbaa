#include "handle.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "boundary_tracepoints.h"
#include "counters.h"
#include "irq_filter.h"

/* A register that always advances does so at least every few milliseconds. */
#define LONGEST_STANDSTILL (50 * PMC_MILLISECOND)

static struct pmc_handle **shared_slot(const struct pmc_shared_set *set,
                                       struct pmc_perf_target target)
{
    bool shareable = target.kind == PMC_ON_CPU && (size_t)target.cpu < set->counters->cpu_count;

    return shareable ? &set->on_cpu[target.cpu] : NULL;
}

static struct pmc_perf_group *open_group(const struct pmc_shared_set *set,
                                         struct pmc_perf_target target, size_t *culprit)
{
    const struct perf_event_attr *attrs[PMC_MAX_EVENTS + PMC_MAX_BOUNDARIES];
    size_t boundaries = set->boundaries ? set->boundaries->count : 0;

    for (size_t i = 0; i < set->count; i++)
        attrs[i] = &set->members[i].encoding.attr;
    for (size_t i = 0; i < boundaries; i++)
        attrs[set->count + i] = &set->boundaries->attrs[i];
    return pmc_perf_group_open(set->pmu, attrs, set->count, boundaries, target, culprit);
}

struct pmc_handle *pmc_handle_open(struct pmc_shared_set *set, struct pmc_perf_target target,
                                   const char *cgroup, size_t *culprit)
{
    struct pmc_handle **slot = shared_slot(set, target);

    if (slot && *slot && !pmc_handle_is_dead(*slot)) {
        (*slot)->holders++;
        return *slot;
    }

    struct pmc_handle *handle = calloc(1, sizeof *handle + set->count * sizeof *handle->members);
    *culprit = set->count;
    if (!handle)
        return NULL;
    *handle = (struct pmc_handle){
        .set = set,
        .group = open_group(set, target, culprit),
        .cgroup = cgroup,
        .holders = 1,
        .when_on = PMC_GROUP_ON,
        .counters = set->counters,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (handle->group && set->boundaries)
        handle->filter = pmc_irq_filter_new(set, handle->group);
    if (handle->group && (handle->filter || !set->boundaries)) {
        if (slot)
            *slot = handle;
        return handle;
    }
    if (handle->group)
        pmc_perf_group_close(handle->group);
    free(handle);
    return NULL;
}

static void close_group(void *data)
{
    const struct pmc_handle *handle = data;

    pmc_perf_group_close(handle->group);
}

static void group_closed(void *data)
{
    struct pmc_handle *handle = data;

    handle->counters->closing_room += handle->closing_descriptors;
    free(handle);
}

/*
 * To close an inherited event, the kernel removes its copy from every task and waits for any that
 * is forking, which a job can stretch to milliseconds each.
 */
static bool close_in_background(struct pmc_handle *handle)
{
    struct pmc_counters *counters = handle->counters;

    handle->closing = (struct pmc_work){close_group, group_closed, .data = handle};
    handle->closing_descriptors = handle->group->count + (handle->group->enabled_clock >= 0);
    if (handle->closing_descriptors > counters->closing_room ||
        !pmc_background_add(counters->closer, &handle->closing))
        return false;
    counters->closing_room -= handle->closing_descriptors;
    return true;
}

static size_t queue_of(const struct pmc_handle *handle)
{
    int cpu = handle->group->target.cpu;
    size_t last = handle->counters->cpu_count;

    return cpu < 0 ? last : PMC_MIN((size_t)cpu, last);
}

static void dequeue(struct pmc_handle *handle)
{
    struct pmc_handle **link = &handle->counters->queued[queue_of(handle)];

    while (*link != handle)
        link = &(*link)->next_queued;
    *link = handle->next_queued;
}

void pmc_handle_release(struct pmc_handle *handle, bool slow_to_close)
{
    if (--handle->holders)
        return;

    struct pmc_handle **slot = shared_slot(handle->set, handle->group->target);
    if (slot && *slot == handle)
        *slot = NULL;
    if (handle->queued)
        dequeue(handle);
    pmc_irq_filter_free(handle->filter);
    if (slow_to_close && close_in_background(handle))
        return;
    pmc_perf_group_close(handle->group);
    free(handle);
}

/* In that time it goes through half its range at most. A thread's count adds up all CPUs. */
int64_t pmc_handle_longest_unread(const struct pmc_handle *handle)
{
    size_t cpus = handle->group->target.cpu < 0 ? handle->counters->cpu_count : 1;
    int64_t longest = INT64_MAX;

    for (size_t i = 0; i < handle->set->count; i++) {
        const struct pmc_encoding *encoding = &handle->set->members[i].encoding;

        if (!encoding->width)
            continue;
        double seconds = ldexp(0.5, (int)encoding->width) / encoding->top_rate / (double)cpus;
        longest = PMC_MIN(longest, (int64_t)(seconds * PMC_SECOND));
    }
    return longest;
}

bool pmc_handle_add_runner(struct pmc_handle *handle)
{
    struct pmc_counters *counters = handle->counters;

    if (handle->running_users++)
        return false;

    int64_t longest = pmc_handle_longest_unread(handle);
    if (longest < INT64_MAX) {
        struct pmc_timer *timer = &counters->narrow_timer;
        int64_t due = pmc_now() + longest;

        LIST_INSERT_HEAD(&counters->narrow, handle, narrow_link);
        if (!timer->due || due < timer->due)
            pmc_loop_schedule(counters->host->loop, timer, due);
    }
    return true;
}

bool pmc_handle_remove_runner(struct pmc_handle *handle)
{
    if (--handle->running_users)
        return false;
    if (pmc_handle_longest_unread(handle) < INT64_MAX)
        LIST_REMOVE(handle, narrow_link);
    return true;
}

void pmc_handle_switch(struct pmc_handle *handle)
{
    enum pmc_group_state state = handle->running_users ? handle->when_on : PMC_GROUP_OFF;
    bool filter_starts = handle->filter && (state == PMC_GROUP_ON || state == PMC_GROUP_HAS_TURN);

    pthread_mutex_lock(&handle->lock);
    if (filter_starts)
        pmc_irq_filter_starting(handle->filter);
    pmc_perf_group_switch(handle->group, state);
    pthread_mutex_unlock(&handle->lock);
    if (filter_starts)
        pmc_irq_filter_started(handle->filter);
}

void pmc_handle_queue(struct pmc_handle *handle)
{
    struct pmc_handle **first = &handle->counters->queued[queue_of(handle)];

    if (handle->queued)
        return;
    handle->queued = true;
    handle->next_queued = *first;
    *first = handle;
}

/* Puts each member's growth in place of its value. Returns enum pmc_problem. */
static unsigned subtract_last_read(struct pmc_handle *handle, struct pmc_sample *sample,
                                   uint64_t running)
{
    unsigned problems = 0;

    for (size_t i = 0; i < handle->set->count; i++) {
        const struct pmc_encoding *encoding = &handle->set->members[i].encoding;
        struct pmc_member_count *count = &handle->members[i];

        if (handle->set->members[i].snapshot)
            continue;
        sample->values[i] = pmc_advance(&count->last_read, sample->values[i], encoding->width);
        count->still_for = sample->values[i] ? 0 : count->still_for + running;
        /* A filter may well keep nothing. */
        if (encoding->always_advances && !handle->filter && count->still_for > LONGEST_STANDSTILL)
            problems |= PMC_COUNT_STUCK;
        if (encoding->saturates && count->last_read >> (encoding->width - 2))
            problems |= PMC_HANDLE_DEAD; /* while there is still time to open it anew */
    }
    return problems;
}

/* While one member is stuck, none counts: their ratios stay right, and the times show the loss. */
static unsigned add_sample(struct pmc_handle *handle, struct pmc_sample *sample)
{
    struct pmc_handle_times *times = &handle->times;
    uint64_t running = pmc_advance(&times->running, sample->running, 0);
    unsigned problems = subtract_last_read(handle, sample, running);

    pmc_advance(&times->enabled, PMC_MAX(sample->enabled, times->enabled + running), 0);
    if (problems & PMC_COUNT_STUCK) {
        times->unseen += running;
        return problems;
    }
    for (size_t i = 0; i < handle->set->count; i++) {
        if (handle->set->members[i].snapshot)
            handle->members[i].total = sample->values[i];
        else
            handle->members[i].total += sample->values[i];
    }
    return problems;
}

bool pmc_handle_fetch(struct pmc_handle *handle)
{
    struct pmc_sample sample;

    pthread_mutex_lock(&handle->lock);
    unsigned problems = pmc_perf_group_read(handle->group, &sample);
    if (!(problems & PMC_READ_FAILED)) {
        if (handle->filter)
            pmc_irq_filter_apply(handle->filter, &sample, &handle->times.unseen,
                                 &handle->times.lost);
        problems |= add_sample(handle, &sample);
    }
    handle->problems = problems | (handle->problems & PMC_HANDLE_DEAD);
    pthread_mutex_unlock(&handle->lock);
    return !(problems & PMC_READ_FAILED);
}

/* If time has stood still the group may be dead, and only a read of the whole group shows that. */
bool pmc_handle_accept(struct pmc_handle *handle, struct pmc_sample *sample)
{
    pthread_mutex_lock(&handle->lock);
    sample->enabled = pmc_perf_group_enabled(handle->group, sample->enabled, sample->running);
    bool usable = handle->group->enabled_clock < 0 && sample->running > handle->times.running &&
                  !(handle->problems & PMC_HANDLE_DEAD);
    if (usable)
        handle->problems = add_sample(handle, sample);
    pthread_mutex_unlock(&handle->lock);
    return usable;
}

unsigned pmc_handle_growth(struct pmc_handle *handle, const struct pmc_set *set,
                           struct pmc_handle_times *times, uint64_t *values,
                           struct pmc_delta *delta)
{
    pthread_mutex_lock(&handle->lock);
    struct pmc_handle_times now = handle->times;
    unsigned problems = handle->problems;

    for (size_t i = 0; i < set->count; i++) {
        uint64_t total = handle->members[set->events[i].member].total;

        delta->values[i] += set->events[i].snapshot ? total : total - values[i];
        values[i] = total;
    }
    pthread_mutex_unlock(&handle->lock);

    delta->enabled += now.enabled - times->enabled;
    delta->running += now.running - times->running;
    delta->unseen += now.unseen - times->unseen;
    delta->lost += now.lost - times->lost;
    if (now.unseen != times->unseen || now.lost != times->lost)
        problems |= handle->filter ? PMC_RECORDS_LOST : PMC_COUNT_STUCK;
    *times = now;
    return problems;
}

bool pmc_handle_is_dead(struct pmc_handle *handle)
{
    pthread_mutex_lock(&handle->lock);
    bool dead = handle->problems & PMC_HANDLE_DEAD;
    pthread_mutex_unlock(&handle->lock);
    return dead;
}
