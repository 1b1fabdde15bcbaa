/* A cgroup as a group's target: it may be yet to come, and it may go. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "collectors/group/core/listener.h"
#include "collectors/group/core/run.h"
#include "collectors/group/feed/types.h"
#include "collectors/group/plan/probe.h"
#include "collectors/group/plan/sets.h"
#include "cpu_times.h"
#include "pmc/cgroup.h"
#include "types.h"

#define RETRY_DELAY PMC_SECOND

struct cgroup_state {
    struct pmc_cgroup_subscription subscription; /* for what comes from BPF */
    struct pmc_cgroup_watch watch;
    struct pmc_target *target;
    int directory; /* while the target exists */
    bool unsure;   /* the last look at the cgroup failed */
};

static bool is_same(int first, int second)
{
    struct stat one, other;

    return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static void take(struct pmc_cgroup_subscription *subscription,
                 const struct pmc_cgroup_counts *counts)
{
    const struct cgroup_state *state = (struct cgroup_state *)subscription;

    pmc_target_take(state->target, counts);
}

static void unsubscribe(struct pmc_group *group)
{
    struct cgroup_state *state = group->state;

    if (group->listener)
        pmc_cgroup_unsubscribe(group->module->follower.tree, &state->subscription);
}

/* Without a row in BPF those counts are not known, and that must not read as none. */
static void subscribe(struct pmc_group *group)
{
    struct pmc_cgroup_follower *follower = &group->module->follower;
    struct cgroup_state *state = group->state;
    struct pmc_error cause;

    pmc_cgroup_follower_catch_up(follower);
    struct pmc_cgroup_node *node = pmc_cgroup_tree_at(follower->tree, group->spec->cgroup);
    pmc_error_set(&cause, PMC_LIMIT, "count a cgroup above it",
                  "the cgroup lies too deep, or its owner has made too many");
    if (node) {
        state->subscription =
            (struct pmc_cgroup_subscription){&group->listener->tree, .take = take};
        pmc_cgroup_subscribe(&state->subscription, node);
        pmc_cgroup_follower_drain_soon(follower);
    }

    bool counts = node && pmc_cgroup_count(follower->tree, &state->subscription, &cause);
    const char *item = group->plan.has_waits ? "waits" : "counts";

    if (group->plan.has_waits)
        pmc_table_of(pmc_group_waits_feed(group), state->target)->rows->fault =
            counts ? PMC_NO_ERROR : cause.kind;
    else if (!counts)
        state->target->fault = cause.kind;
    if (counts)
        pmc_gaps_clear(&group->object->gaps, item);
    else
        pmc_gaps_set(&group->object->gaps, item, &cause);
}

static void close_directory(struct cgroup_state *state)
{
    if (state->target && state->directory >= 0)
        close(state->directory);
    state->directory = -1;
}

static void release(struct pmc_group *group)
{
    struct cgroup_state *state = group->state;

    unsubscribe(group);
    close_directory(state);
    pmc_cgroup_watch_end(&state->watch);
}

static void begin_waiting(struct pmc_group *group)
{
    struct pmc_error absent;

    group->object->phase = PMC_PHASE_PENDING;
    pmc_error_set(&absent, PMC_OFFLINE, "counting begins when it is made; check the path",
                  "waiting for the cgroup %s, which does not exist", group->spec->cgroup);
    pmc_gaps_set(&group->object->gaps, "cgroup", &absent);
}

/* The kernel tells of a new cgroup only once its first process can have started. */
static void check_start(struct pmc_group *group)
{
    struct cgroup_state *state = group->state;
    struct pmc_error cause;

    if (!group->run.running || !group->plan.counters_each ||
        !pmc_hierarchy_has_run(state->directory))
        return;
    pmc_error_set(&cause, PMC_LOST,
                  "arm the group between making the cgroup and starting its work, or use cgroups",
                  "the cgroup %s ran before its counters were open, so the counts may be too low",
                  group->spec->cgroup);
    pmc_gaps_set_lasting(&group->object->gaps, "start", &cause);
    state->target->fault = PMC_LOST;
}

/* Takes the cgroup's descriptor. */
static void enter(struct pmc_group *group, int directory, bool is_new)
{
    struct cgroup_state *state = group->state;
    struct pmc_presence presence = {pmc_now(), is_new, {PMC_ON_CGROUP, .id = directory}};

    group->object->phase = PMC_PHASE_LIVE;
    state->directory = directory;
    state->target->fault = PMC_NO_ERROR;
    pmc_gaps_clear(&group->object->gaps, "cgroup");
    pmc_group_begin_target(state->target, presence);
    if (is_new)
        check_start(group);
    if (group->listener)
        subscribe(group);
}

/* A configured group outlasts its cgroup, and any other ends with it. */
static void leave(struct pmc_group *group)
{
    struct cgroup_state *state = group->state;

    if (group->listener)
        pmc_group_read(group);
    if (!group->object->from_config) {
        pmc_group_finish(group, true);
        return;
    }
    pmc_group_end_target(state->target, true);
    unsubscribe(group);
    close_directory(state);
    begin_waiting(group);
}

static void changed(void *data)
{
    struct pmc_group *group = data;
    struct cgroup_state *state = group->state;
    struct pmc_error error;
    int directory = pmc_cgroup_watch_follow(&state->watch, &error);

    state->unsure = directory < 0 && error.kind != PMC_OFFLINE;
    if (state->unsure) {
        pmc_gaps_set(&group->object->gaps, "cgroup", &error);
        pmc_group_repair_in(group, RETRY_DELAY); /* this change will not be told again */
        return;
    }

    if (group->object->phase == PMC_PHASE_LIVE) {
        pmc_gaps_clear(&group->object->gaps, "cgroup");
        if (directory < 0 || !is_same(directory, state->directory))
            leave(group);
    } else if (directory < 0) {
        begin_waiting(group);
    }
    if (directory >= 0 && group->object->phase == PMC_PHASE_PENDING)
        enter(group, directory, true);
    else if (directory >= 0)
        close(directory);
}

/*
 * Intel has one fixed counter for instructions, and the host's set holds it. A set of the cgroup's
 * own would take a general-purpose counter from its tasks' profilers, so it shares the host's.
 */
static bool shares_ipc(const struct pmc_group *group)
{
    const struct pmc_group_plan *plan = &group->plan;

    return plan->feed_count && pmc_feed_prefers_ipc_registers(plan->feeds) && !plan->has_waits &&
           group->spec->aggregate != PMC_BY_CPU && !group->spec->period &&
           pmc_ipc_takes_one_counter(group->module->counters);
}

static bool plan(struct pmc_group *group, struct pmc_error *error PMC_UNUSED)
{
    struct pmc_needs *needs = &group->object->needs;

    needs->cgroup = group->spec->cgroup;
    needs->descriptors = 1;
    group->plan.wants_bpf = group->plan.has_waits || shares_ipc(group);
    if (group->plan.wants_bpf)
        needs->series = 1; /* the unattributed time */
    return true;
}

static bool listen_for_waits(struct pmc_group *group, struct pmc_error *error)
{
    if (!pmc_group_listen(group, error))
        return pmc_fail_within(error, "cgroup");
    if (pmc_group_attribution(group))
        return true;
    pmc_group_stop_listening(group);
    return pmc_group_do_without_waits(group, &group->module->follower.why_not_bpf, error);
}

/* Without BPF, the cgroup keeps counters of its own. */
static void try_to_share_ipc(struct pmc_group *group)
{
    struct pmc_error unused;

    if (!pmc_group_listen(group, &unused))
        return;
    if (!pmc_group_attribution(group)) {
        pmc_group_stop_listening(group);
        return;
    }
    pmc_feeds_foreach(feed, group)
        if (pmc_feed_prefers_ipc_registers(feed))
            feed->type = &pmc_attributed_feed;
}

static bool may_wait(const struct pmc_group *group, struct pmc_error *error)
{
    if (error->kind != PMC_OFFLINE)
        return false;
    if (strchr(group->spec->cgroup, '*') && !group->object->from_config)
        return pmc_fail(error, PMC_INVALID,
                        "give it as cgroups, which counts each cgroup that matches",
                        "this is a pattern, and cgroup takes one path");
    return group->spec->wait || group->object->from_config;
}

static bool open_cgroup(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct cgroup_state *state = group->state;

    state->directory = -1;
    state->watch = (struct pmc_cgroup_watch){.watcher = &group->module->watcher,
                                             .path = spec->cgroup,
                                             .changed = changed,
                                             .data = group};
    if (shares_ipc(group))
        try_to_share_ipc(group);
    if (group->plan.has_waits && !listen_for_waits(group, error))
        return false;
    /* A shared set has its CPUs before the target is added, and the target's own set afterwards. */
    if (!pmc_group_open_feeds(group, error) || !pmc_group_follow_cpus(group, error) ||
        !(state->target = pmc_target_new(group, spec->cgroup, error)))
        return false;
    /* With `wait`, the user knows that the cgroup is yet to come, and so its zero is true. */
    state->target->fault = spec->wait ? PMC_NO_ERROR : PMC_OFFLINE;

    int directory = pmc_cgroup_watch_follow(&state->watch, error);
    if (directory >= 0)
        enter(group, directory, false);
    else if (may_wait(group, error))
        begin_waiting(group);
    else
        return pmc_fail_within(error, "cgroup");
    return pmc_group_follow_cpus(group, error);
}

static void review(struct pmc_group *group)
{
    const struct cgroup_state *state = group->state;

    if (state->unsure)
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
    .is_cgroup = true,
    .plan = plan,
    .open = open_cgroup,
    .review = review,
    .covers = covers,
    .cpu_times = pmc_cgroup_cpu_times,
    .describe = describe,
    .release = release,
};
