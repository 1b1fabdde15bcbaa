/*
 * Many cgroups as a group's targets. With BPF, each set is open once on each CPU whatever their
 * number. Without it, each cgroup has perf_event's own counters, as a lone cgroup does.
 */
#include <unistd.h>

#include "collectors/group/core/hotplug.h"
#include "collectors/group/core/target.h"
#include "collectors/group/core/update.h"
#include "cpu_times.h"
#include "matches.h"
#include "types.h"

/* How soon the kernel's rows of a removed cgroup are read and deleted, if no scrape comes. */
#define CLEAN_UP_DELAY (250 * PMC_MILLISECOND)

#define PERF_MISSES                                                                                \
    "what a new cgroup does before its counters are open, typically for a millisecond, and so "    \
    "one that lives no longer than that"

/* What a set's BPF program takes of a job's quota, since other requests wait while it loads. */
enum { EVENTS_PER_PROGRAM = 8 };

struct cgroups_state {
    struct pmc_cgroup_tree tree;
    struct pmc_matches matches;
    struct pmc_timer clean_up;
    int64_t heard; /* when the news was last read */
    struct pmc_error why_not_bpf;
};

/* One set's rows on their way from the kernel to the matches. */
struct gathering {
    struct cgroups_state *state;
    size_t set;
    int64_t round;
    int64_t flushed; /* a cgroup that was removed by then has nothing more to come */
};

static void node_changed(void *data, struct pmc_cgroup_node *node)
{
    struct pmc_group *group = data;
    struct cgroups_state *state = group->state;

    pmc_matches_follow(&state->matches, node);
    if (node->removed && state->tree.feed && !state->clean_up.due)
        pmc_loop_schedule(group->module->host->loop, &state->clean_up, pmc_now() + CLEAN_UP_DELAY);
}

static void read_news(const struct pmc_group *group)
{
    struct cgroups_state *state = group->state;
    struct pmc_error cause;

    if (!pmc_cgroup_tree_read(&state->tree)) {
        pmc_error_set(&cause, PMC_LOST, "give the daemon more CPU time; a reset clears this",
                      "cgroups came and went faster than the daemon heard of them");
        pmc_gaps_set(&group->object->gaps, "records", &cause);
    }
    if (state->tree.trouble.kind)
        pmc_gaps_set(&group->object->gaps, "hierarchy", &state->tree.trouble);
    state->tree.trouble.kind = PMC_NO_ERROR;
}

static void poll_cgroups(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;
    struct pmc_error shown_as_gap;

    read_news(group);
    state->heard = pmc_now();
    pmc_matches_review(&state->matches);
    if (group->stale && !state->tree.feed)
        pmc_group_follow_cpus(group, &shown_as_gap);
}

static void news_ready(void *data)
{
    poll_cgroups(data);
}

static void clean_up(void *data)
{
    struct pmc_group *group = data;

    poll_cgroups(group);
    group->settled = false;
    pmc_group_update(group);
}

/* A row is one cgroup's own, so it goes to each match at or above it. */
static bool take(void *data, uint64_t id, uint64_t scope, const void **cached,
                 const struct pmc_delta *delta)
{
    const struct gathering *gathering = data;
    struct pmc_cgroup_tree *tree = &gathering->state->tree;
    const struct pmc_cgroup_node *node = *cached ? *cached : pmc_cgroup_tree_find(tree, id);

    if (!node) {
        read_news(tree->data);
        node = pmc_cgroup_tree_find(tree, id);
    }
    *cached = node;
    for (const struct pmc_cgroup_node *above = node; above; above = above->parent) {
        const struct pmc_match *match = above->data;
        struct pmc_totals *row =
            match && match->target
                ? pmc_counter_row(&match->target->counters[gathering->set], -1, scope)
                : NULL;

        if (row) {
            pmc_totals_add(row, delta, gathering->round);
            match->target->fault = PMC_NO_ERROR;
        }
    }
    return node && (!node->removed || node->removed > gathering->flushed);
}

static bool has_run(const struct pmc_group *group, struct pmc_target *target)
{
    pmc_counters_foreach(counter, target, group)
        pmc_rows_foreach(row, counter)
            if (row->enabled.now)
                return true;
    return false;
}

/* Nothing tells which cgroups found no row, so none that seems never to have run has a value. */
static void report_full_map(const struct pmc_group *group)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LIMIT, "remove cgroups that are not in use; a reset clears this",
                  "more than %d cgroups have run, so newer ones are left out or too low",
                  PMC_BPF_ROWS);
    pmc_gaps_set(&group->object->gaps, "records", &cause);
    pmc_targets_foreach(target, group)
        if (target->through_bpf && !has_run(group, target))
            target->fault = PMC_LIMIT;
}

