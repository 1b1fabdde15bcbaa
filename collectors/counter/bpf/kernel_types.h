/* The few members of the kernel's structs that the BPF programs use. libbpf finds their offsets. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

#include "../../../include/pmc/bpf_layout.h"

enum { PF_KTHREAD = 0x00200000 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_iattrs {
    struct {
        __u32 val;
    } ia_uid;
};

struct kernfs_node {
    const char *name;
    __u64 id;
    struct kernfs_iattrs *iattr;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    struct kernfs_node *kn;
    struct cgroup_root *root;
    struct cgroup *ancestors[];
};

struct cgroup___before_6_1 {
    __u64 ancestor_ids[1];
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct rq {
    __u64 clock;
    int cpu;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay;
    unsigned long long last_queued;
};

struct cfs_bandwidth {
    __u64 throttled_time;
};

struct task_group {
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};

struct task_struct {
    unsigned int flags;
    int pid;
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_group *sched_task_group;
    struct css_set *cgroups;
};

struct perf_event {
    struct {
        char opaque;
    } count; /* a local64_t, which each architecture wraps in its own way */
};

struct bpf_event_entry {
    struct perf_event *event;
};

struct bpf_array {
    void *ptrs[1];
};

#pragma clang attribute pop

/* The kernel lends the helpers that read counters only to programs that say this. */
char licence[] SEC("license") = "GPL";
