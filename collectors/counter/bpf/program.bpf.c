/*
 * The daemon's BPF programs. They give what each CPU counts to the cgroup that was running.
 *
 * Follow a kernel pointer that can be null only with BPF_CORE_READ. The verifier allows a plain
 * load, but in a program with functions Linux before 6.4 can oops where it should give 0.
 */
#include "notify.bpf.h"
#include "waits.bpf.h"

/* NULL if this CPU is not counting, or if this program has interrupted another. */
static __always_inline struct pmc_bpf_cpu *counting_cpu(__u32 number)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);

    return cpu && cpu->mode.counting && !cpu->busy ? cpu : NULL;
}

static __always_inline void set_busy(struct pmc_bpf_cpu *cpu, __u64 busy)
{
    *(volatile __u64 *)&cpu->busy = busy;
}

/*
 * The kernel can leave a switch untraced. If another task is running than the last that we heard
 * of, nothing tells who made the counts since then.
 */
static __always_inline void check_task(struct pmc_bpf_cpu *cpu, __u32 number, __u32 pid)
{
    if (cpu->pid == pid)
        return;
    use_row(cpu, number, PMC_BPF_NO_ONE, NULL);
    cpu->runs[cpu->last_run % PMC_BPF_RUNS].cgroup = 0;
    cpu->pid = pid;
}

static __always_inline void enter(struct pmc_bpf_cpu *cpu, __u32 number, __u64 cgroup,
                                  const void *task)
{
    if (cpu->leaves[cpu->current % PMC_BPF_CACHED_ROWS] == cgroup)
        return;
    settle(number);
    use_row(cpu, number, cgroup, task);
}

static __always_inline const void *current_task(void)
{
    return (const void *)bpf_get_current_task(); // NOLINT(performance-no-int-to-ptr)
}

SEC("tp_btf/sched_switch")
int on_switch(struct task_struct **arguments)
{
    const struct task_struct *previous = arguments[1], *next = arguments[2];
    __u32 number = bpf_get_smp_processor_id();
    struct pmc_bpf_cpu *cpu = counting_cpu(number);

    if (!cpu)
        return 0;
    check_task(cpu, number, previous->pid);
    enter(cpu, number, next->cgroups->dfl_cgrp->kn->id, next);
    cpu->pid = (__u32)next->pid;
    if (kernel_shows_waits() && cpu->mode.waits_epoch)
        follow_switch(cpu, number, next);
    return 0;
}

/* For a task that has changed its cgroup without leaving the CPU, or has got the CPU untraced. */
SEC("raw_tp")
int on_current(void *arguments)
{
    __u32 number = bpf_get_smp_processor_id();
    struct pmc_bpf_cpu *cpu = counting_cpu(number);

    if (!cpu)
        return 0;
    set_busy(cpu, 1);
    check_task(cpu, number, bpf_get_current_pid_tgid());
    enter(cpu, number, bpf_get_current_cgroup_id(), current_task());
    set_busy(cpu, 0);
    return 0;
}

SEC("tp_btf/sched_migrate_task")
int on_migration(struct task_struct **arguments)
{
    const struct pmc_bpf_cpu *cpu = counting_cpu(bpf_get_smp_processor_id());

    if (kernel_shows_waits() && cpu && cpu->mode.waits_epoch)
        follow_migration(cpu, arguments[0]);
    return 0;
}

/* This comes before the directory shows, and so before any task can join. */
SEC("tp_btf/cgroup_mkdir")
int on_mkdir(struct cgroup **arguments)
{
    notify(arguments[0], PMC_BPF_MADE);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(struct cgroup **arguments)
{
    notify(arguments[0], PMC_BPF_REMOVED);
    return 0;
}

/* Starts or ends a column as the daemon wants, and gives the daemon its reading. */
__noinline int renew_column(__u32 number, __u32 index)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);

    index %= PMC_BPF_COLUMNS;
    if (!cpu)
        return 0;
    struct pmc_bpf_column column = cpu->wanted[index];
    struct pmc_bpf_reading *reading = &cpu->readings[index];

    if (!cpu->mode.counting)
        column.role = PMC_BPF_UNUSED;
    if (column.role && !cpu->active[index].role) {
        cpu->addresses[index] = address_of_count(number, index);
        if (!read_column(cpu, number, index, &cpu->baselines[index]))
            column.role = PMC_BPF_UNUSED;
    }
    cpu->active[index] = column;

    reading->running = 0;
    if (column.role == PMC_BPF_LEADER && settings.has_read_value)
        bpf_perf_event_read_value(&events, number * PMC_BPF_COLUMNS + index, (void *)reading,
                                  sizeof *reading);
    reading->value = cpu->baselines[index];
    return 0;
}

/* The daemon runs this: see pmc_bpf_flush. It returns 1 if it must be run again. */
SEC("raw_tp")
int flush(const struct pmc_bpf_flush *argument)
{
    struct pmc_bpf_flush mode = *argument;
    struct pmc_bpf_shared *state = shared_state();
    __u32 number = mode.cpu;
    struct pmc_bpf_cpu *cpu = cpu_at(number);

    if (!cpu || !state)
        return 0;
    if (cpu->busy)
        return 1;
    set_busy(cpu, 1);
    if (cpu->mode.counting && number == bpf_get_smp_processor_id()) {
        check_task(cpu, number, bpf_get_current_pid_tgid());
        settle(number);
    }
    for (__u32 row = 0; row < PMC_BPF_CACHED_ROWS; row++)
        spill_row(number, row);
    for (__u32 pair = 0; pair < PMC_BPF_CACHED_PAIRS; pair++)
        spill_pair(number, pair);

    __u64 columns = mode.width > cpu->mode.width ? mode.width : cpu->mode.width;
    if (!cpu->mode.counting)
        cpu->time = bpf_ktime_get_ns();
    if (mode.waits_epoch != cpu->mode.waits_epoch)
        cpu->runs[cpu->last_run % PMC_BPF_RUNS].cgroup = 0;
    cpu->mode = mode;
    for (__u32 i = PMC_BPF_FIRST_EVENT; i < PMC_BPF_COLUMNS && i < columns; i++)
        renew_column(number, i);
    if (mode.counting) {
        cpu->pid = (__u32)bpf_get_current_pid_tgid();
        use_row(cpu, number, bpf_get_current_cgroup_id(), current_task());
    }
    if (!state->can_follow_waits)
        state->can_follow_waits = kernel_shows_waits();
    set_busy(cpu, 0);
    return 0;
}
