#include "notifications.h"

#include <stdio.h>
#include <unistd.h>

#include "hierarchy.h"
#include "scan.h"

/* Past that, the loop gets a turn before we read on. */
enum { MOST_INOTIFY_READS = 64 };

static void hear_of_new(struct pmc_cgroup_tree *tree, const struct pmc_bpf_notification *heard)
{
    struct pmc_cgroup_node *parent = pmc_cgroup_tree_find(tree, heard->parent);
    const struct pmc_cgroup_node *known = pmc_cgroup_tree_find(tree, heard->cgroup);
    struct pmc_cgroup_sighting sighting = {heard->cgroup, heard->name, heard->uid, heard->owner,
                                           heard->has_row};

    if (known && known->removed)
        pmc_bpf_remove_cgroup(tree->bpf, heard->cgroup);
    else if (parent && !parent->removed)
        pmc_cgroup_tree_add(tree, parent, sighting);
    else if (heard->has_row)
        pmc_cgroup_tree_stand_in(tree, pmc_cgroup_tree_find(tree, heard->above), heard->cgroup);
}

static void hear_bpf(void *data, const struct pmc_bpf_notification *heard)
{
    struct pmc_cgroup_notifications *notifications = data;
    struct pmc_cgroup_tree *tree = notifications->tree;
    struct pmc_bpf_shared *shared = pmc_bpf_shared(tree->bpf);

    if (heard->event == PMC_BPF_MADE)
        hear_of_new(tree, heard);
    else if (heard->event == PMC_BPF_REMOVED)
        pmc_cgroup_tree_remove(tree, pmc_cgroup_tree_find(tree, heard->cgroup));
    else
        notifications->wants_drain = true;

    if (heard->tenant) {
        shared->tenants[pmc_bpf_allowance_of(heard->tenant)].heard++;
        shared->all_tenants.heard++;
    }
}

static void check_allowance(struct pmc_cgroup_tree *tree, const struct pmc_bpf_allowance *allowance,
                            uint64_t *known)
{
    uint64_t missed = allowance->missed;

    if (missed == *known)
        return;
    *known = missed;
    tree->wants_scan = true;
    pmc_cgroup_tree_missed(tree, allowance->last_missed, PMC_LOSS_CHURN, NULL);
}

static void read_bpf(struct pmc_cgroup_notifications *notifications)
{
    struct pmc_cgroup_tree *tree = notifications->tree;
    const struct pmc_bpf_shared *shared = pmc_bpf_shared(tree->bpf);

    pmc_bpf_read_notifications(tree->bpf, hear_bpf, notifications);
    check_allowance(tree, &shared->root, &notifications->missed_of_root);
    if (shared->all_tenants.missed == notifications->missed_of_tenants)
        return;
    notifications->missed_of_tenants = shared->all_tenants.missed;
    for (size_t i = 0; i < PMC_BPF_TENANTS; i++)
        check_allowance(tree, &shared->tenants[i], &notifications->missed[i]);
}

static bool look_at(const struct pmc_cgroup_tree *tree, const char *path, struct stat *status)
{
    char full[PATH_MAX + PMC_LONGEST_CGROUP];

    snprintf(full, sizeof full, "%s%s", tree->mount, path);
    return stat(full, status) == 0;
}

/* The event may be old, so go by what is there now. */
static void hear_inotify(struct pmc_cgroup_tree *tree, const struct inotify_event *event)
{
    struct pmc_cgroup_node *parent = pmc_cgroup_tree_find(tree, event->wd);
    char path[PMC_LONGEST_CGROUP];
    struct stat above, status;

    if (!parent || parent->removed || !(event->mask & IN_ISDIR) || !event->len ||
        !pmc_cgroup_child_path(path, parent, event->name))
        return;
    bool has_parent = look_at(tree, parent->path, &above);
    if (has_parent && look_at(tree, path, &status)) {
        struct pmc_cgroup_sighting sighting = {status.st_ino, event->name,
                                               .maker = pmc_cgroup_maker(&above, &status),
                                               .owner = above.st_uid};
        struct pmc_cgroup_node *node = pmc_cgroup_tree_add(tree, parent, sighting);

        if (node)
            pmc_cgroup_scan_queue(tree, node);
        return;
    }

    struct pmc_cgroup_node *known = pmc_cgroup_tree_at(tree, path);
    if (event->mask & IN_CREATE && !known) {
        uint64_t tenant = parent->tenant_below ? parent->tenant_below : parent->tenant;

        pmc_cgroup_tree_missed(tree, !tenant && has_parent ? above.st_uid : tenant, PMC_LOSS_START,
                               path);
    }
    pmc_cgroup_tree_remove(tree, known);
}

static void read_inotify(struct pmc_cgroup_tree *tree)
{
    _Alignas(struct inotify_event) char buffer[PMC_INOTIFY_BUFFER];

    for (int reads = 0; reads < MOST_INOTIFY_READS; reads++) {
        ssize_t length = read(tree->inotify, buffer, sizeof buffer);

        if (length <= 0)
            return;
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(buffer + at);

            if (event->mask & IN_Q_OVERFLOW) {
                tree->wants_scan = true;
                pmc_cgroup_tree_missed(tree, 0, PMC_LOSS_CHURN, NULL);
            }
            hear_inotify(tree, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
        /* No rows are to come for these, and a renamed cgroup's watch may be given out again. */
        pmc_cgroup_tree_forget(tree, INT64_MAX);
    }
}

int pmc_cgroup_notifications_descriptor(const struct pmc_cgroup_notifications *notifications)
{
    const struct pmc_cgroup_tree *tree = notifications->tree;

    return tree->bpf ? pmc_bpf_descriptor(tree->bpf) : tree->inotify;
}

void pmc_cgroup_notifications_read(struct pmc_cgroup_notifications *notifications)
{
    if (notifications->tree->bpf)
        read_bpf(notifications);
    else
        read_inotify(notifications->tree);
}
