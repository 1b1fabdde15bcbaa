#include "matches.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "collectors/group/core/listener.h"
#include "collectors/group/core/run.h"
#include "collectors/group/feed/types.h"

static struct pmc_match *match_of(const struct pmc_matches *matches,
                                  const struct pmc_cgroup_node *node)
{
    return (struct pmc_match *)pmc_cgroup_subscription_of(node, &matches->group->listener->tree);
}

struct pmc_match *pmc_match_at(const struct pmc_matches *matches, const char *path)
{
    const struct pmc_cgroup_node *node = pmc_cgroup_tree_at(matches->tree, path);

    return node ? match_of(matches, node) : NULL;
}

/* The group may be stopped now, and have run while the match was left out. */
bool pmc_match_has_missed_counts(const struct pmc_matches *matches, const struct pmc_match *match)
{
    return match->was_refused && (matches->group->run.started || matches->restored);
}

static void take(struct pmc_cgroup_subscription *subscription,
                 const struct pmc_cgroup_counts *counts)
{
    const struct pmc_match *match = (struct pmc_match *)subscription;

    pmc_target_take(match->listed->target, counts);
}

static void leave_out(struct pmc_matches *matches, struct pmc_match *match)
{
    struct pmc_owner *owner = match->owner;

    if (!owner->left_out_count++)
        LIST_INSERT_HEAD(&matches->short_of_room, owner, link);
    TAILQ_INSERT_TAIL(&owner->left_out, match, queue);
    match->left_out = true;
}

static void end_leaving_out(struct pmc_matches *matches, struct pmc_match *match)
{
    struct pmc_owner *owner = match->owner;

    if (!match->left_out)
        return;
    TAILQ_REMOVE(&owner->left_out, match, queue);
    if (!--owner->left_out_count)
        LIST_REMOVE(owner, link);
    match->left_out = false;
    matches->changed = true;
}

/* A pod's sandbox is made before its containers, and ids only rise. */
static bool may_be_sandbox(const struct pmc_matches *matches, const struct pmc_cgroup_node *node,
                           const struct pmc_cgroup_layout *layout)
{
    const struct pmc_cgroup_node *sibling;
    struct pmc_cgroup_layout other;

    if (!matches->group->module->host->container_logs || !*layout->pod_uid ||
        !(node->roles & 1U << PMC_CONTAINER))
        return false;
    LIST_FOREACH(sibling, &node->parent->children, sibling) {
        if (sibling->id >= node->id || !(sibling->roles & 1U << PMC_CONTAINER))
            continue;
        pmc_cgroup_tree_identify(matches->tree, sibling, &other);
        if (strcmp(other.pod_uid, layout->pod_uid) == 0)
            return false;
    }
    return true;
}

static void use_listing(struct pmc_matches *matches, struct pmc_match *match,
                        struct pmc_listed *listed)
{
    match->listed = listed;
    listed->matches++;
    pmc_listed_set_gone(&matches->listings, listed, 0);
}

static bool add_listing(struct pmc_matches *matches, struct pmc_match *match,
                        struct pmc_error *error)
{
    const struct pmc_cgroup_node *node = match->subscription.node;
    struct pmc_listing_request request = {
        .identity = {node->path, .is_young = matches->admitting},
        .tenant = node->tenant,
        .trusted = node->trusted,
        .patterns = match->patterns,
    };

    pmc_cgroup_tree_identify(matches->tree, node, &request.identity.layout);
    if (match->copies_id && request.identity.layout.rootless)
        request.identity.layout.container_id[0] = '\0';
    request.identity.may_be_sandbox = may_be_sandbox(matches, node, &request.identity.layout);
    struct pmc_listed *listed = pmc_listed_add(&matches->listings, &request, error);
    if (listed)
        use_listing(matches, match, listed);
    return listed != NULL;
}

/* While a cgroup that has returned is not counted, its old totals would say that it is idle. */
static void set_fault(const struct pmc_target *target, enum pmc_error_kind fault)
{
    pmc_feeds_foreach(feed, target->group)
        pmc_rows_foreach(row, pmc_table_of(feed, target))
            row->fault = fault;
}

/* Without BPF, each has perf_event's own counters. */
static struct pmc_owner_usage descriptors_of(const struct pmc_matches *matches)
{
    long each = (long)matches->group->plan.descriptors_each + 1;

    return (struct pmc_owner_usage){.descriptors = matches->tree->bpf ? 0 : each};
}

static bool is_nested(const struct pmc_matches *matches, const struct pmc_cgroup_node *node)
{
    for (node = node->parent; node; node = node->parent)
        if (match_of(matches, node))
            return true;
    return false;
}

/* A task that has just left may have added no time to the cgroup's, but its counters saw it. */
static bool counters_saw_work(const struct pmc_group *group, struct pmc_target *target)
{
    const struct pmc_feed *first = group->plan.feeds;

    return first->type == &pmc_perf_feed && pmc_perf_feed_sees_work(first, target);
}

