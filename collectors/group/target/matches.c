#include "matches.h"

#include <errno.h>
#include <unistd.h>

#include "collectors/group/core/target.h"
#include "collectors/group/core/times.h"
#include "collectors/group/core/update.h"

/* Long enough for several scrapes to see the last totals. */
#define LINGER (5 * PMC_MINUTE)

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static void count_patterns(struct pmc_matches *matches, const struct pmc_match *match, int change)
{
    for (uint64_t bits = match->patterns; bits; bits &= bits - 1)
        matches->by_pattern[__builtin_ctzll(bits)] += change;
    matches->changed = true;
}

static struct pmc_match *find_or_add(struct pmc_matches *matches, const char *path)
{
    size_t length = strlen(path);
    struct pmc_cgroup_layout layout;
    struct pmc_match *match;

    HASH_FIND(hh, matches->by_path, path, length, match);
    if (match || path[0] != '/')
        return match;
    pmc_cgroup_layout_read(path, &layout);
    uint64_t patterns = pmc_patterns_match(matches->group->spec->cgroups, path, &layout);
    if (!patterns || !(match = calloc(1, sizeof *match + length + 1)))
        return NULL;

    match->patterns = patterns;
    memcpy(match->path, path, length + 1);
    HASH_ADD_KEYPTR(hh, matches->by_path, match->path, length, match);
    if (!match->hh.tbl) {
        free(match);
        return NULL;
    }
    count_patterns(matches, match, +1);
    return match;
}

static bool change_budget(struct pmc_matches *matches, int targets, int open)
{
    const struct pmc_group *group = matches->group;
    const struct pmc_needs *needs = &group->object->needs;
    size_t descriptors = matches->host ? 0 : group->descriptors_each + 1;

    return pmc_object_resize(group->object, needs->series + targets * group->series_each,
                             needs->descriptors + open * descriptors, &matches->why_left_out);
}

static void drop(struct pmc_matches *matches, struct pmc_match *match)
{
    if (match->target) {
        pmc_target_free(matches->group, match->target);
        change_budget(matches, -1, 0);
    }
    count_patterns(matches, match, -1);
    HASH_DEL(matches->by_path, match); // NOLINT(clang-analyzer-core.NullDereference)
    free(match);
}

/* With BPF a target has a row for each of the host's scopes, and not for each CPU. */
static bool add_scopes(const struct pmc_matches *matches, struct pmc_target *target)
{
    for (size_t i = 0; i < matches->group->set_count; i++)
        for (const struct pmc_scope *scope = matches->host->counters[i].scopes; scope;
             scope = scope->next)
            if (!pmc_counter_row(&target->counters[i], -1, scope->id))
                return false;
    return true;
}

static bool add_target(struct pmc_matches *matches, struct pmc_match *match)
{
    struct pmc_cgroup_layout layout;

    if (!change_budget(matches, +1, 0))
        return false;
    struct pmc_target *target = pmc_target_new(matches->group, match->path, &matches->why_left_out);
    if (target) {
        pmc_cgroup_layout_read(match->path, &layout);
        target->path = match->path;
        target->through_bpf = matches->host;
        target->labels =
            pmc_labels_new("cgroup", match->path, "systemd_unit", or_null(layout.systemd_unit),
                           "container_id", or_null(layout.container_id), "pod_uid",
                           or_null(layout.pod_uid), "slurm_job_id", or_null(layout.slurm_job_id));
        if (target->labels && (!matches->host || add_scopes(matches, target))) {
            match->target = target;
            return true;
        }
        pmc_target_free(matches->group, target);
    }
    change_budget(matches, -1, 0);
    return pmc_fail_memory(&matches->why_left_out);
}

/* The handles are opened when the group next follows its CPUs. */
static bool attach(struct pmc_matches *matches, struct pmc_match *match, int fd)
{
    struct pmc_group *group = matches->group;

    if (!match->target && !add_target(matches, match))
        return false;
    pmc_target_tick(group, match->target);
    match->target->nested = false;
    for (const struct pmc_cgroup_node *above = match->node->parent; above; above = above->parent)
        match->target->nested |= above->data && ((struct pmc_match *)above->data)->counted;
    if (fd >= 0) {
        match->target->where = (struct pmc_perf_target){.kind = PMC_ON_CGROUP, .id = fd};
        match->target->attached = group->stale = true;
        pmc_counters_foreach(counter, match->target, group)
            pmc_counter_run(counter, group->running);
    }
    return true;
}

/*
 * False if it must wait for room. One that has just been removed, or that we may not open, is
 * passed over: the tree tells of both.
 */
static bool admit(struct pmc_matches *matches, struct pmc_match *match)
{
    if (!change_budget(matches, 0, +1))
        return false;
    int fd = matches->host ? -1 : pmc_cgroup_tree_open(matches->tree, match->node);
    bool passed_over = false;

    if (!matches->host && fd < 0) {
        passed_over = pmc_errno_kind(errno) != PMC_LIMIT;
        if (!passed_over)
            pmc_host_refusal(matches->group->module->host, "a cgroup", errno,
                             &matches->why_left_out);
    } else if ((match->counted = attach(matches, match, fd))) {
        return true;
    }
    if (fd >= 0)
        close(fd);
    change_budget(matches, 0, -1);
    return passed_over;
}

