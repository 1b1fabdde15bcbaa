#include "scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* BPF tells of a new cgroup just before its directory shows. */
#define SHOWING_TIME (100 * PMC_MILLISECOND)

enum { LINKS_OF_A_LEAF = 2 };

/* Root hands a cgroup over by chown, and the user makes only those below it. */
uid_t pmc_cgroup_maker(const struct stat *parent, const struct stat *child)
{
    bool only_root_can = parent->st_uid == 0 && !(parent->st_mode & (S_IWGRP | S_IWOTH));

    return only_root_can ? 0 : child->st_uid;
}

void pmc_cgroup_scan_queue(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (node->queued)
        return;
    node->queued = true;
    TAILQ_INSERT_TAIL(&tree->unscanned, node, queue);
}

static void see_child(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node, DIR *folder,
                      const struct stat *own, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
        strcmp(entry->d_name, "..") == 0 ||
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;

    struct pmc_cgroup_sighting sighting = {
        entry->d_ino, entry->d_name, .maker = pmc_cgroup_maker(own, &status), .owner = own->st_uid};
    struct pmc_cgroup_node *child = pmc_cgroup_tree_add(tree, node, sighting);
    if (!child)
        return;
    child->seen = true;
    /* inotify has only now begun to watch it, so a child may have come since we looked. */
    if (status.st_nlink > LINKS_OF_A_LEAF || !LIST_EMPTY(&child->children) || !tree->bpf)
        pmc_cgroup_scan_queue(tree, child);
}

static bool is_known(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *parent,
                     const char *name)
{
    char path[PMC_LONGEST_CGROUP];

    return pmc_cgroup_child_path(path, parent, name) && pmc_cgroup_tree_at(tree, path);
}

/* A tenant's folder can be of any size, so once its share is full the rest are passed over. */
static void see_children(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node, DIR *folder,
                         const struct stat *own)
{
    bool is_tenants = node->tenant || node->tenant_below || own->st_uid;
    size_t refused_before = tree->refused;

    for (const struct dirent *entry; (entry = readdir(folder));) {
        bool is_full = is_tenants && tree->refused > refused_before;

        if (!is_full || is_known(tree, node, entry->d_name))
            see_child(tree, node, folder, own, entry);
    }
}

static void remove_unseen(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node, int64_t began)
{
    struct pmc_cgroup_node *child, *next;

    for (child = LIST_FIRST(&node->children); child; child = next) {
        next = LIST_NEXT(child, sibling);
        if (child->seen)
            child->seen = false;
        else if (tree->bpf && child->added + SHOWING_TIME > began)
            tree->wants_scan = true;
        else
            pmc_cgroup_tree_remove(tree, child);
    }
}

/* Goes by errno. A tenant can lock us out of its own cgroups, and that is its own loss. */
static void note_failure(struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node)
{
    uint64_t tenant = node->tenant_below ? node->tenant_below : node->tenant;

    if (tenant && errno == EACCES) {
        tree->refused++;
        pmc_cgroup_tree_missed(tree, tenant, PMC_LOSS_CLOSED, NULL);
    } else {
        pmc_cgroup_tree_note_trouble(tree, node->path);
    }
}

bool pmc_cgroup_scan_next(struct pmc_cgroup_tree *tree)
{
    struct pmc_cgroup_node *node = TAILQ_FIRST(&tree->unscanned);
    int64_t began = pmc_now();
    struct stat own;

    if (!node)
        return false;
    TAILQ_REMOVE(&tree->unscanned, node, queue);
    node->queued = false;

    int fd = pmc_cgroup_tree_open(tree, node);
    DIR *folder = fd >= 0 && fstat(fd, &own) == 0 ? fdopendir(fd) : NULL;
    if (!folder) {
        note_failure(tree, node);
        if (fd >= 0)
            close(fd);
        return true;
    }
    /* The watch comes before the listing, so that no child can slip between the two. */
    if (!pmc_cgroup_tree_watch(tree, node))
        note_failure(tree, node);
    see_children(tree, node, folder, &own);
    closedir(folder);
    remove_unseen(tree, node, began);
    return true;
}
