/*
 * Many cgroups as a group's targets. With BPF, each set is open once on each CPU whatever their
 * number. Without it, each cgroup has perf_event's own counters, as a lone cgroup does.
 */
#include "collectors/group/core/listener.h"
#include "collectors/group/core/run.h"
#include "collectors/group/feed/types.h"
#include "collectors/group/plan/sets.h"
#include "cpu_times.h"
#include "match_gaps.h"
#include "matches.h"
#include "pmc/log.h"
#include "pmc/token_bucket.h"
#include "saved_matches.h"
#include "types.h"

/* Nothing tells a group when another object gives room back. */
#define ROOM_RETRY (5 * PMC_SECOND)

/* A tenant can open and close gaps at will, and each time is a line in the log. */
static const struct pmc_token_rate gap_updates = {.per_second = 1, .burst = 16};

#define PERF_MISSES                                                                                \
    "what a new cgroup does before its counters are open, typically for a millisecond, and so "    \
    "one that lives no longer than that"

/* What a set takes of a job's quota, since every context switch on the host then reads it. */
enum { EVENTS_PER_SET = 8 };

/* The gap for cgroups that are left out, and the unattributed time or the fallback. */
enum { OWN_SERIES = 2 };

static const struct pmc_family fallback_family = {
    "pmc_group_bpf_fallback", PMC_GAUGE,
    "1 for a group with cgroups that cannot use BPF, and so misses the start of each."};

struct cgroups_state {
    struct pmc_matches matches;
    struct pmc_timer timer;
    struct pmc_token_bucket gap_updates; /* that no reader has asked for */
    struct pmc_labels *fallback;         /* NULL with BPF */
    bool announced;
};

static struct pmc_matches *matches_of(const struct pmc_group *group)
{
    return &((struct cgroups_state *)group->state)->matches;
}

/* Returns when it is next needed. */
static int64_t expire(struct pmc_group *group)
{
    struct pmc_listings *listings = &matches_of(group)->listings;
    int64_t listing = pmc_listings_expire(listings), loss = pmc_losses_expire(&listings->losses);
    int64_t name = pmc_namings_review(&listings->unnamed, &group->module->pod_names);

    return PMC_MIN(PMC_MIN(listing, loss), name);
}

static void tidy(struct pmc_group *group, bool retry_all)
{
    struct cgroups_state *state = group->state;
    struct pmc_matches *matches = &state->matches;

    pmc_listings_expire(&matches->listings);
    if (retry_all || matches->listings.freed_room)
        pmc_matches_admit(matches);
    if (retry_all || pmc_tokens_take_one(&state->gap_updates, gap_updates, pmc_now()))
        pmc_matches_set_gaps(matches);

    int64_t due = expire(group);
    if (matches->changed)
        due = PMC_MIN(due, pmc_now() + PMC_SECOND);
    if (!LIST_EMPTY(&matches->short_of_room))
        due = PMC_MIN(due, pmc_now() + ROOM_RETRY);
    if (state->timer.due && !retry_all)
        due = PMC_MIN(due, state->timer.due);
    pmc_loop_schedule(group->module->host->loop, &state->timer, due < INT64_MAX ? due : 0);
}

static void announce_fallback(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;

    if (!state->fallback || state->announced || group->object->gaps.quiet)
        return;
    state->announced = true;
    pmc_log_error(PMC_WARN, &group->module->follower.why_not_bpf,
                  "counting cgroups without BPF, which misses the start of each", "group",
                  group->object->name);
}

static void review(struct pmc_group *group)
{
    pmc_cgroup_follower_catch_up(&group->module->follower);
    tidy(group, true);
    announce_fallback(group);
}

static void timer_fired(void *group)
{
    review(group);
}

static void rename_cgroups(struct pmc_group *group)
{
    struct pmc_matches *matches = matches_of(group);

    matches->changed = true;
    if (matches->admitting)
        tidy(group, false);
}

static void poll_cgroups(struct pmc_group *group)
{
    struct pmc_matches *matches = matches_of(group);

    expire(group);
    if (matches->admitting && matches->changed)
        pmc_matches_set_gaps(matches);
}

static void node_changed(void *group, struct pmc_cgroup_node *node, enum pmc_cgroup_change change)
{
    pmc_matches_follow(matches_of(group), node, change);
}

static void nodes_missed(void *group, uint64_t tenant, enum pmc_loss_cause cause, const char *path)
{
    pmc_matches_missed(matches_of(group), tenant, cause, path);
}

static void caught_up(void *group)
{
    struct pmc_matches *matches = matches_of(group);
    const struct pmc_cgroup_tree *tree = matches->tree;

    /* A scan begins by forgetting the trouble, and may have yet to find it again. */
    if (TAILQ_EMPTY(&tree->unscanned) && tree->trouble.kind != matches->trouble)
        matches->changed = true;
    if (matches->admitting && (matches->changed || matches->listings.freed_room))
        tidy(group, false);
}

