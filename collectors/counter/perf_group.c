#include "perf_group.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmc/kernel.h"

enum {
    GROUP_FORMAT =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    READ_ATTEMPTS = 100,
    READ_PAUSE_MICROSECONDS = 100,
};

const struct perf_event_attr pmc_dummy_event = {
    .size = sizeof(struct perf_event_attr),
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .exclude_kernel = 1,
    .exclude_hv = 1,
};

/*
 * When a CPU goes offline the kernel breaks up its groups, and a read that is short of members is
 * the only sure sign. So a lone event gets a canary for company.
 */
static size_t member_count(const struct pmc_attrs *attrs)
{
    size_t count = attrs->count + (attrs->boundaries ? attrs->boundaries->count : 0);
    return attrs->mortal ? PMC_MAX(count, 2) : count;
}

size_t pmc_attrs_descriptors(const struct pmc_attrs *attrs)
{
    return member_count(attrs) + (attrs->timing == PMC_TIMING_WITNESS);
}

static struct perf_event_attr member(const struct pmc_attrs *attrs, size_t index)
{
    if (index < attrs->count)
        return *attrs->events[index];
    if (!attrs->boundaries)
        return pmc_dummy_event;

    struct perf_event_attr boundary = attrs->boundaries->items[index - attrs->count].attr;
    boundary.read_format = GROUP_FORMAT;
    return boundary;
}

static int open_event(struct perf_event_attr attr, struct pmc_perf_target place, int leader)
{
    bool thread = place.kind == PMC_ON_THREAD;

    attr.inherit = thread;
    if (leader < 0) {
        attr.read_format = GROUP_FORMAT;
        attr.disabled = 1;
        /* No exec starts a CPU's event, but only with this does arm64 see if the leader fits. */
        attr.enable_on_exec = !thread || place.at_exec;
    }
    return pmc_perf_open(&attr, place.kind == PMC_ON_CPU ? -1 : place.target, place.cpu, leader,
                         place.kind == PMC_ON_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
}

static bool assemble(struct pmc_perf_group *counter, const struct pmc_attrs *attrs)
{
    for (size_t members = member_count(attrs); counter->opened < members; counter->opened++) {
        int leader = counter->opened ? counter->fds[0] : -1;
        int fd = open_event(member(attrs, counter->opened), counter->place, leader);
        if (fd < 0)
            return false;
        counter->fds[counter->opened] = fd;
    }
    if (attrs->timing == PMC_TIMING_WITNESS) {
        counter->witness = open_event(pmc_dummy_event, counter->place, -1);
        if (counter->witness < 0)
            return false;
    }
    if (attrs->boundaries)
        counter->filter = pmc_irq_filter_new(attrs->boundaries, counter->fds + attrs->count,
                                             attrs->count, counter->place.cpu);
    return counter->filter || !attrs->boundaries;
}

struct pmc_perf_group *pmc_perf_group_open(const struct pmc_attrs *attrs,
                                           struct pmc_perf_target place, size_t *culprit)
{
    struct pmc_perf_group *counter = calloc(1, sizeof *counter + attrs->count * sizeof(uint64_t) +
                                                   member_count(attrs) * sizeof(int));
    *culprit = attrs->count;
    if (!counter)
        return NULL;

    counter->place = place;
    counter->witness = -1;
    counter->fds = (int *)(counter->values + attrs->count);
    if (assemble(counter, attrs))
        return counter;

    int cause = errno;
    *culprit = counter->opened;
    pmc_perf_group_close(counter);
    errno = cause;
    return NULL;
}

void pmc_perf_group_close(struct pmc_perf_group *counter)
{
    if (!counter)
        return;
    pmc_irq_filter_free(counter->filter);
    if (counter->witness >= 0)
        pmc_perf_close(counter->witness);
    /* The leader goes last, or its members would each be set counting on their own. */
    while (counter->opened)
        pmc_perf_close(counter->fds[--counter->opened]);
    free(counter);
}

/* The witness starts last, stops first and is read first, so it never makes a count look short. */
void pmc_perf_group_run(struct pmc_perf_group *counter, bool running)
{
    if (!running && counter->witness >= 0)
        pmc_perf_ioctl(counter->witness, PERF_EVENT_IOC_DISABLE, 0);
    if (running && counter->filter)
        pmc_irq_filter_rewind(counter->filter);

    pmc_perf_ioctl(counter->fds[0], running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);

    if (running && counter->filter)
        pmc_irq_filter_prime(counter->filter);
    if (running && counter->witness >= 0)
        pmc_perf_ioctl(counter->witness, PERF_EVENT_IOC_ENABLE, 0);
}

static bool read_group(int fd, size_t members, struct pmc_sample *sample)
{
    ssize_t length;

    /* ECHILD: a child of the target is halfway through its fork or its exit. */
    for (int attempt = 1; (length = pmc_perf_read(fd, sample, pmc_sample_size(members))) < 0;
         attempt++) {
        if (errno != ECHILD || attempt == READ_ATTEMPTS)
            return false;
        usleep(READ_PAUSE_MICROSECONDS);
    }
    if ((size_t)length >= pmc_sample_size(1) && (size_t)length == pmc_sample_size(sample->count))
        return true;
    errno = EIO;
    return false;
}

/* The members of a broken group still hold their last counts, each by itself. */
static void salvage(const struct pmc_perf_group *counter, size_t events, struct pmc_sample *sample)
{
    for (size_t i = 1; i < events; i++)
        if (pmc_perf_read(counter->fds[i], &sample->values[i], sizeof(uint64_t)) < 0)
            sample->values[i] = 0;
}

enum pmc_outcome pmc_perf_group_read(struct pmc_perf_group *counter, const struct pmc_attrs *attrs,
                                     struct pmc_delta *delta)
{
    struct pmc_sample now;
    uint64_t witnessed = 0;

    if (counter->witness >= 0) {
        if (!read_group(counter->witness, 1, &now))
            return PMC_READ_FAILED;
        witnessed = now.running;
    }
    if (!read_group(counter->fds[0], counter->opened, &now))
        return PMC_READ_FAILED;

    bool broken = now.count != counter->opened;
    if (broken)
        salvage(counter, attrs->count, &now);
    if (counter->filter)
        pmc_irq_filter_apply(counter->filter, &now, delta);

    uint64_t running = pmc_advance(&counter->running, now.running);
    uint64_t enabled = attrs->timing == PMC_TIMING_KERNEL ? now.enabled : witnessed;
    delta->sample.running += running;
    delta->sample.enabled +=
        pmc_advance(&counter->enabled, PMC_MAX(enabled, counter->enabled + running));
    for (size_t i = 0; i < attrs->count; i++)
        delta->sample.values[i] += pmc_advance(&counter->values[i], now.values[i]);
    return broken && counter->place.kind != PMC_ON_THREAD ? PMC_READ_LAST : PMC_READ_DONE;
}
