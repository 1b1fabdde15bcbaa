/* The whole host as a group's target. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/group/core/run.h"
#include "cpu_times.h"
#include "types.h"

/* /proc/stat leaves out a CPU that is offline, so each one's last ticks are kept. */
struct host_state {
    struct cpu_ticks {
        uint64_t user, system;
    } * cpus;
    size_t count;
};

static bool open_host(struct pmc_group *group, struct pmc_error *error)
{
    if (!pmc_group_open_feeds(group, error))
        return false;

    struct pmc_target *target = pmc_target_new(group, NULL, error);
    if (!target)
        return false;
    pmc_group_begin_target(target, (struct pmc_presence){.since = pmc_now()});
    return pmc_group_follow_cpus(group, error);
}

/* What a CPU has gained since it was last seen. The first sight of one gains nothing. */
static void add_growth(struct cpu_ticks *last, struct cpu_ticks now, uint64_t used[2])
{
    if (last->user || last->system) {
        used[0] += pmc_ticks_to_nanoseconds(now.user - PMC_MIN(last->user, now.user));
        used[1] += pmc_ticks_to_nanoseconds(now.system - PMC_MIN(last->system, now.system));
    }
    *last = now;
}

static bool cpu_times(const struct pmc_group *group, const struct pmc_target *target PMC_UNUSED,
                      uint64_t used[2])
{
    const struct pmc_cpus *cpus = &group->spec->cpus;
    struct host_state *state = group->state;
    bool all = !pmc_cpus_count(cpus);
    uint64_t user, nice, system;
    char line[PATH_MAX];
    unsigned cpu;

    if (!state->cpus) {
        pmc_cpus_foreach(possible, &group->module->host->possible)
            state->count = possible + 1;
        state->cpus = calloc(state->count + 1, sizeof *state->cpus);
    }
    snprintf(line, sizeof line, "%s/stat", group->module->host->procfs);
    FILE *file = state->cpus ? fopen(line, "re") : NULL;
    if (!file)
        return false;
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        bool is_one_cpu = line[3] != ' ';

        if (is_one_cpu &&
            sscanf(line, "cpu%u %" SCNu64 " %" SCNu64 " %" SCNu64, &cpu, &user, &nice, &system) ==
                4 &&
            cpu < state->count && (all || pmc_cpus_has(cpus, (int)cpu)))
            add_growth(&state->cpus[cpu], (struct cpu_ticks){user + nice, system}, used);
    }
    fclose(file);
    return true;
}

static void destroy(struct pmc_group *group)
{
    const struct host_state *state = group->state;

    free(state->cpus);
}

const struct pmc_target_type pmc_host_target = {
    .state_size = sizeof(struct host_state),
    .open = open_host,
    .cpu_times = cpu_times,
    .destroy = destroy,
};
