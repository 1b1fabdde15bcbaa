#include "tree.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hierarchy.h"

/* What an inotify watch counts as, so that tenants cannot use up fs.inotify.max_user_watches. */
enum { WATCH_BYTES = 6 << 10 };

static const struct pmc_tenant_usage one_row = {.rows = 1};

void pmc_cgroup_tree_note_trouble(struct pmc_cgroup_tree *tree, const char *path)
{
    if (errno == ENOSPC)
        pmc_error_set(&tree->trouble, PMC_LIMIT, "raise the sysctl fs.inotify.max_user_watches",
                      "there is no inotify watch left for the cgroup %s", path);
    else if (errno != ENOENT && errno != ENODEV)
        pmc_error_set(&tree->trouble, pmc_errno_kind(errno), "let the daemon read every cgroup",
                      "cannot look into the cgroup %s: %m", path);
}

static void announce(const struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node,
                     enum pmc_cgroup_change change)
{
    const struct pmc_cgroup_listener *listener;

    LIST_FOREACH(listener, &tree->listeners, link)
        if (listener->changed)
            listener->changed(listener->data, node, change);
}

void pmc_cgroup_tree_missed(const struct pmc_cgroup_tree *tree, uint64_t tenant,
                            enum pmc_loss_cause cause, const char *path)
{
    const struct pmc_cgroup_listener *listener;

    LIST_FOREACH(listener, &tree->listeners, link)
        if (listener->missed)
            listener->missed(listener->data, tenant, cause, path);
}

void pmc_cgroup_tree_caught_up(const struct pmc_cgroup_tree *tree)
{
    const struct pmc_cgroup_listener *listener;

    LIST_FOREACH(listener, &tree->listeners, link)
        if (listener->caught_up)
            listener->caught_up(listener->data);
}

struct pmc_cgroup_node *pmc_cgroup_tree_find(const struct pmc_cgroup_tree *tree, uint64_t key)
{
    struct pmc_cgroup_node *node;

    HASH_FIND(by_key, tree->by_key, &key, sizeof key, node);
    return node;
}

struct pmc_cgroup_node *pmc_cgroup_tree_at(const struct pmc_cgroup_tree *tree, const char *path)
{
    struct pmc_cgroup_node *node;

    HASH_FIND(by_path, tree->by_path, path, strlen(path), node);
    return node;
}

/* A name of NAME_MAX bytes may be one that BPF's notification has cut short. */
bool pmc_cgroup_child_path(char path[PMC_LONGEST_CGROUP], const struct pmc_cgroup_node *parent,
                           const char *name)
{
    const char *above = parent->parent ? parent->path : "";

    return parent->depth < PMC_DEEPEST_CGROUP && strlen(name) < NAME_MAX &&
           snprintf(path, PMC_LONGEST_CGROUP, "%s/%s", above, name) < PMC_LONGEST_CGROUP;
}

struct pmc_cgroup_node *pmc_cgroup_node_next(const struct pmc_cgroup_node *node)
{
    if (!LIST_EMPTY(&node->children))
        return LIST_FIRST(&node->children);
    while (node->parent && !LIST_NEXT(node, sibling))
        node = node->parent;
    return node->parent ? LIST_NEXT(node, sibling) : NULL;
}

int pmc_cgroup_tree_open(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node)
{
    char full[PATH_MAX + PMC_LONGEST_CGROUP];
    struct stat status;

    /* With the dot, one that can be listed and not entered fails here, and does not seem empty. */
    snprintf(full, sizeof full, "%s%s/.", tree->mount, node->path);
    int fd = open(full, PMC_CGROUP_OPEN_FLAGS);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) == 0 && status.st_dev == tree->device && status.st_ino == node->id)
        return fd;
    close(fd);
    errno = ENOENT; /* it has been made anew, or is hidden under a mount */
    return -1;
}

void pmc_cgroup_tree_identify(const struct pmc_cgroup_tree *tree,
                              const struct pmc_cgroup_node *node, struct pmc_cgroup_layout *layout)
{
    pmc_cgroup_layout_read(node->path, node->trusted, layout);
    if (layout->rootless &&
        pmc_container_id_is_anothers(&tree->container_ids, layout->container_id, node->tenant))
        layout->container_id[0] = '\0';
}

static bool is_container(const struct pmc_cgroup_node *node)
{
    return node->roles & 1U << PMC_CONTAINER;
}

