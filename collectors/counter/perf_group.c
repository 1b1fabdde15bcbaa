#include "perf_group.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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

static const struct perf_event_attr running_clock = {
    .size = sizeof running_clock, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};

bool pmc_pmu_multiplexes(const struct pmc_pmu *pmu)
{
    return pmu->class != PMC_PMU_SOFTWARE && pmu->class != PMC_PMU_TRACEPOINT &&
           strcmp(pmu->name, "msr") != 0;
}

/* BPF scales a cgroup's counts by it. A group has it from the start, since any may be shared. */
bool pmc_perf_group_has_running_clock(const struct pmc_pmu *pmu, size_t boundaries,
                                      struct pmc_perf_target target)
{
    return target.kind == PMC_ON_CPU && pmc_pmu_multiplexes(pmu) && !pmu->per_package &&
           !boundaries;
}

/* For a thread on one CPU, the kernel's time enabled includes the time on every other CPU. */
static bool always_needs_enabled_clock(const struct pmc_pmu *pmu, struct pmc_perf_target target)
{
    return target.kind == PMC_ON_THREAD && target.cpu >= 0 && pmc_pmu_multiplexes(pmu);
}

/*
 * The member that we add, or NULL. When a CPU goes offline the kernel breaks up its groups, and a
 * read that is short of members is the only sure sign. So a lone event gets a dummy for company.
 */
static const struct perf_event_attr *last_member(const struct pmc_pmu *pmu, size_t events,
                                                 size_t boundaries, struct pmc_perf_target target)
{
    bool dies_with_cpu = target.kind != PMC_ON_THREAD && !pmu->per_package;

    if (pmc_perf_group_has_running_clock(pmu, boundaries, target))
        return &running_clock;
    return dies_with_cpu && events + boundaries == 1 ? &pmc_dummy_event : NULL;
}

size_t pmc_perf_group_descriptors(const struct pmc_pmu *pmu, size_t events, size_t boundaries,
                                  struct pmc_perf_target target)
{
    bool may_yield = target.kind != PMC_ON_THREAD && pmu->class == PMC_PMU_CORE;
    size_t count = events + boundaries;

    if (last_member(pmu, events, boundaries, target))
        count++;
    if (may_yield || always_needs_enabled_clock(pmu, target))
        count++;
    return count;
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

/* Returns how many it could open. */
static size_t open_events(int *fds, const struct perf_event_attr *const *attrs, size_t count,
                          struct pmc_perf_target target)
{
    for (size_t i = 0; i < count; i++) {
        fds[i] = open_event(*attrs[i], target, i ? fds[0] : -1);
        if (fds[i] < 0)
            return i;
    }
    return count;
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

    *culprit = open_events(fds, events, count, target);
    close_events(fds, *culprit);
    return *culprit == count;
}

static bool open_enabled_clock(struct pmc_perf_group *group)
{
    group->enabled_clock = open_event(pmc_dummy_event, group->target, -1);
    return group->enabled_clock >= 0;
}

static void close_enabled_clock(struct pmc_perf_group *group)
{
    if (group->enabled_clock >= 0)
        close_events(&group->enabled_clock, 1);
    group->enabled_clock = -1;
}

static bool add_member(struct pmc_perf_group *group, const struct perf_event_attr *attr)
{
    int fd = open_event(*attr, group->target, group->fds[0]);

    if (fd >= 0)
        group->fds[group->count++] = fd;
    return fd >= 0;
}

struct pmc_perf_group *pmc_perf_group_open(const struct pmc_pmu *pmu,
                                           const struct perf_event_attr *const *attrs,
                                           size_t events, size_t boundaries,
                                           struct pmc_perf_target target, size_t *culprit)
{
    const struct perf_event_attr *last = last_member(pmu, events, boundaries, target);
    size_t given = events + boundaries;
    struct pmc_perf_group *group = malloc(sizeof *group + (given + 1) * sizeof *group->fds);

