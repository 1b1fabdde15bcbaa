/*
 * The names of this node's pods and containers, from the links that the kubelet keeps for their
 * logs. The links are only read, never followed.
 */
#pragma once

#include "layout.h"
#include "pmc/host.h"

/* Borrowed until the loop's next turn. The last is NULL for what is no named container. */
struct pmc_pod_name {
    const char *namespace, *pod, *container;
};

/* What one link says. Each text is in `buffer`, and `id` may be cut short or empty. */
struct pmc_log_link {
    struct pmc_pod_name name;
    const char *pod_uid;
    char id[PMC_CONTAINER_ID_LENGTH + 1];
    char buffer[PATH_MAX];
};

/* POD_NAMESPACE_CONTAINER-ID.log, which leads to .../NAMESPACE_POD_UID/CONTAINER/N.log. */
bool pmc_log_link_parse(struct pmc_log_link *link, const char *name, const char *target);

/* Its owner fills the first three members and zeroes the rest. */
struct pmc_pod_names {
    const struct pmc_host *host;
    void (*changed)(void *data); /* there are new names */
    void *data;

    bool started;
    int inotify;
    struct pmc_watch watch;
    struct pmc_timer retry;
    struct pmc_error trouble; /* why the folder cannot be read */
    struct pmc_named_pod *by_uid;
    struct pmc_named_container *by_link;
};

/* Does nothing if it has started, or if the host has no `container_logs`. */
void pmc_pod_names_start(struct pmc_pod_names *names);
void pmc_pod_names_end(struct pmc_pod_names *names);

/* False if the cgroup is in no pod that has a link. */
bool pmc_pod_names_find(const struct pmc_pod_names *names, const struct pmc_cgroup_layout *layout,
                        struct pmc_pod_name *name);
