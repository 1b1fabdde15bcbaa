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

/* Such a PMU is never shared, so the time enabled is the time running. */
static bool is_software(const struct pmc_set *set)
{
    return set->pmu->class == PMC_PMU_SOFTWARE || set->pmu->class == PMC_PMU_TRACEPOINT;
}

/* For a thread on one CPU, the kernel's time enabled includes the time on every other CPU. */
static bool always_needs_witness(const struct pmc_set *set, struct pmc_perf_target target)
{
    return target.kind == PMC_ON_THREAD && target.cpu >= 0 && !is_software(set);
}

/*
 * When a CPU goes offline the kernel breaks up its groups, and a read that is short of members is
 * the only sure sign. So a lone event gets a dummy for company.
 */
static size_t member_count(const struct pmc_set *set, struct pmc_perf_target target, size_t extras)
{
    bool dies_with_cpu = target.kind != PMC_ON_THREAD && !set->pmu->per_package;

    return PMC_MAX(set->count + extras, dies_with_cpu ? 2 : 1);
}

size_t pmc_perf_group_descriptors(const struct pmc_set *set, struct pmc_perf_target target,
                                  size_t extras)
{
    bool may_yield = target.kind != PMC_ON_THREAD && set->pmu->class == PMC_PMU_CORE;

    return member_count(set, target, extras) + (may_yield || always_needs_witness(set, target));
}

