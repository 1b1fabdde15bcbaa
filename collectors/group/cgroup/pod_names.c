#include "pod_names.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>

#include "pmc/duration.h"

#define RETRY_INTERVAL (10 * PMC_SECOND)

enum {
    CHANGES = IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_ONLYDIR,
    SHORTEST_ID = 4, /* that tells a pod's containers apart */
    MOST_LINKS = 65536,
};

struct pmc_named_pod {
    char *uid, *namespace, *name;
    LIST_HEAD(, pmc_named_container) containers;
    UT_hash_handle hh;
};

struct pmc_named_container {
    char *link_name, *name;
    char id[PMC_CONTAINER_ID_LENGTH + 1];
    struct pmc_named_pod *pod;
    LIST_ENTRY(pmc_named_container) link;
    UT_hash_handle hh;
};

/* Cuts a text at its last separator, and returns what came after; or NULL. */
static char *cut_last(char *text, char separator)
{
    char *at = text ? strrchr(text, separator) : NULL;

    if (!at || !at[1])
        return NULL;
    *at = '\0';
    return at + 1;
}

/* The kubelet cuts the link's name at 255 bytes, so only its target is sure to have the names. */
bool pmc_log_link_parse(struct pmc_log_link *link, const char *name, const char *target)
{
    snprintf(link->buffer, sizeof link->buffer, "%s", target);
    if (!cut_last(link->buffer, '/'))
        return false;
    link->name.container = cut_last(link->buffer, '/');

    char *folder = cut_last(link->buffer, '/');
    link->pod_uid = cut_last(folder, '_');
    link->name.pod = cut_last(folder, '_');
    link->name.namespace = folder;
    if (!link->name.container || !link->pod_uid || !link->name.pod || !*folder)
        return false;

    size_t before_id = strlen(link->name.pod) + strlen(folder) + strlen(link->name.container) + 3;
    const char *id = before_id < strlen(name) ? name + before_id : "";
    snprintf(link->id, sizeof link->id, "%.*s", (int)strspn(id, "0123456789abcdef"), id);
    return true;
}

static void free_pod(struct pmc_named_pod *pod)
{
    free(pod->uid);
    free(pod->namespace);
    free(pod->name);
    free(pod);
}

static struct pmc_named_pod *find_pod(const struct pmc_pod_names *names, const char *uid)
{
    struct pmc_named_pod *pod;

    HASH_FIND_STR(names->by_uid, uid, pod);
    return pod;
}

static struct pmc_named_pod *add_pod(struct pmc_pod_names *names, const struct pmc_log_link *link)
{
    struct pmc_named_pod *pod = calloc(1, sizeof *pod);

    if (!pod)
        return NULL;
    pod->uid = strdup(link->pod_uid);
    pod->namespace = strdup(link->name.namespace);
    pod->name = strdup(link->name.pod);
    if (pod->uid && pod->namespace && pod->name)
        HASH_ADD_KEYPTR(hh, names->by_uid, pod->uid, strlen(pod->uid), pod);
    if (pod->hh.tbl)
        return pod;
    free_pod(pod);
    return NULL;
}

static void remove_container(struct pmc_pod_names *names, struct pmc_named_container *container)
{
    struct pmc_named_pod *pod = container->pod;

    if (container->hh.tbl)
        HASH_DEL(names->by_link, container); // NOLINT(clang-analyzer-core.NullDereference)
    LIST_REMOVE(container, link);
    free(container->link_name);
    free(container->name);
    free(container);
    if (LIST_EMPTY(&pod->containers)) {
        HASH_DEL(names->by_uid, pod); // NOLINT(clang-analyzer-core.NullDereference)
        free_pod(pod);
    }
}

static void add_container(struct pmc_pod_names *names, const char *link_name,
                          const struct pmc_log_link *link)
{
    struct pmc_named_container *container = calloc(1, sizeof *container);
    struct pmc_named_pod *pod = find_pod(names, link->pod_uid);

    if (!container || (!pod && !(pod = add_pod(names, link)))) {
        free(container);
        return;
    }
    container->pod = pod;
    LIST_INSERT_HEAD(&pod->containers, container, link);
    container->link_name = strdup(link_name);
    container->name = strdup(link->name.container);
    memcpy(container->id, link->id, sizeof container->id);
    if (container->link_name && container->name)
        HASH_ADD_KEYPTR(hh, names->by_link, container->link_name, strlen(link_name), container);
    if (!container->hh.tbl)
        remove_container(names, container);
}

