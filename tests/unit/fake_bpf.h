/*
 * A stand-in for the seam to BPF, on top of fake_kernel.h. Its switches and its cgroups are those
 * that a test says; only the root is the host's own.
 */
#pragma once

#include "pmc/bpf.h"

/* Zeroed, it is a kernel that refuses BPF. */
extern struct fake_bpf {
    bool present;
    bool lends_times; /* it has bpf_perf_event_read_value */
    uint64_t root;    /* the id of the hierarchy's root */
    size_t flushes;   /* counted for the test */
} fake_bpf;

/* Each tells the daemon when it next reads. Returns the new cgroup's id. */
uint64_t fake_bpf_mkdir(uint64_t parent, const char *name, unsigned uid);
void fake_bpf_rmdir(uint64_t cgroup);
/* From now, the CPU runs a task of that cgroup. */
void fake_bpf_switch(int cpu, uint64_t cgroup);
