/*
 * Counting every cgroup at once. A set is open once on each CPU, as for the host, and at each
 * switch between cgroups one BPF program gives the growth of all such sets to the cgroup that ran.
 * A fetch flushes every CPU and then drains those rows. For the loop's thread alone.
 */
#pragma once

#include "pmc/bpf.h"
#include "pmc/counter.h"

/* What a cgroup, with those below it that have no row, has gained on some CPUs. */
struct pmc_attributed_row {
    uint64_t cgroup;    /* or PMC_BPF_NO_ONE */
    uint64_t neighbour; /* 0, or whom it waited for: then the first cell is that time */
    int cpu;            /* one of those CPUs */
    const __u64 *cells;
};

/* Where the rows go. None of these may fetch, start or stop. */
struct pmc_attribution_sink {
    void (*begin)(void *data);
    void (*take)(void *data, const struct pmc_attributed_row *row);
    /* All that happened before `flushed` has been taken, unless rows were `lost`. */
    void (*end)(void *data, int64_t flushed, bool lost);
    void *data;
};

/* Borrows both. There is one at most; free it after its users. */
struct pmc_attribution *pmc_attribution_new(struct pmc_counters *counters, struct pmc_bpf *bpf,
                                            struct pmc_attribution_sink sink);
void pmc_attribution_free(struct pmc_attribution *attribution);

/* Has the next pmc_counters_fetch drain the rows. */
void pmc_attribution_queue(struct pmc_attribution *attribution);
/* Drains them now. */
void pmc_attribution_drain(struct pmc_attribution *attribution);

/* Takes the counts of a counter on whole CPUs by cgroup. */
struct pmc_attribution_user *pmc_attribution_of_counter(struct pmc_attribution *attribution,
                                                        const struct pmc_counter *counter,
                                                        struct pmc_error *error);
/* Takes the time that tasks wait on some CPUs, or on all for an empty set. Borrows them. */
struct pmc_attribution_user *pmc_attribution_of_waits(struct pmc_attribution *attribution,
                                                      const struct pmc_cpus *cpus,
                                                      struct pmc_error *error);
/* A user that is freed as it runs gets no last rows. */
void pmc_attribution_user_free(struct pmc_attribution_user *user);

/* Start it after its counter, and stop it before. Either drains first, so no one loses a count. */
void pmc_attribution_run(struct pmc_attribution_user *user, bool running);
/* After its counter has gained or lost handles, or CPUs have come or gone. */
void pmc_attribution_update(struct pmc_attribution_user *user);

/* Whether a row is for this user, and if so for which of its counter's scopes. */
bool pmc_attribution_covers(const struct pmc_attribution_user *user,
                            const struct pmc_attributed_row *row, uint64_t *scope);
/* A row's counts of the user's events. The times are those for which the cgroup ran. */
void pmc_attribution_delta(const struct pmc_attribution_user *user,
                           const struct pmc_attributed_row *row, struct pmc_delta *delta);