    *culprit = events;
    if (!group)
        return NULL;
    *group = (struct pmc_perf_group){pmu, target, .enabled_clock = -1, .events = events};
    group->count = open_events(group->fds, attrs, given, target);
    if (group->count == given && (!last || add_member(group, last)) &&
        (!always_needs_enabled_clock(pmu, target) || open_enabled_clock(group)))
        return group;

    *culprit = PMC_MIN(group->count, events);
    pmc_perf_group_close(group);
    return NULL;
}

void pmc_perf_group_close(struct pmc_perf_group *group)
{
    close_enabled_clock(group);
    close_events(group->fds, group->count);
    free(group);
}

static size_t sample_size(size_t count)
{
    return offsetof(struct pmc_sample, values) + count * sizeof(uint64_t);
}

static bool read_sample(int fd, size_t members, struct pmc_sample *sample)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        ssize_t length = pmc_perf_read(fd, sample, sample_size(members));

        if (length >= 0)
            return (size_t)length >= sample_size(1) && (size_t)length == sample_size(sample->count);
        /* ECHILD: a child of the target is halfway through its fork or its exit. */
        if (errno != ECHILD)
            break;
        usleep(READ_PAUSE_MICROSECONDS);
    }
    return false;
}

/* The members of a broken group still hold their last counts, each by itself. */
static bool read_members(const struct pmc_perf_group *group, struct pmc_sample *sample)
{
    for (size_t i = 1; i < group->events; i++)
        if (pmc_perf_read(group->fds[i], &sample->values[i], sizeof(uint64_t)) < 0)
            return false;
    return true;
}

uint64_t pmc_perf_group_enabled(const struct pmc_perf_group *group, uint64_t enabled,
                                uint64_t running)
{
    return pmc_pmu_multiplexes(group->pmu) ? group->clock_offset + enabled : running;
}

unsigned pmc_perf_group_read(const struct pmc_perf_group *group, struct pmc_sample *sample)
{
    bool has_clock = group->enabled_clock >= 0;

    if (has_clock && !read_sample(group->enabled_clock, 1, sample))
        return PMC_READ_FAILED;
    uint64_t clock = has_clock ? sample->running : 0;
    if (!read_sample(group->fds[0], group->count, sample))
        return PMC_READ_FAILED;
    sample->enabled =
        pmc_perf_group_enabled(group, has_clock ? clock : sample->enabled, sample->running);
    if (sample->count == group->count)
        return 0;

    unsigned problems = read_members(group, sample) ? 0 : PMC_READ_FAILED;
    return group->target.kind == PMC_ON_THREAD ? problems : problems | PMC_HANDLE_DEAD;
}

/* A group that yields is disabled, so its own time enabled would stand still. */
static void set_enabled_clock(struct pmc_perf_group *group, bool wanted)
{
    bool present = group->enabled_clock >= 0;
    struct pmc_sample before, after;

    if (wanted == present || pmc_perf_group_read(group, &before))
        return;
    if (wanted) {
        if (open_enabled_clock(group))
            group->clock_offset = before.enabled;
        return;
    }
    close_enabled_clock(group);
    if (!pmc_perf_group_read(group, &after))
        group->clock_offset += before.enabled - after.enabled;
}

static void enable(int fd, bool on)
{
    if (fd >= 0)
        pmc_perf_ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The clock starts last, stops first and is read first, so it never makes a count look short. */
void pmc_perf_group_switch(struct pmc_perf_group *group, enum pmc_group_state state)
{
    if (state == PMC_GROUP_OFF)
        enable(group->enabled_clock, false);
    if (group->target.kind != PMC_ON_THREAD)
        set_enabled_clock(group, state >= PMC_GROUP_HAS_TURN);

    bool yields = state == PMC_GROUP_YIELDS && group->enabled_clock >= 0;
    enable(group->fds[0], state != PMC_GROUP_OFF && !yields);
    if (state != PMC_GROUP_OFF)
        enable(group->enabled_clock, true);
}