static bool add_row(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (node->has_row || !tree->bpf)
        return true;
    if (!pmc_shares_take(&tree->shares, node->tenant, one_row))
        return false;
    if (!pmc_bpf_add_cgroup(tree->bpf, node->id, node->tenant_below)) {
        pmc_shares_return(&tree->shares, node->tenant, one_row);
        return false;
    }
    node->has_row = true;
    tree->rows++;
    return true;
}

static void remove_row(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (!node->has_row)
        return;
    pmc_bpf_remove_cgroup(tree->bpf, node->id);
    pmc_shares_return(&tree->shares, node->tenant, one_row);
    node->has_row = false;
    node->row_since_birth = false;
    tree->rows--;
}

static bool is_counted(const struct pmc_cgroup_node *node)
{
    const struct pmc_cgroup_subscription *subscription;

    LIST_FOREACH(subscription, &node->subscriptions, link)
        if (subscription->counts)
            return true;
    return false;
}

/*
 * Beside those that are counted, rows go to the root, where all else ends up; to root's containers,
 * so that BPF knows whose the cgroups inside are; and to whatever else of root's can be named as a
 * neighbour. Those extras leave half the rows free.
 */
static void review_row(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    bool has_room = node->has_row || tree->rows < PMC_BPF_CGROUPS / 2;
    bool is_useful = !node->tenant && (is_container(node) || tree->namers);

    if (!node->parent || is_counted(node) || (is_useful && has_room))
        add_row(tree, node);
    else
        remove_row(tree, node);
}

void pmc_cgroup_tree_name_neighbours(struct pmc_cgroup_tree *tree, bool wanted)
{
    bool before = tree->namers > 0;

    tree->namers += wanted ? 1 : -1;
    if (before == (tree->namers > 0))
        return;
    for (struct pmc_cgroup_node *node = tree->root; node; node = pmc_cgroup_node_next(node))
        review_row(tree, node);
}

void pmc_cgroup_subscribe(struct pmc_cgroup_subscription *subscription,
                          struct pmc_cgroup_node *node)
{
    subscription->node = node;
    subscription->counts = false;
    LIST_INSERT_HEAD(&node->subscriptions, subscription, link);
}

bool pmc_cgroup_count(struct pmc_cgroup_tree *tree, struct pmc_cgroup_subscription *subscription,
                      struct pmc_error *error)
{
    subscription->counts = add_row(tree, subscription->node);
    if (subscription->counts)
        return true;
    return pmc_fail(error, PMC_LIMIT, "remove cgroups that are not in use, or match fewer",
                    "BPF has rows for %d cgroups, and one user for a sixteenth of those",
                    PMC_BPF_CGROUPS);
}

void pmc_cgroup_unsubscribe(struct pmc_cgroup_tree *tree,
                            struct pmc_cgroup_subscription *subscription)
{
    struct pmc_cgroup_node *node = subscription->node;

    if (!node)
        return;
    LIST_REMOVE(subscription, link);
    subscription->node = NULL;
    if (!node->removed)
        review_row(tree, node);
}

struct pmc_cgroup_subscription *
pmc_cgroup_subscription_of(const struct pmc_cgroup_node *node,
                           const struct pmc_cgroup_listener *listener)
{
    struct pmc_cgroup_subscription *subscription;

    LIST_FOREACH(subscription, &node->subscriptions, link)
        if (subscription->listener == listener)
            break;
    return subscription;
}

static struct pmc_tenant_usage size_of(const struct pmc_cgroup_tree *tree, const char *path)
{
    size_t bytes = sizeof(struct pmc_cgroup_node) + strlen(path);

    return (struct pmc_tenant_usage){.bytes = tree->bpf ? bytes : bytes + WATCH_BYTES};
}

static void unlink_node(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    struct pmc_cgroup_layout layout;

    if (node->queued)
        TAILQ_REMOVE(&tree->unscanned, node, queue);
    node->queued = false;
    HASH_DELETE(by_path, tree->by_path, node); // NOLINT(clang-analyzer-core.NullDereference)
    pmc_shares_return(&tree->shares, node->tenant, size_of(tree, node->path));
    if (is_container(node)) {
        pmc_cgroup_layout_read(node->path, node->trusted, &layout);
        pmc_container_id_remove(&tree->container_ids, layout.container_id, node->id);
    }
}

