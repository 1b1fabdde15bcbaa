/*
 * The seam to BPF, as kernel.h is to perf_event: the daemon's one object, with its maps and its
 * programs. A test replaces these functions by linking its own. On failure errno says why.
 */
#pragma once

#include "pmc/bpf_layout.h"
#include "pmc/error.h"

enum { PMC_BPF_DESCRIPTORS = 32 }; /* the most that it holds */

struct pmc_bpf;

/* Loads and attaches the programs, which takes a tenth of a second. Any thread may call. */
struct pmc_bpf *pmc_bpf_load(struct pmc_error *error);
void pmc_bpf_free(struct pmc_bpf *bpf);

/* The memory that is shared with the programs. NULL for a CPU that the kernel does not have. */
struct pmc_bpf_shared *pmc_bpf_shared(struct pmc_bpf *bpf);
struct pmc_bpf_cpu *pmc_bpf_cpu(struct pmc_bpf *bpf, int cpu);

/* Puts an event behind a CPU's column, where it stays open; -1 takes it away. */
bool pmc_bpf_set_event(struct pmc_bpf *bpf, int cpu, size_t column, int fd);
/*
 * Has a CPU move its cached rows to its table, fill in its `readings`, and go on as `mode` says.
 * That interrupts it once. For a CPU that is offline it moves the rows, and returns false.
 */
bool pmc_bpf_flush(struct pmc_bpf *bpf, const struct pmc_bpf_flush *mode);
/* Takes up to `*count` entries out of a table, from `*position`, at first 0. False at its end. */
bool pmc_bpf_take_entries(struct pmc_bpf *bpf, unsigned table, uint32_t *position,
                          struct pmc_bpf_key *keys, struct pmc_bpf_block *blocks, uint32_t *count);

/* Gives a cgroup a row. Whatever is made below it is the tenant's, unless that is 0. */
bool pmc_bpf_add_cgroup(struct pmc_bpf *bpf, uint64_t cgroup, uint64_t tenant);
/* From the next flush, its work counts for the nearest ancestor that has a row. */
void pmc_bpf_remove_cgroup(struct pmc_bpf *bpf, uint64_t cgroup);

typedef void pmc_bpf_hear(void *data, const struct pmc_bpf_notification *notification);

/* Readable while there are notifications. */
int pmc_bpf_descriptor(const struct pmc_bpf *bpf);
/* Passes them on, but no more than the ring holds. */
void pmc_bpf_read_notifications(struct pmc_bpf *bpf, pmc_bpf_hear *hear, void *data);