static bool plan(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_group_spec *spec = group->spec;
    struct pmc_needs *needs = &group->object->needs;

    if (spec->aggregate == PMC_BY_CPU)
        return pmc_fail_field(error, "aggregate", "cgroups cannot have series for each CPU",
                              "use host or socket, or count one cgroup with cgroup");
    if (pmc_group_spec_filters(spec))
        return pmc_fail_field(error, spec->interrupts != PMC_INCLUDE ? "interrupts" : "idle",
                              "the counts of cgroups cannot be filtered", "count one with cgroup");
    if (spec->self_control)
        return pmc_fail_field(error, "self_control", "many cgroups cannot control one group",
                              "count one with cgroup");
    group->plan.wants_bpf = true;
    needs->why = "a group with cgroups";
    needs->discovers = true;
    pmc_feeds_foreach(feed, group)
        needs->events += feed->pmu ? EVENTS_PER_SET : 0;
    needs->descriptors = PMC_BPF_DESCRIPTORS;
    needs->series = json_array_size(spec->cgroups) + OWN_SERIES;
    return true;
}

static bool choose_feeds(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_error *why_not_bpf = &group->module->follower.why_not_bpf;
    struct cgroups_state *state = group->state;

    if (pmc_group_attribution(group)) {
        pmc_feeds_foreach(feed, group)
            if (feed->pmu)
                feed->type = &pmc_attributed_feed;
        return true;
    }
    state->fallback = pmc_labels_new("reason", pmc_error_reason(why_not_bpf));
    if (!state->fallback)
        return pmc_fail_memory(error);
    return !group->plan.has_waits || pmc_group_do_without_waits(group, why_not_bpf, error);
}

static bool open_cgroups(struct pmc_group *group, struct pmc_error *error)
{
    struct cgroups_state *state = group->state;

    if (!pmc_group_listen(group, error))
        return pmc_fail_within(error, "cgroups");
    if (!choose_feeds(group, error) || !pmc_group_open_feeds(group, error) ||
        !pmc_group_follow_cpus(group, error))
        return false;

    pmc_matches_start(&state->matches, group);
    group->listener->tree.changed = node_changed;
    group->listener->tree.missed = nodes_missed;
    group->listener->tree.caught_up = caught_up;
    /* One that stays stopped gets no `run` to admit its matches. */
    state->timer = (struct pmc_timer){.fire = timer_fired, .data = group};
    pmc_loop_schedule(group->module->host->loop, &state->timer, pmc_now());
    return true;
}

static void describe(const struct pmc_group *group, json_t *document)
{
    const struct cgroups_state *state = group->state;

    json_object_set_new(document, "backend", json_string(state->fallback ? "perf" : "bpf"));
    if (!state->fallback)
        return;
    json_t *fallback = pmc_error_json(&group->module->follower.why_not_bpf);
    json_object_set_new(fallback, "misses", json_string(PERF_MISSES));
    json_object_set_new(document, "fallback", fallback);
}

static void collect(const struct pmc_group *group, struct pmc_scrape *scrape)
{
    const struct cgroups_state *state = group->state;

    if (state->fallback)
        scrape->count(scrape, &fallback_family, group->plan.labels, state->fallback, 1);
}

static void save(const struct pmc_group *group, const struct pmc_target *target, json_t *saved)
{
    pmc_matches_save(matches_of(group), target, saved);
}

static struct pmc_target *restore_target(struct pmc_group *group, json_t *saved)
{
    return pmc_matches_restore_target(matches_of(group), saved);
}

static void restore(struct pmc_group *group, json_t *saved)
{
    pmc_matches_restore(matches_of(group), saved);
}

static bool cpu_times(const struct pmc_group *group, const struct pmc_target *target,
                      uint64_t used[2])
{
    return pmc_read_cpu_stat(matches_of(group)->tree->mount, target->cgroup, used);
}

static void release(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;

    pmc_loop_schedule(group->module->host->loop, &state->timer, 0);
    if (!group->listener)
        return;
    group->listener->tree.changed = NULL;
    group->listener->tree.missed = NULL;
    group->listener->tree.caught_up = NULL;
    pmc_matches_stop(&state->matches);
}

static void destroy(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;

    pmc_listings_clear(&state->matches.listings);
    pmc_labels_free(state->fallback);
}

const struct pmc_target_type pmc_cgroups_target = {
    .field = "cgroups",
    .state_size = sizeof(struct cgroups_state),
    .has_many = true,
    .is_cgroup = true,
    .plan = plan,
    .open = open_cgroups,
    .poll = poll_cgroups,
    .review = review,
    .rename = rename_cgroups,
    .cpu_times = cpu_times,
    .describe = describe,
    .collect = collect,
    .save = save,
    .restore_target = restore_target,
    .restore = restore,
    .release = release,
    .destroy = destroy,
};

bool pmc_cgroups_use_bpf(const struct pmc_group *group, struct pmc_error *why_not)
{
    const struct pmc_error *cause = &group->module->follower.why_not_bpf;

    if (pmc_group_attribution(group))
        return true;
    *why_not = *cause;
    pmc_error_hint(why_not,
                   "%.150s. Until then cgroups get counters of their own, which miss " PERF_MISSES,
                   cause->hint);
    return false;
}
