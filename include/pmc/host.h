/* The machine as every collector sees it. The exporter owns the one instance. */
#pragma once

#include "pmc/cpus.h"
#include "pmc/loop.h"

struct pmc_limits {
    int64_t series;
    int64_t objects;
    int64_t objects_per_job;
    int64_t events_per_job;
    int64_t spec_bytes_per_job;
    int64_t cgroups_per_user;
    int64_t history_bytes;
    double sampling_share; /* of one CPU */
    double workload_share; /* of each CPU */
    double scrapes_per_second;
    bool paces_scrapes; /* the configuration gives no scrapes_per_second */
};

/* Embedded in its owner, who fills the first two members. */
struct pmc_host_listener {
    /*
     * A CPU has come or gone, perhaps both; or KVM was loaded; or the limits are new. It may remove
     * this listener.
     */
    void (*changed)(void *data);
    void *data;
    LIST_ENTRY(pmc_host_listener) link;
};

struct pmc_host {
    const char *sysfs;
    const char *procfs;
    const char *container_logs; /* the kubelet's folder of links, or NULL */
    struct pmc_loop *loop;
    struct pmc_limits limits; /* a reload may change them */

    struct pmc_cpus possible;
    struct pmc_cpus isolated; /* isolcpus and nohz_full together */
    struct pmc_cpus online;
    unsigned generation; /* moves whenever `online` does */

    LIST_HEAD(, pmc_host_listener) listeners;
    int uevents; /* or -1 */
    struct pmc_watch hotplug;
    int online_fd;
    char online_text[4096];
};

/* Borrows the two paths. The limits start at zero. */
struct pmc_host *pmc_host_new(const char *sysfs, const char *procfs, struct pmc_error *error);
void pmc_host_free(struct pmc_host *host);

/* LIST_REMOVE ends it. */
void pmc_host_listen(struct pmc_host *host, struct pmc_host_listener *listener);
/* Tells the listeners. The host does so itself for each uevent about a CPU or KVM. */
void pmc_host_notify(struct pmc_host *host);
/*
 * Updates `online` with one system call, and tells the listeners if that changed it. This is for
 * whoever must not wait for the uevent, or gets none, as in a user namespace.
 */
void pmc_host_refresh(struct pmc_host *host);

/* The sysctl kernel.perf_event_paranoid, if it can be read. */
bool pmc_host_paranoia(const struct pmc_host *host, int *level);
/* Fills the error for a perf_event_open of `what` that failed with `number`; yields false. */
bool pmc_host_refusal(const struct pmc_host *host, const char *what, int number,
                      struct pmc_error *error);
