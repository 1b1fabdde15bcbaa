/*
 * Counting every cgroup at once. A set is open once on each CPU, and at each switch between cgroups
 * a BPF program adds its growth to the row of the one that ran. For the loop's thread alone.
 */
#pragma once

#include "pmc/counter.h"

enum {
    PMC_BPF_ROWS = 16384,     /* of one set: one for each scope of each cgroup that has run */
    PMC_BPF_DESCRIPTORS = 16, /* the most that a program or a feed holds */
};

/* Opens on CPUs only, and needs the set's `program`. A read brings that CPU's rows up to date. */
extern const struct pmc_backend pmc_bpf_backend;

/* Loads and attaches the program for a set. `scope` says which row a CPU's counts go to. */
struct pmc_bpf_program *pmc_bpf_program_new(const struct pmc_set *set,
                                            uint64_t (*scope)(const void *data, int cpu),
                                            const void *data, struct pmc_error *error);
/* Free it after the set's handles. */
void pmc_bpf_program_free(struct pmc_bpf_program *program);

/*
 * Takes what a cgroup, without those below it, has counted since. False deletes its row. Each row
 * keeps one pointer for the taker, at first NULL, to spare it a lookup.
 */
typedef bool pmc_bpf_take(void *data, uint64_t cgroup, uint64_t scope, const void **cached,
                          const struct pmc_delta *delta);
/*
 * Calls `take` for each row that has grown, or for `all`. Returns enum pmc_read_news, in which
 * PMC_READ_LOST means that the rows ran out.
 */
unsigned pmc_bpf_program_read(struct pmc_bpf_program *program, bool all, pmc_bpf_take *take,
                              void *data);
/* Sets each row's `cached` to NULL again. */
void pmc_bpf_program_clear_cache(struct pmc_bpf_program *program);

/* Tells of each cgroup of version 2 that is made or removed, however briefly it lives. */
struct pmc_bpf_feed;

/* `name` is NULL for one that was removed. */
typedef void pmc_bpf_hear(void *data, uint64_t cgroup, uint64_t parent, const char *name);

struct pmc_bpf_feed *pmc_bpf_feed_new(pmc_bpf_hear *hear, void *data, struct pmc_error *error);
void pmc_bpf_feed_free(struct pmc_bpf_feed *feed);
/* Readable while there is news. */
int pmc_bpf_feed_descriptor(const struct pmc_bpf_feed *feed);
/* Calls `hear` for all the news. False if some was lost since the last call. */
bool pmc_bpf_feed_read(struct pmc_bpf_feed *feed);
