/*
 * How long tasks wait for a CPU, and for whom. The total comes from the task's run_delay, so it is
 * the one in /proc/PID/schedstat. Who ran meanwhile comes from each CPU's ring of its last runs.
 */
#pragma once

#include "rows.bpf.h"

enum { DEEPEST_QUOTA = 8, WHOLE = 1024 };

/* Where a task stood when it last got a CPU, or was born. */
struct task_waits {
    __u64 epoch;
    __u64 cgroup;
    __u64 delay;     /* its run_delay */
    __u64 explained; /* the same, or more if it has migrated while it waited */
    __u64 throttled; /* the throttled time of its quotas */
};

/* By the task's address. To forget one costs only the part of a wait before a migration. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __uint(key_size, sizeof(void *));
    __uint(value_size, sizeof(struct task_waits));
} tasks SEC(".maps");

static __always_inline _Bool kernel_shows_waits(void)
{
    const struct task_struct *task = NULL;
    const struct cfs_rq *queue = NULL;

    return bpf_core_field_exists(task->sched_info.run_delay) &&
           bpf_core_field_exists(task->se.cfs_rq) && bpf_core_field_exists(queue->rq);
}

/* It grows when a quota at or above the task's cgroup lets its tasks run again, on any CPU. */
static __always_inline __u64 throttled_time(const struct task_struct *task)
{
    const struct task_group *group = task->sched_task_group;
    __u64 time = 0;

    if (!bpf_core_field_exists(group->cfs_bandwidth.throttled_time))
        return 0;
    for (int level = 0; level < DEEPEST_QUOTA && group->parent; level++) {
        time += group->cfs_bandwidth.throttled_time;
        group = group->parent;
    }
    return time;
}

__noinline int spill_pair(__u32 number, __u32 index)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    struct pmc_bpf_pair *pair = cpu ? &cpu->pairs[index % PMC_BPF_CACHED_PAIRS] : NULL;

    if (!pair || !pair->time)
        return 0;
    struct pmc_bpf_key key = {pair->cgroup, pair->neighbour, cpu->mode.key_cpu, 0};
    struct pmc_bpf_block *entry = entry_of(cpu, &key);
    if (entry)
        __sync_fetch_and_add(&entry->cells[0], pair->time);
    pair->time = 0;
    return 0;
}

__noinline int add_pair(__u64 cgroup, __u64 neighbour, __u64 time)
{
    __u32 number = bpf_get_smp_processor_id();
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u32 index = ((cgroup << 20 ^ neighbour) * 0x9e3779b97f4a7c15ULL >> 58) % PMC_BPF_CACHED_PAIRS;

    if (!cpu)
        return 0;
    struct pmc_bpf_pair *pair = &cpu->pairs[index];
    if (pair->cgroup != cgroup || pair->neighbour != neighbour) {
        spill_pair(number, index);
        pair->cgroup = cgroup;
        pair->neighbour = neighbour;
    }
    pair->time += time;
    return 0;
}

/*
 * Divides `time` among those who had a CPU from `since` to `now`, by how long each had it. If the
 * ring does not reach back so far, its runs stand for the whole.
 */
__noinline int explain_wait(__u32 number, __u64 cgroup, __u64 since, __u64 now, __u64 time)
{
    const struct pmc_bpf_cpu *cpu = cpu_at(number);

    if (!cpu)
        return 0;
    __u64 oldest = cpu->runs[(cpu->last_run + 1) % PMC_BPF_RUNS].began;
    if (since < oldest)
        since = oldest;
    if (since >= now)
        return 0;

    __u64 scale = time * WHOLE / (now - since), end = now;
    for (__u32 back = 0; back < PMC_BPF_RUNS && end > since; back++) {
        struct pmc_bpf_run run = cpu->runs[(cpu->last_run - back) % PMC_BPF_RUNS];
        __u64 began = run.began > since ? run.began : since;

        if (run.cgroup && run.cgroup != cgroup && end > began)
            add_pair(cgroup, run.cgroup, (end - began) * scale / WHOLE);
        end = began;
    }
    return 0;
}

