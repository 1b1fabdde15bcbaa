/*
 * Keeps the daemon's one cgroup tree up to date, through its one BPF program if it can. Both exist
 * only while someone listens.
 */
#pragma once

#include "notifications.h"
#include "pmc/background.h"
#include "pmc/waiter.h"

struct pmc_cgroup_follower {
    struct pmc_host *host;
    struct pmc_counters *counters;

    /* BPF is loaded on another thread, and then kept for a while for whoever asked. */
    struct pmc_background *loader;
    struct pmc_work load;
    struct pmc_waiters waiters;
    enum { PMC_NOT_LOADED, PMC_LOADING, PMC_LOADED } load_state;
    struct pmc_bpf *loaded; /* NULL if that failed */
    struct pmc_error why_not_bpf;
    struct pmc_timer unload;

    /* While someone listens. */
    struct pmc_cgroup_tree *tree;
    struct pmc_attribution *attribution; /* NULL without BPF */
    struct pmc_cgroup_notifications notifications;
    struct pmc_watch watch;
    struct pmc_timer drain, scan;
    int64_t scan_time; /* that the one under way has taken */
    int64_t next_scan; /* at the earliest */
};

bool pmc_cgroup_follower_init(struct pmc_cgroup_follower *follower, struct pmc_host *host,
                              struct pmc_counters *counters, struct pmc_error *error);
/* Safe on one that is zeroed. */
void pmc_cgroup_follower_end(struct pmc_cgroup_follower *follower);

/* As pmc_kind's `prepare`, for one who is about to listen. */
struct pmc_waiters *pmc_cgroup_follower_prepare(struct pmc_cgroup_follower *follower);
/* Afterwards the tree has the cgroups that exist. The listener hears only of later changes. */
bool pmc_cgroup_follower_listen(struct pmc_cgroup_follower *follower,
                                struct pmc_cgroup_listener *listener, struct pmc_error *error);
/* After its subscriptions have ended. */
void pmc_cgroup_follower_leave(struct pmc_cgroup_follower *follower,
                               struct pmc_cgroup_listener *listener);

/* Reads the notifications that the loop has yet to deliver. */
void pmc_cgroup_follower_catch_up(struct pmc_cgroup_follower *follower);
/* Drains BPF's rows at the loop's next turn, as is needed for a late row to take effect. */
void pmc_cgroup_follower_drain_soon(struct pmc_cgroup_follower *follower);
/* The same within a quarter of a second, for what a tenant can cause at will. */
void pmc_cgroup_follower_drain_later(struct pmc_cgroup_follower *follower);
