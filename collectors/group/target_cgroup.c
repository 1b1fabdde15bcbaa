/* A cgroup as a group's target: it may be yet to come, and it may go. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmc/cgroup.h"
#include "private.h"

static bool is_same(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void let_go(struct pmc_group *group)
{
    if (group->place.kind == PMC_ON_CGROUP)
        close(group->place.target);
    group->place = (struct pmc_perf_target){0};
}

static void release(struct pmc_group *group)
{
    let_go(group);
    pmc_cgroup_watch_end(&group->cgroup);
}

/* Takes the descriptor, or -1 to wait. */
static bool settle_in(struct pmc_group *group, int fd, struct pmc_error *error)
{
    group->object->phase = fd < 0 ? PMC_PHASE_PENDING : PMC_PHASE_LIVE;
    if (fd >= 0)
        group->place = (struct pmc_perf_target){.kind = PMC_ON_CGROUP, .target = fd};
    return pmc_group_follow_cpus(group, error);
}

static void changed(void *data)
{
    struct pmc_group *group = data;
    struct pmc_object *object = group->object;
    struct pmc_error error;
    int fd = pmc_cgroup_watch_follow(&group->cgroup, &error);

    group->unsure = fd < 0 && error.kind != PMC_OFFLINE;
    if (group->unsure) {
        pmc_gaps_set(&object->gaps, "cgroup", &error);
        return;
    }
    pmc_gaps_clear(&object->gaps, "cgroup");

    if (object->phase == PMC_PHASE_LIVE) {
        bool same = fd >= 0 && is_same(fd, group->place.target);

        if (fd >= 0 && (same || !object->from_config))
            close(fd);
        if (same)
            return;
        if (!object->from_config) {
            pmc_group_finish(group);
            return;
        }
        pmc_group_wind_up(group);
        let_go(group);
    }
    pmc_host_refresh(group->module->host);
    settle_in(group, fd, &error);
}

static bool plan(struct pmc_group *group, size_t *copies PMC_UNUSED,
                 struct pmc_error *error PMC_UNUSED)
{
    group->object->needs.cgroup = group->spec->cgroup;
    group->object->needs.descriptors = 1;
    return true;
}

static bool open_cgroup(struct pmc_group *group, struct pmc_error *error)
{
    group->cgroup = (struct pmc_cgroup_watch){.hierarchy = &group->module->hierarchy,
                                              .path = group->spec->cgroup,
                                              .changed = changed,
                                              .data = group};

    int fd = pmc_cgroup_watch_follow(&group->cgroup, error);
    if (fd < 0 &&
        (error->kind != PMC_OFFLINE || !(group->spec->wait || group->object->from_config)))
        return pmc_fail_within(error, "cgroup");
    return settle_in(group, fd, error);
}

/* A change that could not be looked into, for want of descriptors, will not be told again. */
static void poll_cgroup(struct pmc_group *group)
{
    if (group->unsure)
        changed(group);
}

static bool covers(const struct pmc_group *group, pid_t pid)
{
    char *home = pmc_hierarchy_locate(group->module->host, pid);
    bool inside = home && pmc_cgroup_within(home, group->spec->cgroup);

    free(home);
    return inside && group->object->phase == PMC_PHASE_LIVE;
}

const struct pmc_target pmc_cgroup_target = {
    .plan = plan,
    .open = open_cgroup,
    .poll = poll_cgroup,
    .covers = covers,
    .release = release,
};
