/* Gives the growth of a CPU's counters to the cgroup that was running. */
#include "kernel_types.h"

const volatile struct pmc_bpf_settings settings = {0};

/* The daemon sets the sizes that are left out. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(struct pmc_bpf_key));
} rows SEC(".maps");

/* The second entry stays zero, for new rows to start from. */
enum { STATE, ZEROES };
enum { MAX_ERRNO = 4095 };

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(max_entries, 2);
} cpus SEC(".maps");

static __always_inline struct pmc_bpf_cpu *this_cpu(__u32 entry)
{
    return bpf_map_lookup_elem(&cpus, &entry);
}

static __always_inline struct pmc_bpf_row *row_of(struct pmc_bpf_cpu *cpu)
{
    struct pmc_bpf_row *row = bpf_map_lookup_elem(&rows, &cpu->key);
    if (row)
        return row;

    const void *zeroes = this_cpu(ZEROES);
    if (zeroes)
        bpf_map_update_elem(&rows, &cpu->key, zeroes, BPF_NOEXIST);
    row = bpf_map_lookup_elem(&rows, &cpu->key);
    cpu->dropped |= !row;
    return row;
}

/* Many CPUs share a row, so that reading them all does not cost CPUs times cgroups. */
static __always_inline void add(__u64 *total, __u64 step)
{
    if (step)
        __sync_fetch_and_add(total, step);
}

/*
 * Some builds of Linux 6.12 lend no program bpf_perf_event_read_value, which would give the times.
 */
static __always_inline void settle(struct pmc_bpf_cpu *cpu)
{
    __u32 first = bpf_get_smp_processor_id() * settings.events;
    struct pmc_bpf_row *row = row_of(cpu);
    __u64 time = bpf_ktime_get_ns();

    if (row)
        add(&row->time, time - cpu->time);
    cpu->time = time;
    for (__u32 i = 0; i < settings.events; i++) {
        __u64 now = bpf_perf_event_read(&events, first + i);

        if (now >= (__u64)-MAX_ERRNO)
            return;
        if (row)
            add(&row->values[i], now - cpu->values[i]);
        cpu->values[i] = now;
    }
}

/*
 * The kernel can leave a switch untold. If another task is running than the last that we heard of,
 * the counts since then are more likely its own than those of the task that it replaced.
 */
static __always_inline void check_task(struct pmc_bpf_cpu *cpu, __u32 pid, __u64 cgroup)
{
    if (cpu->pid != pid)
        cpu->key.cgroup = cgroup;
    cpu->pid = pid;
}

static __always_inline void enter(struct pmc_bpf_cpu *cpu, __u64 cgroup)
{
    if (cpu->key.cgroup != cgroup)
        settle(cpu);
    cpu->key.cgroup = cgroup;
}

static __always_inline struct pmc_bpf_cpu *counting_cpu(void)
{
    struct pmc_bpf_cpu *cpu = this_cpu(STATE);

    return cpu && cpu->mode != PMC_BPF_OFF && !cpu->busy ? cpu : NULL;
}

SEC("tp_btf/sched_switch")
int on_switch(struct task_struct **arguments)
{
    const struct task_struct *previous = arguments[1], *next = arguments[2];
    struct pmc_bpf_cpu *cpu = counting_cpu();

    if (cpu) {
        check_task(cpu, previous->pid, previous->cgroups->dfl_cgrp->kn->id);
        enter(cpu, next->cgroups->dfl_cgrp->kn->id);
        cpu->pid = (__u32)next->pid;
    }
    return 0;
}

/* A task can change its cgroup without leaving the CPU. */
SEC("raw_tp")
int on_move(void *arguments)
{
    struct pmc_bpf_cpu *cpu = counting_cpu();
    __u64 cgroup = bpf_get_current_cgroup_id();

    if (cpu) {
        check_task(cpu, bpf_get_current_pid_tgid(), cgroup);
        enter(cpu, cgroup);
    }
    return 0;
}

/*
 * The daemon runs this on a CPU before it reads the rows, and to change that CPU's mode.
 * It returns whether a cgroup has found no room for its row.
 */
SEC("raw_tp")
int flush(const __u64 *arguments)
{
    volatile struct pmc_bpf_cpu *guard = this_cpu(STATE);
    struct pmc_bpf_cpu *cpu = (struct pmc_bpf_cpu *)guard;
    __u64 mode = arguments[0];

    if (!cpu)
        return 0;
    guard->busy = 1; /* on the daemon's own CPU, an interrupt can run on_move in the middle */
    check_task(cpu, bpf_get_current_pid_tgid(), bpf_get_current_cgroup_id());
    if (mode == PMC_BPF_REOPENED) {
        for (__u32 i = 0; i < settings.events; i++)
            ((volatile __u64 *)cpu->values)[i] = 0;
        mode = PMC_BPF_OFF;
    } else if (cpu->mode != PMC_BPF_OFF) {
        settle(cpu);
    }
    cpu->key = (struct pmc_bpf_key){bpf_get_current_cgroup_id(), arguments[1]};
    if (cpu->mode == PMC_BPF_OFF)
        cpu->time = bpf_ktime_get_ns();
    cpu->mode = mode;

    int dropped = cpu->dropped != 0;
    cpu->dropped = 0;
    guard->busy = 0;
    return dropped;
}
