/* What the BPF programs and the daemon both know. */
#pragma once

#include <linux/types.h>

/* The constants that the verifier folds into the counting program. */
struct pmc_bpf_settings {
    __u32 events;
    __u32 shares_pmu;
};

struct pmc_bpf_key {
    __u64 cgroup, scope;
};

/* The time waited is kept apart, so that a row that is read halfway through a change is not scaled.
 */
struct pmc_bpf_row {
    __u64 running, waited;
    __u64 values[];
};

/* What a CPU has given to cgroups so far. */
struct pmc_bpf_cpu {
    struct pmc_bpf_key key; /* of the cgroup that is running */
    __u64 mode, busy, dropped;
    __u64 clock; /* while it yields */
    __u64 enabled, running;
    __u64 values[];
};

/* The first argument of the `flush` program; the second is the CPU's scope. */
enum pmc_bpf_mode { PMC_BPF_OFF, PMC_BPF_ON, PMC_BPF_YIELDS, PMC_BPF_REOPENED };
/* What it returns, as bits. */
enum { PMC_BPF_TIME_MOVED = 1 << 0, PMC_BPF_DROPPED = 1 << 1 };

struct pmc_bpf_news {
    __u64 cgroup, parent;
    char name[256]; /* as long as it needs to be; absent for a cgroup that was removed */
};