static bool gather(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;
    const struct pmc_target *host = state->matches.host;
    struct gathering gathering = {state, .flushed = state->heard};
    unsigned news = 0;

    for (; host && gathering.set < group->set_count; gathering.set++) {
        gathering.round = pmc_counter_round(&host->counters[gathering.set]);
        news |= pmc_bpf_program_read(group->sets[gathering.set].set.program,
                                     !STAILQ_EMPTY(&state->tree.removed), take, &gathering);
    }
    if (news & PMC_READ_LOST)
        report_full_map(group);
    if (pmc_cgroup_tree_forget(&state->tree, gathering.flushed) && host)
        pmc_sets_foreach(set, group)
            pmc_bpf_program_clear_cache(set->set.program);
    return !(news & PMC_READ_FAILED);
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
    needs->why = "a group with cgroups";
    needs->events = group->set_count * EVENTS_PER_PROGRAM;
    needs->descriptors =
        (group->set_count + 1) * PMC_BPF_DESCRIPTORS +
        group->set_count * pmc_cpus_count(&group->module->host->possible); /* clocks */
    needs->series = json_array_size(spec->cgroups) + 1;                    /* gaps */
    return true;
}

static void free_programs(struct pmc_group *group)
{
    pmc_sets_foreach(set, group) {
        pmc_bpf_program_free(set->set.program);
        set->set.program = NULL;
    }
}

static uint64_t scope_of(const void *group, int cpu)
{
    return pmc_group_scope(group, cpu);
}

static bool load_bpf(struct pmc_group *group, struct pmc_error *error)
{
    struct cgroups_state *state = group->state;
    bool loaded = pmc_cgroup_tree_use_bpf(&state->tree, error);

    pmc_sets_foreach(set, group)
        loaded =
            loaded && (set->set.program = pmc_bpf_program_new(&set->set, scope_of, group, error));
    if (!loaded) {
        free_programs(group);
        pmc_cgroup_tree_end(&state->tree);
    }
    return loaded;
}

static bool open_host(struct pmc_group *group, struct pmc_error *error)
{
    struct pmc_target *host = pmc_target_new(group, NULL, error);

    if (!host)
        return false;
    pmc_sets_foreach(set, group)
        set->set.backend = &pmc_bpf_backend;
    host->attached = host->hidden = true;
    ((struct cgroups_state *)group->state)->matches.host = host;
    return pmc_group_follow_cpus(group, error);
}

static bool open_cgroups(struct pmc_group *group, struct pmc_error *error)
{
    struct cgroups_state *state = group->state;

    state->tree =
        (struct pmc_cgroup_tree){group->module->host, node_changed, news_ready, .data = group};
    state->matches = (struct pmc_matches){group, .tree = &state->tree};
    state->clean_up = (struct pmc_timer){.fire = clean_up, .data = group};
    pmc_matches_start(&state->matches);

    if (load_bpf(group, &state->why_not_bpf) && !open_host(group, error))
        return false;
    return pmc_cgroup_tree_start(&state->tree, error) || pmc_fail_within(error, "cgroups");
}

static void describe(const struct pmc_group *group, json_t *document)
{
    const struct cgroups_state *state = group->state;

    json_object_set_new(document, "backend", json_string(state->tree.feed ? "bpf" : "perf"));
    if (state->tree.feed)
        return;
    json_t *fallback = pmc_error_json(&state->why_not_bpf);
    json_object_set_new(fallback, "misses", json_string(PERF_MISSES));
    json_object_set_new(document, "fallback", fallback);
}

static struct pmc_target *restore(struct pmc_group *group, const char *path, int64_t gone)
{
    return pmc_matches_restore(&((struct cgroups_state *)group->state)->matches, path, gone);
}

static bool cpu_times(const struct pmc_group *group, const struct pmc_target *target,
                      uint64_t used[2])
{
    return pmc_read_cpu_stat(((const struct cgroups_state *)group->state)->tree.mount, target->path,
                             used);
}

static void release(struct pmc_group *group)
{
    struct cgroups_state *state = group->state;

    pmc_loop_schedule(group->module->host->loop, &state->clean_up, 0);
    pmc_cgroup_tree_end(&state->tree);
    pmc_targets_foreach(target, group)
        if (target->attached && target->where.kind == PMC_ON_CGROUP)
            close(target->where.id);
}

static void destroy(struct pmc_group *group)
{
    pmc_matches_end(&((struct cgroups_state *)group->state)->matches);
    free_programs(group);
}

const struct pmc_target_type pmc_cgroups_target = {
    .field = "cgroups",
    .state_size = sizeof(struct cgroups_state),
    .plan = plan,
    .open = open_cgroups,
    .poll = poll_cgroups,
    .gather = gather,
    .cpu_times = cpu_times,
    .describe = describe,
    .restore = restore,
    .release = release,
    .destroy = destroy,
};

bool pmc_cgroups_use_bpf(const struct pmc_group *group, struct pmc_error *why_not)
{
    const struct cgroups_state *state = group->state;

    *why_not = state->why_not_bpf;
    pmc_error_hint(why_not,
                   "%s. Until then cgroups get counters of their own, which miss " PERF_MISSES,
                   state->why_not_bpf.hint);
    return state->tree.feed;
}