static void detach(struct pmc_matches *matches, struct pmc_target *target)
{
    pmc_group_close(matches->group, target);
    pmc_counters_foreach(counter, target, matches->group)
        pmc_counter_run(counter, false);
    close(target->where.id);
    change_budget(matches, 0, -1);
}

static void start_waiting(struct pmc_matches *matches, struct pmc_match *match)
{
    TAILQ_INSERT_TAIL(&matches->left_out, match, link);
    matches->left_out_count++;
    matches->changed = match->waits = true;
}

static void stop_waiting(struct pmc_matches *matches, struct pmc_match *match)
{
    TAILQ_REMOVE(&matches->left_out, match, link);
    matches->left_out_count--;
    match->waits = false;
    matches->changed = true;
}

static void came(struct pmc_matches *matches, struct pmc_cgroup_node *node)
{
    struct pmc_match *match = node->data = find_or_add(matches, node->path);

    if (!match)
        return;
    if (match->target) {
        TAILQ_REMOVE(&matches->gone, match, link);
        match->target->gone = 0;
    }
    match->node = node;
    if (!matches->reviewed || !admit(matches, match))
        start_waiting(matches, match);
    /* It has returned, and its old totals would say that it is idle. */
    if (match->target && !match->counted)
        pmc_counters_foreach(counter, match->target, matches->group)
            pmc_rows_foreach(row, counter)
                row->fault = match->waits ? PMC_LIMIT : PMC_OFFLINE;
}

static void went(struct pmc_matches *matches, struct pmc_cgroup_node *node)
{
    struct pmc_match *match = node->data;

    if (match->waits)
        stop_waiting(matches, match);
    else if (match->counted && !matches->host)
        detach(matches, match->target);
    match->node = NULL;
    match->counted = false;
    if (match->target) {
        match->target->gone = node->removed;
        pmc_target_tick(matches->group, match->target);
        TAILQ_INSERT_TAIL(&matches->gone, match, link);
    } else {
        node->data = NULL;
        drop(matches, match);
    }
}

void pmc_matches_follow(struct pmc_matches *matches, struct pmc_cgroup_node *node)
{
    if (!node->removed)
        came(matches, node);
    else if (node->data)
        went(matches, node);
}

static void set_gaps(const struct pmc_matches *matches)
{
    struct pmc_gaps *gaps = &matches->group->object->gaps;
    const struct pmc_error *why = &matches->why_left_out;
    struct pmc_error cause;
    json_t *pattern;
    size_t i;

    json_array_foreach(matches->group->spec->cgroups, i, pattern) {
        if (matches->by_pattern[i]) {
            pmc_gaps_clear(gaps, json_string_value(pattern));
        } else {
            pmc_pattern_unmatched(json_string_value(pattern), &cause);
            pmc_gaps_set(gaps, json_string_value(pattern), &cause);
        }
    }
    if (!matches->left_out_count) {
        pmc_gaps_clear(gaps, "cgroups");
        return;
    }
    pmc_error_set(&cause, PMC_LIMIT, why->hint, "%zu cgroups are left out, such as %s: %s",
                  matches->left_out_count, TAILQ_FIRST(&matches->left_out)->path, why->detail);
    pmc_gaps_set(gaps, "cgroups", &cause);
}

/* A removed node points to its match until its last counts have been read, and it is forgotten. */
static bool has_expired(const struct pmc_matches *matches, const struct pmc_match *match)
{
    const struct pmc_cgroup_node *unread = STAILQ_FIRST(&matches->tree->removed);
    int64_t gone = match->target->gone;

    return gone + LINGER <= pmc_now() && (!unread || unread->removed > gone);
}

void pmc_matches_review(struct pmc_matches *matches)
{
    struct pmc_match *match;

    while ((match = TAILQ_FIRST(&matches->gone)) && has_expired(matches, match)) {
        TAILQ_REMOVE(&matches->gone, match, link); // NOLINT(clang-analyzer-unix.Malloc)
        drop(matches, match);
    }
    while ((match = TAILQ_FIRST(&matches->left_out)) && admit(matches, match))
        stop_waiting(matches, match);
    if (matches->changed)
        set_gaps(matches);
    matches->changed = false;
    matches->reviewed = true;
}

struct pmc_target *pmc_matches_restore(struct pmc_matches *matches, const char *path, int64_t gone)
{
    struct pmc_match *match = find_or_add(matches, path), *later;

    if (match && match->waits && admit(matches, match))
        stop_waiting(matches, match);
    if (!match || match->target || match->node)
        return match ? match->target : NULL;
    if (!add_target(matches, match)) {
        drop(matches, match);
        return NULL;
    }
    match->target->gone = gone > 0 ? PMC_MIN(gone, pmc_now()) : pmc_now();
    TAILQ_FOREACH(later, &matches->gone, link)
        if (later->target->gone >= match->target->gone)
            break;
    if (later)
        TAILQ_INSERT_BEFORE(later, match, link);
    else
        TAILQ_INSERT_TAIL(&matches->gone, match, link);
    return match->target;
}

void pmc_matches_start(struct pmc_matches *matches)
{
    TAILQ_INIT(&matches->left_out);
    TAILQ_INIT(&matches->gone);
    matches->changed = true;
}

void pmc_matches_end(struct pmc_matches *matches)
{
    struct pmc_match *match = matches->by_path;

    HASH_CLEAR(hh, matches->by_path);
    for (struct pmc_match *next; match; match = next) {
        next = match->hh.next;
        free(match);
    }
}
