/* What the BPF programs and the daemon both know. */
#pragma once

#include <linux/types.h>

enum {
    PMC_BPF_COLUMNS = 512,    /* of a row: the three below, and the events of all sets */
    PMC_BPF_BLOCK = 16,       /* a row takes one entry of a table for each so many columns */
    PMC_BPF_ENTRIES = 16384,  /* of each of the two tables */
    PMC_BPF_CGROUPS = 32768,  /* that have a row at one time */
    PMC_BPF_DEEPEST = 64,     /* the last level at which a cgroup can have one */
    PMC_BPF_CACHED_ROWS = 16, /* on each CPU, or as many as fit in the cells */
    PMC_BPF_CACHED_CELLS = 1024,
    PMC_BPF_CACHED_PAIRS = 64,
    PMC_BPF_RUNS = 16,
    PMC_BPF_TENANTS = 256, /* allowances of notifications; tenants whose ids collide share one */
};

/* The first columns, in nanoseconds. */
enum { PMC_BPF_TIME, PMC_BPF_WAIT, PMC_BPF_THROTTLED, PMC_BPF_FIRST_EVENT };

/* In place of a cgroup's id. */
#define PMC_BPF_KERNEL_THREADS (~0ULL)
#define PMC_BPF_NO_ONE         (~1ULL) /* the kernel did not trace a switch, so we cannot tell */

/* A tenant is a uid other than 0, or this bit with the id of a container's cgroup. */
#define PMC_BPF_CONTAINER (1ULL << 63)

/* The constants that the verifier folds into the programs. */
struct pmc_bpf_settings {
    __u32 has_read_value; /* some builds of Linux 6.12 lend no program that helper */
};

/* With a neighbour, the first cell is the time for which the cgroup waited for it. */
struct pmc_bpf_key {
    __u64 cgroup, neighbour;
    __u32 cpu; /* stands for all the CPUs that no user tells apart from it */
    __u32 block;
};

struct pmc_bpf_block {
    __u64 cells[PMC_BPF_BLOCK];
};

enum pmc_bpf_role { PMC_BPF_UNUSED, PMC_BPF_MEMBER, PMC_BPF_LEADER };

struct pmc_bpf_column {
    __u8 role;
    __u8 spare_bits; /* 64 less the register's width */
    __u8 in_memory;  /* the count in the kernel's perf_event is up to date without a read */
};

/* The argument of the flush program: how a CPU is to go on. */
struct pmc_bpf_flush {
    __u64 cpu; /* the one that it runs on, or one that is offline */
    __u64 counting;
    __u64 width;       /* the columns in use */
    __u64 table;       /* 0 or 1: where rows go from now on */
    __u64 key_cpu;     /* as in pmc_bpf_key */
    __u64 waits_epoch; /* 0, or a new number each time that waits are followed again */
};

/* As bpf_perf_event_value. Only a leader has the times. */
struct pmc_bpf_reading {
    __u64 value, enabled, running;
};

/* One CPU's state. The daemon writes `wanted` and reads `readings`, between two flushes. */
struct pmc_bpf_cpu {
    struct pmc_bpf_flush mode;
    __u64 busy;    /* a program is under way, and has been interrupted */
    __u64 pid;     /* of the task that is running */
    __u64 current; /* the cached row that it counts for */
    __u64 time;    /* up to which that has been added to */

    __u64 leaves[PMC_BPF_CACHED_ROWS];  /* the tasks' own cgroups; 0 for a free row */
    __u64 cgroups[PMC_BPF_CACHED_ROWS]; /* the nearest at or above each that has a row */
    __u64 used[PMC_BPF_CACHED_ROWS];    /* when each was last entered */

    /* Who has had this CPU lately, on the scheduler's clock. The idle task is 0. */
    __u64 last_run;
    struct pmc_bpf_run {
        __u64 cgroup, began;
    } runs[PMC_BPF_RUNS];
    struct pmc_bpf_pair {
        __u64 cgroup, neighbour, time;
    } pairs[PMC_BPF_CACHED_PAIRS];

    struct pmc_bpf_column active[PMC_BPF_COLUMNS], wanted[PMC_BPF_COLUMNS];
    __u64 baselines[PMC_BPF_COLUMNS];
    __u64 addresses[PMC_BPF_COLUMNS]; /* of the counts that are in memory */
    __u64 cells[PMC_BPF_CACHED_CELLS];
    struct pmc_bpf_reading readings[PMC_BPF_COLUMNS];
} __attribute__((aligned(64)));

/* Notifications that the programs have sent and the daemon has heard. Each side writes its own. */
struct pmc_bpf_allowance {
    __u64 sent, heard;
    __u64 missed, last_missed; /* how many were not sent, and whose the last one was */
};

/* What all CPUs share. A switch writes here only if it adds an entry to a table. */
struct pmc_bpf_shared {
    __u64 entries[2];
    __u64 asked_for_drain;
    __u64 lost_rows;
    __u64 can_follow_waits; /* the first flush says whether the kernel has what that takes */
    struct pmc_bpf_allowance root, all_tenants, tenants[PMC_BPF_TENANTS];
};

static inline __u32 pmc_bpf_allowance_of(__u64 tenant)
{
    return tenant * 0x9e3779b97f4a7c15ULL >> 56;
}

enum pmc_bpf_event { PMC_BPF_MADE, PMC_BPF_REMOVED, PMC_BPF_DRAIN };

struct pmc_bpf_notification {
    __u64 cgroup, parent;
    __u64 above;  /* the nearest ancestor that has a row */
    __u64 tenant; /* whose allowance it took, or 0 */
    __u32 event;
    __u32 uid;      /* of its directory */
    __u32 owner;    /* of its parent's */
    __u32 has_row;  /* a new cgroup gets one at once, until the daemon knows if it needs it */
    char name[256]; /* as long as it needs to be; only for PMC_BPF_MADE */
};