static void remove_leaf(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    unlink_node(tree, node);
    LIST_REMOVE(node, sibling);
    node->removed = pmc_now();
    TAILQ_INSERT_TAIL(&tree->removed, node, queue);
    remove_row(tree, node);
    if (node->watch >= 0)
        inotify_rm_watch(tree->inotify, node->watch);
    if (node->tenant && tree->refused)
        tree->wants_scan = true;
    announce(tree, node, PMC_CGROUP_WENT);
}

void pmc_cgroup_tree_remove(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *top)
{
    struct pmc_cgroup_node *node = top;

    if (!top || !top->parent)
        return;
    while (!top->removed) {
        while (!LIST_EMPTY(&node->children))
            node = LIST_FIRST(&node->children);
        remove_leaf(tree, node);
        node = node->parent;
    }
}

/* One whose key was changed when there was no memory is not in the table. */
static void remove_key(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (node->by_key.tbl)
        HASH_DELETE(by_key, tree->by_key, node); // NOLINT(clang-analyzer-core.NullDereference)
}

void pmc_cgroup_tree_forget(struct pmc_cgroup_tree *tree, int64_t time)
{
    struct pmc_cgroup_node *node;

    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
    while ((node = TAILQ_FIRST(&tree->removed)) && node->removed <= time) {
        announce(tree, node, PMC_CGROUP_FORGOTTEN);
        while (!LIST_EMPTY(&node->subscriptions))
            pmc_cgroup_unsubscribe(tree, LIST_FIRST(&node->subscriptions));
        TAILQ_REMOVE(&tree->removed, node, queue); // NOLINT(clang-analyzer-unix.Malloc)
        remove_key(tree, node);
        free(node);
    }
}

static struct pmc_cgroup_node *new_node(struct pmc_cgroup_node *parent, const char *path,
                                        uint64_t id)
{
    size_t size = strlen(path) + 1;
    struct pmc_cgroup_node *node = malloc(sizeof *node + size);

    if (!node)
        return NULL;
    *node = (struct pmc_cgroup_node){
        .id = id, .key = id, .parent = parent, .added = pmc_now(), .watch = -1};
    node->depth = parent ? parent->depth + 1 : 0;
    memcpy(node->path, path, size);
    return node;
}

void pmc_cgroup_tree_stand_in(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *above,
                              uint64_t id)
{
    pmc_bpf_remove_cgroup(tree->bpf, id);
    /* A removed node is freed before this one would be. */
    while (above && above->removed)
        above = above->parent;

    struct pmc_cgroup_node *node = above ? new_node(above, "", id) : NULL;
    if (!node)
        return;
    node->removed = node->added;
    HASH_ADD(by_key, tree->by_key, key, sizeof node->key, node);
    if (node->by_key.tbl)
        TAILQ_INSERT_TAIL(&tree->removed, node, queue);
    else
        free(node);
}

/* If this fails, the node's scan tries again and says why. */
static void watch_node(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    char full[PATH_MAX + PMC_LONGEST_CGROUP];

    snprintf(full, sizeof full, "%s%s", tree->mount, node->path);
    node->watch = inotify_add_watch(tree->inotify, full, PMC_CGROUP_CHANGES);
    node->key = node->watch >= 0 ? (uint64_t)node->watch : ~node->id; /* or a number of no watch */
}

bool pmc_cgroup_tree_watch(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (tree->bpf || (node->watch >= 0 && node->by_key.tbl))
        return true;
    remove_key(tree, node);
    watch_node(tree, node);
    HASH_ADD(by_key, tree->by_key, key, sizeof node->key, node);
    return node->watch >= 0 && node->by_key.tbl;
}

static bool link_node(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    if (!tree->bpf)
        watch_node(tree, node);
    HASH_ADD(by_key, tree->by_key, key, sizeof node->key, node);
    if (!node->by_key.tbl)
        return false;
    HASH_ADD_KEYPTR(by_path, tree->by_path, node->path, strlen(node->path), node);
    if (!node->by_path.tbl) {
        HASH_DELETE(by_key, tree->by_key, node);
        return false;
    }
    if (node->parent)
        LIST_INSERT_HEAD(&node->parent->children, node, sibling);
    return true;
}

