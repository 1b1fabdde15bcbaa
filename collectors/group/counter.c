#include "counter.h"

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
static size_t member_count(const struct pmc_lineup *lineup)
{
    size_t count = lineup->count + (lineup->markers ? lineup->markers->count : 0);
    return lineup->mortal ? PMC_MAX(count, 2) : count;
}

size_t pmc_lineup_descriptors(const struct pmc_lineup *lineup)
{
    return member_count(lineup) + (lineup->timing == PMC_TIMING_WITNESS);
}

static struct perf_event_attr member(const struct pmc_lineup *lineup, size_t index)
{
    if (index < lineup->count)
        return *lineup->events[index];
    if (!lineup->markers)
        return pmc_dummy_event;

    struct perf_event_attr marker = lineup->markers->items[index - lineup->count].attr;
    marker.read_format = GROUP_FORMAT;
    return marker;
}

static int open_event(struct perf_event_attr attr, struct pmc_place place, int leader)
{
    bool thread = place.kind == PMC_PLACE_THREAD;

    attr.inherit = thread;
    if (leader < 0) {
        attr.read_format = GROUP_FORMAT;
        attr.disabled = 1;
        /* No exec starts a CPU's event, but only with this does arm64 see if the leader fits. */
        attr.enable_on_exec = !thread || place.at_exec;
    }
    return pmc_perf_open(&attr, place.kind == PMC_PLACE_CPU ? -1 : place.target, place.cpu, leader,
                         place.kind == PMC_PLACE_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
}

static bool assemble(struct pmc_counter *counter, const struct pmc_lineup *lineup)
{
    for (size_t members = member_count(lineup); counter->opened < members; counter->opened++) {
        int leader = counter->opened ? counter->fds[0] : -1;
        int fd = open_event(member(lineup, counter->opened), counter->place, leader);
        if (fd < 0)
            return false;
        counter->fds[counter->opened] = fd;
    }
    if (lineup->timing == PMC_TIMING_WITNESS) {
        counter->witness = open_event(pmc_dummy_event, counter->place, -1);
        if (counter->witness < 0)
            return false;
    }
    if (lineup->markers)
        counter->sieve = pmc_sieve_new(lineup->markers, counter->fds + lineup->count, lineup->count,
                                       counter->place.cpu);
    return counter->sieve || !lineup->markers;
}

struct pmc_counter *pmc_counter_open(const struct pmc_lineup *lineup, struct pmc_place place,
                                     size_t *culprit)
{
    struct pmc_counter *counter = calloc(1, sizeof *counter + lineup->count * sizeof(uint64_t) +
                                                member_count(lineup) * sizeof(int));
    *culprit = lineup->count;
    if (!counter)
        return NULL;

    counter->place = place;
    counter->witness = -1;
    counter->fds = (int *)(counter->values + lineup->count);
    if (assemble(counter, lineup))
        return counter;

    int cause = errno;
    *culprit = counter->opened;
    pmc_counter_close(counter);
    errno = cause;
    return NULL;
}

void pmc_counter_close(struct pmc_counter *counter)
{
    if (!counter)
        return;
    pmc_sieve_free(counter->sieve);
    if (counter->witness >= 0)
        pmc_perf_close(counter->witness);
    /* The leader goes last, or its members would each be set counting on their own. */
    while (counter->opened)
        pmc_perf_close(counter->fds[--counter->opened]);
    free(counter);
}

/* The witness starts last, stops first and is read first, so it never makes a count look short. */
void pmc_counter_run(struct pmc_counter *counter, bool running)
{
    if (!running && counter->witness >= 0)
        pmc_perf_ioctl(counter->witness, PERF_EVENT_IOC_DISABLE, 0);
    if (running && counter->sieve)
        pmc_sieve_rewind(counter->sieve);

    pmc_perf_ioctl(counter->fds[0], running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);

    if (running && counter->sieve)
        pmc_sieve_prime(counter->sieve);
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
static void salvage(const struct pmc_counter *counter, size_t events, struct pmc_sample *sample)
{
    for (size_t i = 1; i < events; i++)
        if (pmc_perf_read(counter->fds[i], &sample->values[i], sizeof(uint64_t)) < 0)
            sample->values[i] = 0;
}

enum pmc_outcome pmc_counter_read(struct pmc_counter *counter, const struct pmc_lineup *lineup,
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
        salvage(counter, lineup->count, &now);
    if (counter->sieve)
        pmc_sieve_sift(counter->sieve, &now, delta);

    uint64_t running = pmc_advance(&counter->running, now.running);
    uint64_t enabled = lineup->timing == PMC_TIMING_KERNEL ? now.enabled : witnessed;
    delta->sample.running += running;
    delta->sample.enabled +=
        pmc_advance(&counter->enabled, PMC_MAX(enabled, counter->enabled + running));
    for (size_t i = 0; i < lineup->count; i++)
        delta->sample.values[i] += pmc_advance(&counter->values[i], now.values[i]);
    return broken && counter->place.kind != PMC_PLACE_THREAD ? PMC_READ_LAST : PMC_READ_DONE;
}
