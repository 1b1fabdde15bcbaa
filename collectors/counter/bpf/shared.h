/* What the BPF programs and the daemon both know. */
#pragma once

#include <linux/types.h>

/* The constants that the verifier folds into the counting program. */
struct pmc_bpf_settings {
    __u32 events;
};

struct pmc_bpf_key {
    __u64 cgroup, scope;
};

struct pmc_bpf_row {
    __u64 time; /* for which the cgroup ran */
    __u64 values[];
};

/* What a CPU has given to cgroups so far. */
struct pmc_bpf_cpu {
    struct pmc_bpf_key key; /* of the cgroup that is running */
    __u64 pid;              /* of the task that is */
    __u64 mode, busy, dropped;
    __u64 time;
    __u64 values[];
};

/* The first argument of the `flush` program; the second is the CPU's scope. */
enum pmc_bpf_mode { PMC_BPF_OFF, PMC_BPF_ON, PMC_BPF_REOPENED };

struct pmc_bpf_news {
    __u64 cgroup, parent;
    char name[256]; /* as long as it needs to be; absent for a cgroup that was removed */
};
