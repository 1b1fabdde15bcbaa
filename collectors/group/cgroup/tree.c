#include "tree.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hierarchy.h"

enum { LONGEST_PATH = PATH_MAX / 2 };

STAILQ_HEAD(node_queue, pmc_cgroup_node);

static void note_trouble(struct pmc_cgroup_tree *tree, const char *path)
{
    if (errno == ENOSPC)
        pmc_error_set(&tree->trouble, PMC_LIMIT, "raise the sysctl fs.inotify.max_user_watches",
                      "there is no inotify watch left for the cgroup %s", path);
    else if (errno != ENOENT && errno != ENODEV)
        pmc_error_set(&tree->trouble, pmc_errno_kind(errno), "let the daemon read every cgroup",
                      "cannot look into the cgroup %s: %m", path);
}

/* False if it is too long. A name of NAME_MAX bytes may be one that BPF's news has cut short. */
static bool join(char path[LONGEST_PATH], const struct pmc_cgroup_node *parent, const char *name)
{
    return parent->path[0] == '/' && strlen(name) < NAME_MAX &&
           snprintf(path, LONGEST_PATH, "%s/%s", parent->parent ? parent->path : "", name) <
               LONGEST_PATH;
}

static struct pmc_cgroup_node *at_path(const struct pmc_cgroup_tree *tree, const char *path)
{
    struct pmc_cgroup_node *node;

    HASH_FIND(by_path, tree->by_path, path, strlen(path), node);
    return node;
}

struct pmc_cgroup_node *pmc_cgroup_tree_find(const struct pmc_cgroup_tree *tree, uint64_t id)
{
    struct pmc_cgroup_node *node;

    HASH_FIND(by_key, tree->by_key, &id, sizeof id, node);
    return node;
}

static void remove_leaf(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    node->removed = pmc_now();
    LIST_REMOVE(node, sibling);
    HASH_DELETE(by_path, tree->by_path, node); // NOLINT(clang-analyzer-core.NullDereference)
    STAILQ_INSERT_TAIL(&tree->removed, node, queue);
    if (!tree->feed)
        inotify_rm_watch(tree->inotify, (int)node->key);
    tree->changed(tree->data, node);
}

static void remove_subtree(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *top)
{
    for (struct pmc_cgroup_node *node = top; top && top->parent && !top->removed;
         node = node->parent) {
        while (!LIST_EMPTY(&node->children))
            node = LIST_FIRST(&node->children);
        remove_leaf(tree, node);
    }
}

static bool enter(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node)
{
    HASH_ADD(by_key, tree->by_key, key, sizeof node->key, node);
    if (!node->by_key.tbl)
        return false;
    HASH_ADD_KEYPTR(by_path, tree->by_path, node->path, strlen(node->path), node);
    if (!node->by_path.tbl)
        HASH_DELETE(by_key, tree->by_key, node);
    else if (node->parent)
        LIST_INSERT_HEAD(&node->parent->children, node, sibling);
    return node->by_path.tbl;
}

/* The node for this cgroup, in place of any older one with its path. */
static struct pmc_cgroup_node *add(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *parent,
                                   const char *name, uint64_t id)
{
    char path[LONGEST_PATH] = "/", full[PATH_MAX + LONGEST_PATH];

    if (parent && !join(path, parent, name))
        snprintf(path, sizeof path, "%" PRIu64, id);
    struct pmc_cgroup_node *node = at_path(tree, path);
    if (node && node->id == id)
        return node;
    remove_subtree(tree, node);

    if (!(node = calloc(1, sizeof *node + strlen(path) + 1))) {
        note_trouble(tree, path);
        return NULL;
    }
    *node = (struct pmc_cgroup_node){.id = id, .key = id, .parent = parent};
    memcpy(node->path, path, strlen(path) + 1);
    if (!tree->feed) {
        snprintf(full, sizeof full, "%s%s", tree->mount, path);
        node->key = inotify_add_watch(tree->inotify, full, PMC_CGROUP_CHANGES);
        if ((int)node->key < 0)
            note_trouble(tree, path);
    }
    if (!enter(tree, node)) {
        note_trouble(tree, path);
        free(node);
        return NULL;
    }
    tree->changed(tree->data, node);
    return node;
}