/* One that has gone again tells nothing, and so may have. */
static bool has_run(const struct pmc_matches *matches, const struct pmc_match *match)
{
    if (match->directory >= 0)
        return pmc_hierarchy_has_run(match->directory) ||
               counters_saw_work(matches->group, match->listed->target);

    int directory = pmc_cgroup_tree_open(matches->tree, match->subscription.node);
    bool has = directory < 0 || pmc_hierarchy_has_run(directory);
    if (directory >= 0)
        close(directory);
    return has;
}

static void begin(struct pmc_matches *matches, struct pmc_match *match)
{
    const struct pmc_cgroup_node *node = match->subscription.node;
    struct pmc_group *group = matches->group;
    struct pmc_listed *listed = match->listed;
    bool is_new = matches->admitting && !match->was_refused;
    bool whole = is_new && node->row_since_birth;

    listed->listing.nested = is_nested(matches, node);
    set_fault(listed->target, PMC_NO_ERROR);
    pmc_group_begin_target(
        listed->target,
        (struct pmc_presence){pmc_now(), is_new, {PMC_ON_CGROUP, .id = match->directory}});
    if (whole)
        return;
    /* A drain interrupts every CPU, and can free the room for a tenant's next late match. */
    if (group->run.running && node->tenant)
        pmc_cgroup_follower_drain_later(&group->module->follower);
    else if (group->run.running)
        pmc_cgroup_follower_drain_soon(&group->module->follower);

    bool is_late = pmc_match_has_missed_counts(matches, match) || (is_new && group->run.running);
    enum pmc_loss_cause cause = match->was_refused ? PMC_LOSS_ROOM : PMC_LOSS_START;
    if (is_late && has_run(matches, match))
        pmc_listed_mark(listed,
                        pmc_loss_note(&matches->listings.losses, node->tenant, cause, node->path));
}

enum admission { ADMITTED, NO_ROOM, OUT_OF_REACH };

static enum admission open_directory(const struct pmc_matches *matches, struct pmc_match *match,
                                     struct pmc_error *error)
{
    if (matches->tree->bpf)
        return ADMITTED;
    match->directory = pmc_cgroup_tree_open(matches->tree, match->subscription.node);
    if (match->directory >= 0)
        return ADMITTED;
    if (pmc_errno_kind(errno) != PMC_LIMIT)
        return OUT_OF_REACH; /* it has just been removed, or is closed to us */
    pmc_host_refusal(matches->group->module->host, "a cgroup", errno, error);
    return NO_ROOM;
}

static void close_directory(struct pmc_matches *matches, struct pmc_match *match)
{
    if (match->directory >= 0)
        close(match->directory);
    match->directory = -1;
    pmc_owner_give_back(&matches->listings.owners, match->owner, descriptors_of(matches));
}

static enum admission admit(struct pmc_matches *matches, struct pmc_match *match,
                            struct pmc_error *error)
{
    bool had_listing = match->listed != NULL;

    if (!pmc_owner_take(&matches->listings.owners, match->owner, descriptors_of(matches), error))
        return NO_ROOM;
    enum admission result = open_directory(matches, match, error);
    if (result == ADMITTED && (had_listing || add_listing(matches, match, error)) &&
        pmc_cgroup_count(matches->tree, &match->subscription, error)) {
        begin(matches, match);
        return ADMITTED;
    }

    close_directory(matches, match);
    if (match->listed && !had_listing) {
        pmc_listed_drop(&matches->listings, match->listed);
        match->listed = NULL;
    }
    return result == OUT_OF_REACH ? OUT_OF_REACH : NO_ROOM;
}

bool pmc_match_try_to_admit(struct pmc_matches *matches, struct pmc_match *match)
{
    const struct pmc_cgroup_node *node = match->subscription.node;
    struct pmc_owner *owner = match->owner;
    struct pmc_error error;
    enum admission result = admit(matches, match, &error);

    if (result == NO_ROOM) {
        if (owner->why_left_out || (owner->why_left_out = malloc(sizeof error)))
            *owner->why_left_out = error;
        return false;
    }
    if (result == OUT_OF_REACH && matches->admitting)
        pmc_matches_missed(matches, node->tenant, PMC_LOSS_START, node->path);
    end_leaving_out(matches, match);
    return true;
}

static void came(struct pmc_matches *matches, struct pmc_cgroup_node *node)
{
    uint64_t patterns = pmc_patterns_match(&matches->patterns, node->path, node->roles);

    if (!patterns)
        return;
    struct pmc_match *match = malloc(sizeof *match);
    struct pmc_owner *owner =
        match ? pmc_owner_hold(&matches->listings.owners, node->tenant) : NULL;
    if (!owner) {
        free(match);
        pmc_loss_note(&matches->listings.losses, node->tenant, PMC_LOSS_ROOM, node->path);
        return;
    }
    *match = (struct pmc_match){
        .subscription = {&matches->group->listener->tree, .take = take},
        .patterns = patterns,
        .owner = owner,
        .directory = -1,
    };
    LIST_INSERT_HEAD(&matches->all, match, link);
    pmc_cgroup_subscribe(&match->subscription, node);
    pmc_listings_count_patterns(&matches->listings, patterns, +1);
    matches->changed = true;

    struct pmc_listed *listed = pmc_listed_find(&matches->listings, node->path);
    if (listed) {
        use_listing(matches, match, listed);
        set_fault(listed->target, PMC_LIMIT);
    }
    leave_out(matches, match);
    if (matches->admitting && !pmc_match_try_to_admit(matches, match))
        match->was_refused = true;
}