static __always_inline void begin_run(struct pmc_bpf_cpu *cpu, __u64 cgroup, __u64 now)
{
    if (cpu->runs[cpu->last_run % PMC_BPF_RUNS].cgroup == cgroup)
        return;
    cpu->last_run++;
    cpu->runs[cpu->last_run % PMC_BPF_RUNS] = (struct pmc_bpf_run){cgroup, now};
}

/* NULL unless what is kept there is from this epoch. A birth replaces that of a dead task. */
static __always_inline struct task_waits *waits_of(const struct pmc_bpf_cpu *cpu,
                                                   const struct task_struct *task)
{
    /* A copy: some verifiers forget that what a helper has read is a pointer. */
    struct task_waits *kept = bpf_map_lookup_elem(&tasks, &(__u64){(__u64)task});

    return kept && kept->epoch == cpu->mode.waits_epoch ? kept : NULL;
}

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    return value < limit ? value : limit;
}

static __always_inline __u64 growth(__u64 before, __u64 now)
{
    return now > before ? now - before : 0;
}

/* The kernel adds the wait that ends here to run_delay only after the tracepoint. */
static __always_inline void end_wait(struct pmc_bpf_cpu *cpu, __u32 number,
                                     const struct task_struct *task, __u64 now)
{
    __u64 queued = task->sched_info.last_queued;
    __u64 wait = queued ? growth(queued, now) : 0;
    __u64 delay = task->sched_info.run_delay + wait;
    struct task_waits state = {cpu->mode.waits_epoch,
                               cpu->cgroups[cpu->current % PMC_BPF_CACHED_ROWS], delay, delay,
                               throttled_time(task)};
    struct task_waits *kept = waits_of(cpu, task);
    __u64 total = task->sched_info.pcount ? wait : delay;
    /* For a task that we have not seen, any quota that has ever held may be the cause. */
    __u64 held = state.throttled;

    if (kept) {
        total = growth(kept->delay, delay);
        held = growth(kept->throttled, state.throttled);
        *cell(cpu, cpu->current, PMC_BPF_THROTTLED) += at_most(held, total);
        *kept = state;
    } else {
        bpf_map_update_elem(&tasks, &(__u64){(__u64)task}, &state, BPF_ANY);
    }
    *cell(cpu, cpu->current, PMC_BPF_WAIT) += total;
    if (wait > held)
        explain_wait(number, state.cgroup, queued, now, wait - held);
}

/* The current row is already that of `next`. */
static __always_inline void follow_switch(struct pmc_bpf_cpu *cpu, __u32 number,
                                          const struct task_struct *next)
{
    __u64 now = next->se.cfs_rq->rq->clock, runner = 0;

    if (next->pid) {
        end_wait(cpu, number, next, now);
        runner = cpu->cgroups[cpu->current % PMC_BPF_CACHED_ROWS];
        if (next->flags & PF_KTHREAD)
            runner = PMC_BPF_KERNEL_THREADS;
    }
    begin_run(cpu, runner, now);
}

/* A task that leaves a queue has its wait so far added to run_delay, and begins another. */
static __always_inline void follow_migration(const struct pmc_bpf_cpu *cpu,
                                             const struct task_struct *task)
{
    struct task_waits *kept = waits_of(cpu, task);
    __u64 wait = kept ? growth(kept->explained, task->sched_info.run_delay) : 0;

    if (!wait)
        return;
    kept->explained += wait;

    const struct rq *left = task->se.cfs_rq->rq;
    __u64 held = growth(kept->throttled, throttled_time(task)), now = left->clock;
    if (wait > held)
        explain_wait(left->cpu, kept->cgroup, now - wait, now, wait - held);
}

/* So that a task's first wait has a cause too. The current row is that of the task that made it. */
SEC("tp_btf/sched_wakeup_new")
int on_birth(struct task_struct **arguments)
{
    const struct pmc_bpf_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
    const struct task_struct *task = arguments[0];

    if (!kernel_shows_waits() || !cpu || !cpu->mode.waits_epoch)
        return 0;
    struct task_waits state = {.epoch = cpu->mode.waits_epoch,
                               .cgroup = cpu->cgroups[cpu->current % PMC_BPF_CACHED_ROWS],
                               .throttled = throttled_time(task)};
    bpf_map_update_elem(&tasks, &task, &state, BPF_ANY);
    return 0;
}