int pmc_cgroup_tree_open(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node)
{
    char full[PATH_MAX + LONGEST_PATH];
    struct stat status;

    snprintf(full, sizeof full, "%s%s", tree->mount, node->path);
    int fd = open(full, PMC_CGROUP_OPEN_FLAGS);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_dev == tree->device && status.st_ino == node->id))
        return fd;
    close(fd);
    errno = ENOENT; /* it has been made anew, or is hidden under a mount */
    return -1;
}

/* With BPF, what runs in a cgroup that we do not know is missing from those above it. */
static void note_too_long(struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *node)
{
    while (node && !node->data)
        node = node->parent;
    if (node && tree->feed)
        pmc_error_set(&tree->trouble, PMC_LIMIT, "remove that cgroup, and arm the group anew",
                      "a cgroup has too long a name or path to be looked into, below %s",
                      node->path);
}

/* Brings one node's children into line with its directory, and queues them. */
static void scan_children(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *node,
                          struct node_queue *queue)
{
    int fd = pmc_cgroup_tree_open(tree, node);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    struct pmc_cgroup_node *child, *next;

    if (!folder) {
        note_trouble(tree, node->path);
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0 &&
            (child = add(tree, node, entry->d_name, entry->d_ino)))
            child->seen = true;
    closedir(folder);

    for (child = LIST_FIRST(&node->children); child; child = next) {
        next = LIST_NEXT(child, sibling);
        if (child->seen)
            STAILQ_INSERT_TAIL(queue, child, queue);
        else
            remove_subtree(tree, child);
        child->seen = false;
    }
}

static void scan(struct pmc_cgroup_tree *tree, struct pmc_cgroup_node *top)
{
    struct node_queue queue = STAILQ_HEAD_INITIALIZER(queue);

    for (struct pmc_cgroup_node *node = top; node; node = STAILQ_FIRST(&queue)) {
        if (node != top)
            STAILQ_REMOVE_HEAD(&queue, queue);
        if (node->path[0] == '/')
            scan_children(tree, node, &queue);
        else
            note_too_long(tree, node);
    }
}

/* A scan may have run ahead of the news, and found a later cgroup of that name. Ids only rise. */
static bool is_outdated(const struct pmc_cgroup_tree *tree, const struct pmc_cgroup_node *parent,
                        const char *name, uint64_t id)
{
    char path[LONGEST_PATH];
    const struct pmc_cgroup_node *known = join(path, parent, name) ? at_path(tree, path) : NULL;

    return known && known->id > id;
}

static void hear_bpf(void *data, uint64_t id, uint64_t parent_id, const char *name)
{
    struct pmc_cgroup_tree *tree = data;
    struct pmc_cgroup_node *node = pmc_cgroup_tree_find(tree, id);
    struct pmc_cgroup_node *parent = name ? pmc_cgroup_tree_find(tree, parent_id) : NULL;

    /* One whose parent is unknown lies outside our mount. */
    if (!name)
        remove_subtree(tree, node);
    else if (!node && parent && !parent->removed && !is_outdated(tree, parent, name, id))
        add(tree, parent, name, id);
}

static void hear_inotify(struct pmc_cgroup_tree *tree, const struct inotify_event *event)
{
    struct pmc_cgroup_node *parent = pmc_cgroup_tree_find(tree, event->wd), *node;
    char path[LONGEST_PATH], full[PATH_MAX + LONGEST_PATH];
    struct stat status;

    if (!parent || parent->removed || !(event->mask & IN_ISDIR) || !event->len ||
        !join(path, parent, event->name))
        return;
    /* The news may be old, so go by what is there now. */
    snprintf(full, sizeof full, "%s%s", tree->mount, path);
    if (stat(full, &status) != 0)
        remove_subtree(tree, at_path(tree, path));
    else if ((node = add(tree, parent, event->name, status.st_ino)))
        scan(tree, node);
}