/* Goes by what is there now. */
static void look_at(struct pmc_pod_names *names, const char *link_name)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    struct pmc_named_container *known;
    struct pmc_log_link link;

    HASH_FIND_STR(names->by_link, link_name, known);
    if (known)
        remove_container(names, known);
    snprintf(path, sizeof path, "%s/%s", names->host->container_logs, link_name);
    if (HASH_COUNT(names->by_link) < MOST_LINKS && readlink(path, target, sizeof target - 1) > 0 &&
        pmc_log_link_parse(&link, link_name, target))
        add_container(names, link_name, &link);
}

static void forget_all(struct pmc_pod_names *names)
{
    while (names->by_link)
        remove_container(names, names->by_link); // NOLINT(clang-analyzer-unix.Malloc)
}

/* The folder may be yet to come, as on a node whose kubelet has never run. */
static void read_folder(struct pmc_pod_names *names)
{
    const char *path = names->host->container_logs;
    DIR *folder = inotify_add_watch(names->inotify, path, CHANGES) >= 0 ? opendir(path) : NULL;

    if (!folder) {
        pmc_error_set(&names->trouble, errno == ENOENT ? PMC_OFFLINE : pmc_errno_kind(errno),
                      "point --path.container-logs at the kubelet's /var/log/containers",
                      "pods have no names, since %s cannot be watched: %m", path);
        pmc_loop_schedule(names->host->loop, &names->retry, pmc_now() + RETRY_INTERVAL);
        return;
    }
    names->trouble.kind = PMC_NO_ERROR;
    forget_all(names);
    for (const struct dirent *entry; (entry = readdir(folder));)
        look_at(names, entry->d_name);
    closedir(folder);
}

static void retry(void *data)
{
    struct pmc_pod_names *names = data;

    read_folder(names);
    names->changed(names->data);
}

static void notified(void *data)
{
    struct pmc_pod_names *names = data;
    _Alignas(struct inotify_event) char buffer[16 << 10];
    ssize_t length = read(names->inotify, buffer, sizeof buffer);

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);

        if (event->len)
            look_at(names, event->name);
        else
            read_folder(names); /* events were lost, or the folder has gone */
        at += (ssize_t)(sizeof *event + event->len);
    }
    names->changed(names->data);
}

void pmc_pod_names_start(struct pmc_pod_names *names)
{
    if (names->started || !names->host->container_logs)
        return;
    names->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (names->inotify < 0) {
        pmc_error_set(&names->trouble, PMC_LIMIT, "raise the sysctl fs.inotify.max_user_instances",
                      "pods have no names, since their links cannot be watched: %m");
        return;
    }
    names->started = true;
    names->watch = (struct pmc_watch){notified, names};
    names->retry = (struct pmc_timer){.fire = retry, .data = names};
    if (pmc_loop_watch(names->host->loop, names->inotify, &names->watch, &names->trouble))
        read_folder(names);
}

void pmc_pod_names_end(struct pmc_pod_names *names)
{
    if (!names->started)
        return;
    pmc_loop_schedule(names->host->loop, &names->retry, 0);
    pmc_loop_unwatch(names->host->loop, names->inotify);
    close(names->inotify);
    forget_all(names);
    names->started = false;
}

bool pmc_pod_names_find(const struct pmc_pod_names *names, const struct pmc_cgroup_layout *layout,
                        struct pmc_pod_name *name)
{
    const struct pmc_named_pod *pod = find_pod(names, layout->pod_uid);
    const struct pmc_named_container *container;

    *name = (struct pmc_pod_name){0};
    if (!pod)
        return false;
    name->namespace = pod->namespace;
    name->pod = pod->name;
    LIST_FOREACH(container, &pod->containers, link) {
        size_t length = strlen(container->id);

        if (length >= SHORTEST_ID && strncmp(layout->container_id, container->id, length) == 0)
            name->container = container->name;
    }
    return true;
}
