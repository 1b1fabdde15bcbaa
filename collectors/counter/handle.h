/*
 * A set as it is open in one place, and all that it has counted there. Its users never reset it:
 * each keeps a baseline. Fetching and pmc_handle_growth are for any thread, and the rest for the
 * loop's.
 */
#pragma once

#include <pthread.h>

#include "perf_group.h"
#include "pmc/background.h"
#include "set.h"

/* The times of a handle, or of a baseline on it. They only grow. */
struct pmc_handle_times {
    uint64_t enabled, running;
    uint64_t unseen, lost; /* as in pmc_delta */
};

/* A user's link from one of its rows to a handle. */
struct pmc_cursor {
    struct pmc_cursor *next; /* of the same row */
    struct pmc_handle *handle;
    const struct pmc_object *owner;
    bool counting; /* what the handle has gained is for the row */
    LIST_ENTRY(pmc_cursor) link;
    struct pmc_handle_times times;
    uint64_t values[]; /* by the user's events */
};

struct pmc_handle {
    struct pmc_shared_set *set;
    struct pmc_perf_group *group;
    struct pmc_irq_filter *filter; /* or NULL */
    const char *cgroup;            /* that it counts, or NULL */
    LIST_HEAD(, pmc_cursor) cursors;
    size_t holders; /* those, and BPF */
    size_t running_users;
    enum pmc_group_state when_on; /* the rotation's word */

    struct pmc_handle *next_queued;
    bool queued;
    uint64_t flushed_in; /* the last fetch in which BPF brought its counts */
    LIST_ENTRY(pmc_handle) rotation_link, narrow_link;
    struct pmc_work closing;
    struct pmc_counters *counters;
    size_t closing_descriptors;

    pthread_mutex_t lock; /* covers the rest, and the calls on `group` */
    unsigned problems;    /* at the last read, as enum pmc_problem */
    struct pmc_handle_times times;
    struct pmc_member_count {
        uint64_t total;     /* or the level of a snapshot */
        uint64_t last_read; /* the kernel's own count */
        uint64_t still_for; /* the running time since it last advanced */
    } members[];
};

/*
 * The handle that is open on that whole CPU, or else a new one that is off. It borrows `cgroup`.
 * On failure errno says why, and `culprit` is a member's index or their count.
 */
struct pmc_handle *pmc_handle_open(struct pmc_shared_set *set, struct pmc_perf_target target,
                                   const char *cgroup, size_t *culprit);
void pmc_handle_release(struct pmc_handle *handle, bool slow_to_close);

/* Counts a user in or out, and says whether it was the first or the last. Switches nothing. */
bool pmc_handle_add_runner(struct pmc_handle *handle);
bool pmc_handle_remove_runner(struct pmc_handle *handle);
/* Brings the kernel's group into line with `running_users` and `when_on`. */
void pmc_handle_switch(struct pmc_handle *handle);

void pmc_handle_queue(struct pmc_handle *handle);
/* Reads it now. False if that failed. */
bool pmc_handle_fetch(struct pmc_handle *handle);
/* Takes a read that BPF has made, in place of a fetch. False if only a fetch will do. */
bool pmc_handle_accept(struct pmc_handle *handle, struct pmc_sample *sample);
/*
 * Adds what a set's events have gained since a baseline to `delta`, and moves the baseline up.
 * Returns enum pmc_problem.
 */
unsigned pmc_handle_growth(struct pmc_handle *handle, const struct pmc_set *set,
                           struct pmc_handle_times *times, uint64_t *values,
                           struct pmc_delta *delta);

bool pmc_handle_is_dead(struct pmc_handle *handle);
/* How long its narrowest register can go unread; INT64_MAX if none is narrow. */
int64_t pmc_handle_longest_unread(const struct pmc_handle *handle);