/* All that users make in a delegated cgroup is one tenant's, whatever subordinate ids it uses. */
static uint64_t tenant_of(struct pmc_cgroup_node *parent, struct pmc_cgroup_sighting sighting)
{
    if (parent->tenant_below)
        return parent->tenant_below;
    if (!sighting.maker)
        return 0;
    if (parent->tenant)
        return parent->tenant;
    if (!parent->delegate)
        parent->delegate = sighting.owner;
    return parent->delegate ? parent->delegate : sighting.maker;
}

static void identify(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    const struct pmc_cgroup_node *parent = node->parent;
    bool parent_is_trusted = parent->trusted == strlen(parent->path);
    struct pmc_cgroup_layout layout;

    node->trusted = parent_is_trusted && !node->tenant ? strlen(node->path) : parent->trusted;
    pmc_cgroup_layout_read(node->path, node->trusted, &layout);
    node->roles = layout.roles;
    node->tenant_below = parent->tenant_below;
    if (!is_container(node))
        return;
    node->tenant_below = node->tenant ? node->tenant : PMC_BPF_CONTAINER | node->id;
    pmc_container_id_add(&tree->container_ids, layout.container_id, node->tenant, node->id);
}

static struct pmc_cgroup_node *add_node(struct pmc_cgroup_tree *tree,
                                        struct pmc_cgroup_node *parent, const char *path,
                                        struct pmc_cgroup_sighting sighting)
{
    uint64_t tenant = tenant_of(parent, sighting);

    if (!pmc_shares_take(&tree->shares, tenant, size_of(tree, path))) {
        tree->refused++;
        pmc_cgroup_tree_missed(tree, tenant, PMC_LOSS_ROOM, NULL);
        return NULL;
    }
    struct pmc_cgroup_node *node = new_node(parent, path, sighting.id);
    if (!node || !link_node(tree, node)) {
        pmc_cgroup_tree_note_trouble(tree, path);
        pmc_shares_return(&tree->shares, tenant, size_of(tree, path));
        free(node);
        return NULL;
    }
    node->tenant = tenant;
    identify(tree, node);
    node->row_since_birth = sighting.has_row;
    announce(tree, node, PMC_CGROUP_CAME);
    review_row(tree, node);
    return node;
}

struct pmc_cgroup_node *pmc_cgroup_tree_add(struct pmc_cgroup_tree *tree,
                                            struct pmc_cgroup_node *parent,
                                            struct pmc_cgroup_sighting sighting)
{
    char path[PMC_LONGEST_CGROUP];
    struct pmc_cgroup_node *node = NULL;

    if (pmc_cgroup_child_path(path, parent, sighting.name)) {
        struct pmc_cgroup_node *known = pmc_cgroup_tree_at(tree, path);

        /* A scan may have run ahead, and found a later cgroup of that name. BPF's ids only rise. */
        if (known && known->id == sighting.id) {
            node = known;
        } else if (!known || !tree->bpf || known->id < sighting.id) {
            pmc_cgroup_tree_remove(tree, known);
            node = add_node(tree, parent, path, sighting);
        }
    }

    if (sighting.has_row && !node) {
        pmc_cgroup_tree_stand_in(tree, parent, sighting.id);
    } else if (sighting.has_row && !node->has_row) {
        pmc_bpf_remove_cgroup(tree->bpf, node->id);
        node->row_since_birth = false;
    }
    return node;
}

bool pmc_cgroup_tree_init(struct pmc_cgroup_tree *tree, uint64_t root_id)
{
    TAILQ_INIT(&tree->unscanned);
    TAILQ_INIT(&tree->removed);
    pmc_container_ids_init(&tree->container_ids);

    struct pmc_cgroup_node *root = new_node(NULL, "/", root_id);
    if (!root || !link_node(tree, root)) {
        free(root);
        return false;
    }
    root->trusted = strlen(root->path);
    tree->root = root;
    return add_row(tree, root);
}

void pmc_cgroup_tree_clear(struct pmc_cgroup_tree *tree)
{
    struct pmc_cgroup_node *node = tree->by_key;

    HASH_CLEAR(by_path, tree->by_path);
    HASH_CLEAR(by_key, tree->by_key);
    while (node) {
        struct pmc_cgroup_node *next = node->by_key.next;

        free(node);
        node = next;
    }
    pmc_shares_clear(&tree->shares);
    pmc_container_ids_clear(&tree->container_ids);
}