static void went(struct pmc_matches *matches, struct pmc_match *match)
{
    const struct pmc_cgroup_node *node = match->subscription.node;

    if (match->left_out && pmc_match_has_missed_counts(matches, match)) {
        struct pmc_loss *loss =
            pmc_loss_note(&matches->listings.losses, node->tenant, PMC_LOSS_ROOM, node->path);

        if (match->listed)
            pmc_listed_mark(match->listed, loss);
    }
    end_leaving_out(matches, match);
    if (match->subscription.counts) {
        pmc_group_end_target(match->listed->target, true);
        close_directory(matches, match);
        matches->listings.freed_room |= !matches->tree->bpf;
    }
    if (match->listed)
        pmc_listed_set_gone(&matches->listings, match->listed, node->removed);
}

static void free_match(struct pmc_matches *matches, struct pmc_match *match)
{
    end_leaving_out(matches, match);
    pmc_cgroup_unsubscribe(matches->tree, &match->subscription);
    pmc_listings_count_patterns(&matches->listings, match->patterns, -1);
    if (match->listed)
        match->listed->matches--;
    pmc_owner_release(&matches->listings.owners, match->owner);
    LIST_REMOVE(match, link);
    free(match);
    matches->changed = true;
}

/* One that never ran has nothing to show, and so holds no room. */
static void forget(struct pmc_matches *matches, struct pmc_match *match)
{
    struct pmc_listed *listed = match->listed;

    free_match(matches, match);
    if (listed && listed->listing.gone && !listed->matches && !pmc_target_has_run(listed->target))
        pmc_listed_drop(&matches->listings, listed);
}

void pmc_matches_follow(struct pmc_matches *matches, struct pmc_cgroup_node *node,
                        enum pmc_cgroup_change change)
{
    struct pmc_match *match = match_of(matches, node);

    if (change == PMC_CGROUP_CAME)
        came(matches, node);
    else if (match && change == PMC_CGROUP_WENT)
        went(matches, match);
    else if (match)
        forget(matches, match);
}

void pmc_matches_missed(struct pmc_matches *matches, uint64_t tenant, enum pmc_loss_cause cause,
                        const char *path)
{
    /* Those that are kept out of the tree still will be when a stopped group starts. */
    bool goes_on = cause == PMC_LOSS_ROOM || cause == PMC_LOSS_CLOSED;
    struct pmc_cgroup_layout layout;

    if (!matches->group->run.running && !goes_on)
        return;
    if (path) {
        pmc_cgroup_layout_read(path, PATH_MAX, &layout);
        if (!pmc_patterns_match(&matches->patterns, path, layout.roles))
            return;
    }
    pmc_loss_note(&matches->listings.losses, tenant, cause, path);
    matches->changed = true;
}

static void admit_of(struct pmc_matches *matches, struct pmc_owner *owner)
{
    struct pmc_match *match;

    while ((match = TAILQ_FIRST(&owner->left_out)) && pmc_match_try_to_admit(matches, match))
        continue;
    if (!matches->admitting)
        TAILQ_FOREACH(match, &owner->left_out, queue)
            match->was_refused = true;
}

void pmc_matches_admit(struct pmc_matches *matches)
{
    struct pmc_owner *owner, *next;

    /* Root's come first. */
    LIST_FOREACH(owner, &matches->short_of_room, link)
        if (!owner->tenant)
            break;
    if (owner)
        admit_of(matches, owner);
    for (owner = LIST_FIRST(&matches->short_of_room); owner; owner = next) {
        next = LIST_NEXT(owner, link);
        if (owner->tenant)
            admit_of(matches, owner);
    }
    matches->admitting = true;
    matches->listings.freed_room = false;
    matches->changed = true;
}

void pmc_matches_start(struct pmc_matches *matches, struct pmc_group *group)
{
    matches->group = group;
    matches->tree = group->module->follower.tree;
    matches->changed = true;
    pmc_patterns_compile(&matches->patterns, group->spec->cgroups);
    pmc_listings_init(&matches->listings, group);
    for (struct pmc_cgroup_node *node = matches->tree->root; node;
         node = pmc_cgroup_node_next(node))
        came(matches, node);
}

void pmc_matches_stop(struct pmc_matches *matches)
{
    struct pmc_match *match;

    while ((match = LIST_FIRST(&matches->all))) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the list has lost the one that was freed
        if (match->subscription.counts && !match->subscription.node->removed)
            close_directory(matches, match);
        free_match(matches, match);
    }
}