static bool read_inotify(struct pmc_cgroup_tree *tree)
{
    _Alignas(struct inotify_event) char buffer[PMC_INOTIFY_BUFFER];
    bool whole = true;

    for (ssize_t length; (length = read(tree->inotify, buffer, sizeof buffer)) > 0;) {
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(buffer + at);

            whole &= !(event->mask & IN_Q_OVERFLOW);
            hear_inotify(tree, event);
            at += sizeof *event + event->len;
        }
        /* Nothing looks for these, and a renamed cgroup's watch may be given out again. */
        pmc_cgroup_tree_forget(tree, INT64_MAX);
    }
    return whole;
}

bool pmc_cgroup_tree_read(struct pmc_cgroup_tree *tree)
{
    bool whole = tree->feed ? pmc_bpf_feed_read(tree->feed) : read_inotify(tree);

    if (!whole)
        scan(tree, tree->root);
    return whole;
}

bool pmc_cgroup_tree_forget(struct pmc_cgroup_tree *tree, int64_t time)
{
    const struct pmc_cgroup_node *first = STAILQ_FIRST(&tree->removed);
    bool any = first && first->removed <= time;

    for (struct pmc_cgroup_node *node;
         (node = STAILQ_FIRST(&tree->removed)) && node->removed <= time;) {
        STAILQ_REMOVE_HEAD(&tree->removed, queue);
        HASH_DELETE(by_key, tree->by_key, node); // NOLINT(clang-analyzer-core.NullDereference)
        free(node);
    }
    return any;
}

bool pmc_cgroup_tree_use_bpf(struct pmc_cgroup_tree *tree, struct pmc_error *error)
{
    int version = pmc_hierarchy_find(tree->host, tree->mount, error);

    if (version == 1)
        return pmc_fail(error, PMC_UNSUPPORTED, "boot with systemd.unified_cgroup_hierarchy=1",
                        "BPF knows only cgroups of version 2, and perf_event is on version 1");
    return version && (tree->feed = pmc_bpf_feed_new(hear_bpf, tree, error));
}

bool pmc_cgroup_tree_start(struct pmc_cgroup_tree *tree, struct pmc_error *error)
{
    struct stat status;

    if (!pmc_hierarchy_find(tree->host, tree->mount, error))
        return false;
    if (stat(tree->mount, &status) != 0)
        return pmc_fail(error, pmc_errno_kind(errno), "let the daemon read every cgroup", "%s: %m",
                        tree->mount);
    tree->device = status.st_dev;
    tree->inotify = tree->feed ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (!tree->feed && tree->inotify < 0)
        return pmc_fail(error, PMC_LIMIT, "raise the sysctl fs.inotify.max_user_instances",
                        "cannot watch the cgroups: %m");

    STAILQ_INIT(&tree->removed);
    tree->watch = (struct pmc_watch){tree->ready, tree->data};
    if (!pmc_loop_watch(tree->host->loop,
                        tree->feed ? pmc_bpf_feed_descriptor(tree->feed) : tree->inotify,
                        &tree->watch, error))
        return false;
    if (!(tree->root = add(tree, NULL, NULL, status.st_ino)))
        return pmc_fail_memory(error);
    scan(tree, tree->root);
    return true;
}

void pmc_cgroup_tree_end(struct pmc_cgroup_tree *tree)
{
    struct pmc_cgroup_node *node = tree->by_key;

    if (tree->watch.ready)
        pmc_loop_unwatch(tree->host->loop,
                         tree->feed ? pmc_bpf_feed_descriptor(tree->feed) : tree->inotify);
    if (tree->watch.ready && !tree->feed)
        close(tree->inotify);
    pmc_bpf_feed_free(tree->feed);
    HASH_CLEAR(by_path, tree->by_path);
    HASH_CLEAR(by_key, tree->by_key);
    for (struct pmc_cgroup_node *next; node; node = next) {
        next = node->by_key.next;
        free(node);
    }
    *tree = (struct pmc_cgroup_tree){tree->host, tree->changed, tree->ready, .data = tree->data};
}