static int open_event(struct perf_event_attr attr, struct pmc_perf_target target, int leader)
{
    bool thread = target.kind == PMC_ON_THREAD;

    attr.inherit = thread;
    if (leader < 0 || attr.sample_type & PERF_SAMPLE_READ)
        attr.read_format = GROUP_FORMAT;
    if (leader < 0) {
        attr.disabled = 1;
        /* No exec starts a CPU's event, but only with this does arm64 see if the leader fits. */
        attr.enable_on_exec = !thread || target.at_exec;
    }
    return pmc_perf_open(&attr, target.kind == PMC_ON_CPU ? -1 : target.id, target.cpu, leader,
                         target.kind == PMC_ON_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
}

/* The leader goes last, or its members would each be set counting on their own. */
static void close_events(const int *fds, size_t count)
{
    int cause = errno;

    while (count)
        pmc_perf_close(fds[--count]);
    errno = cause;
}

bool pmc_perf_events_fit(const struct perf_event_attr *const *events, size_t count,
                         struct pmc_perf_target target, size_t *culprit)
{
    int fds[PMC_MAX_EVENTS + 1];
    size_t opened = 0;

    while (opened < count &&
           (fds[opened] = open_event(*events[opened], target, opened ? fds[0] : -1)) >= 0)
        opened++;
    close_events(fds, opened);
    *culprit = opened;
    return opened == count;
}

struct pmc_perf_group *pmc_perf_group_open(const struct pmc_set *set, struct pmc_perf_target target,
                                           const struct perf_event_attr *extras, size_t count,
                                           size_t *culprit)
{
    size_t members = member_count(set, target, count);
    struct pmc_perf_group *group =
        calloc(1, sizeof *group + set->count * sizeof(uint64_t) + members * sizeof(int));

    *culprit = set->count;
    if (!group)
        return NULL;
    *group = (struct pmc_perf_group){
        .set = set, .target = target, .fds = (int *)(group->values + set->count), .witness = -1};

    for (size_t i = 0; i < members; i = ++group->opened) {
        const struct perf_event_attr *attr = i < set->count ? set->events[i].attr
                                             : count        ? &extras[i - set->count]
                                                            : &pmc_dummy_event;
        if ((group->fds[i] = open_event(*attr, target, i ? group->fds[0] : -1)) < 0)
            break;
    }
    if (group->opened == members &&
        (!always_needs_witness(set, target) ||
         (group->witness = open_event(pmc_dummy_event, target, -1)) >= 0))
        return group;

    *culprit = group->opened;
    pmc_perf_group_close(group);
    return NULL;
}

void pmc_perf_group_close(struct pmc_perf_group *group)
{
    close_events(&group->witness, group->witness >= 0);
    close_events(group->fds, group->opened);
    free(group);
}

static size_t sample_size(size_t count)
{
    return offsetof(struct pmc_sample, values) + count * sizeof(uint64_t);
}

static bool read_sample(int fd, size_t members, struct pmc_sample *sample)
{
    ssize_t length;

    /* ECHILD: a child of the target is halfway through its fork or its exit. */
    for (int attempt = 1; (length = pmc_perf_read(fd, sample, sample_size(members))) < 0;
         attempt++) {
        if (errno != ECHILD || attempt == READ_ATTEMPTS)
            return false;
        usleep(READ_PAUSE_MICROSECONDS);
    }
    if ((size_t)length >= sample_size(1) && (size_t)length == sample_size(sample->count))
        return true;
    errno = EIO;
    return false;
}

/* The members of a broken group still hold their last counts, each by itself. */
static void salvage(const struct pmc_perf_group *group, struct pmc_sample *sample)
{
    for (size_t i = 1; i < group->set->count; i++)
        if (pmc_perf_read(group->fds[i], &sample->values[i], sizeof(uint64_t)) < 0)
            sample->values[i] = group->values[i];
}

unsigned pmc_perf_group_read(const struct pmc_perf_group *group, struct pmc_sample *sample)
{
    uint64_t witnessed = 0;

    if (group->witness >= 0) {
        if (!read_sample(group->witness, 1, sample))
            return PMC_READ_FAILED;
        witnessed = sample->running;
    }
    if (!read_sample(group->fds[0], group->opened, sample))
        return PMC_READ_FAILED;

    if (is_software(group->set))
        sample->enabled = sample->running;
    else
        sample->enabled = group->offset + (group->witness >= 0 ? witnessed : sample->enabled);
    if (sample->count == group->opened)
        return 0;
    salvage(group, sample);
    return group->target.kind == PMC_ON_THREAD ? 0 : PMC_READ_CLOSED;
}

void pmc_perf_group_advance(struct pmc_perf_group *group, const struct pmc_sample *sample,
                            struct pmc_delta *delta)
{
    uint64_t running = pmc_advance(&group->running, sample->running);

    delta->running += running;
    delta->enabled +=
        pmc_advance(&group->enabled, PMC_MAX(sample->enabled, group->enabled + running));
    for (size_t i = 0; i < group->set->count; i++)
        delta->values[i] += group->set->events[i].snapshot
                                ? sample->values[i]
                                : pmc_advance_count(&group->values[i], sample->values[i],
                                                    group->set->events[i].width);
}

/* A set that yields is disabled, so its own time enabled would stand still. */
static void set_witness(struct pmc_perf_group *group, bool wanted)
{
    struct pmc_sample before, after;

    if (wanted == (group->witness >= 0) || pmc_perf_group_read(group, &before))
        return;
    close_events(&group->witness, !wanted);
    group->witness = wanted ? open_event(pmc_dummy_event, group->target, -1) : -1;
    if (group->witness >= 0)
        group->offset = before.enabled;
    else if (!pmc_perf_group_read(group, &after))
        group->offset += before.enabled - after.enabled;
}

static void enable(int fd, bool on)
{
    if (fd >= 0)
        pmc_perf_ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The witness starts last, stops first and is read first, so it never makes a count look short. */
void pmc_perf_group_run(struct pmc_perf_group *group, enum pmc_set_state state)
{
    if (state == PMC_SET_OFF)
        enable(group->witness, false);
    if (group->target.kind != PMC_ON_THREAD)
        set_witness(group, state >= PMC_SET_HAS_TURN);
    enable(group->fds[0], state != PMC_SET_OFF && (state != PMC_SET_YIELDS || group->witness < 0));
    if (state != PMC_SET_OFF)
        enable(group->witness, true);
}
