/* A cgroup as a group's target: it may be yet to come, and it may go. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "collectors/group/core/hotplug.h"
#include "collectors/group/core/target.h"
#include "collectors/group/core/update.h"
#include "cpu_times.h"
#include "pmc/cgroup.h"
#include "types.h"

struct cgroup_state {
    struct pmc_cgroup_watch watch;
    struct pmc_target *target;
    bool unsure; /* the last look at the cgroup failed */
};

static bool is_same(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void close_directory(struct pmc_target *target)
{
    if (target && target->where.kind == PMC_ON_CGROUP) {
        close(target->where.id);
        target->where = (struct pmc_perf_target){0};
    }
}

static void release(struct pmc_group *group)
{
    struct cgroup_state *state = group->state;

    close_directory(state->target);
    pmc_cgroup_watch_end(&state->watch);
}

/* Takes the cgroup's descriptor, or -1 to wait for it. */
static bool enter(struct pmc_group *group, int fd, struct pmc_error *error)
{
    struct pmc_target *target = ((struct cgroup_state *)group->state)->target;
    struct pmc_error absent;

    group->object->phase = fd < 0 ? PMC_PHASE_PENDING : PMC_PHASE_LIVE;
    target->attached = fd >= 0;
    if (fd >= 0) {
        target->where = (struct pmc_perf_target){.kind = PMC_ON_CGROUP, .id = fd};
        target->fault = PMC_NO_ERROR;
        pmc_gaps_clear(&group->object->gaps, "cgroup");
    } else {
        pmc_error_set(&absent, PMC_OFFLINE, "counting begins when it is made; check the path",
                      "waiting for the cgroup %s, which does not exist", group->spec->cgroup);
        pmc_gaps_set(&group->object->gaps, "cgroup", &absent);
    }
    pmc_group_switch(group);
    return pmc_group_follow_cpus(group, error);
}

static void changed(void *data)
{
    struct pmc_group *group = data;
    struct cgroup_state *state = group->state;
    struct pmc_object *object = group->object;
    struct pmc_error error;
    int fd = pmc_cgroup_watch_follow(&state->watch, &error);

    state->unsure = fd < 0 && error.kind != PMC_OFFLINE;
    if (state->unsure) {
        pmc_gaps_set(&object->gaps, "cgroup", &error);
        return;
    }

    if (object->phase == PMC_PHASE_LIVE) {
        bool same = fd >= 0 && is_same(fd, state->target->where.id);

        pmc_gaps_clear(&object->gaps, "cgroup");
        if (fd >= 0 && (same || !object->from_config))
            close(fd);
        if (same)
            return;
        if (!object->from_config) {
            pmc_group_finish(group);
            return;
        }
        pmc_group_close(group, state->target);
        close_directory(state->target);
    }
    pmc_host_refresh(group->module->host);
    enter(group, fd, &error);
}

static bool plan(struct pmc_group *group, struct pmc_error *error PMC_UNUSED)
{
    group->object->needs.cgroup = group->spec->cgroup;
    group->object->needs.descriptors = 1;
    return true;
}

static bool open_cgroup(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct cgroup_state *state = group->state;

    state->watch = (struct pmc_cgroup_watch){.watcher = &group->module->watcher,
                                             .path = spec->cgroup,
                                             .changed = changed,
                                             .data = group};
    if (!(state->target = pmc_target_new(group, spec->cgroup, error)))
        return false;
    /* With `wait`, the user knows that the cgroup is yet to come, and so its zero is true. */
    state->target->fault = spec->wait ? PMC_NO_ERROR : PMC_OFFLINE;

    int fd = pmc_cgroup_watch_follow(&state->watch, error);
    if (fd < 0 && (error->kind != PMC_OFFLINE || !(spec->wait || group->object->from_config)))
        return pmc_fail_within(error, "cgroup");
    return enter(group, fd, error);
}

/* A change that could not be looked into, for want of descriptors, will not be told again. */
static void poll_cgroup(struct pmc_group *group)
{
    if (((struct cgroup_state *)group->state)->unsure)
        changed(group);
}

static bool covers(const struct pmc_group *group, pid_t pid)
{
    char *home = pmc_hierarchy_locate(group->module->host, pid);
    bool inside = home && pmc_cgroup_within(home, group->spec->cgroup);

    free(home);
    return inside && group->object->phase == PMC_PHASE_LIVE;
}

static void describe(const struct pmc_group *group, json_t *document)
{
    if (group->object->phase == PMC_PHASE_PENDING)
        json_object_set_new(document, "waiting_for", json_string("cgroup"));
}

const struct pmc_target_type pmc_cgroup_target = {
    .field = "cgroup",
    .state_size = sizeof(struct cgroup_state),
    .plan = plan,
    .open = open_cgroup,
    .poll = poll_cgroup,
    .covers = covers,
    .cpu_times = pmc_cgroup_cpu_times,
    .describe = describe,
    .release = release,
};
