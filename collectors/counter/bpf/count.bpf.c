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

static __always_inline void add_times(struct pmc_bpf_cpu *cpu, struct pmc_bpf_row *row,
                                      const struct bpf_perf_event_value *now)
{
    __u64 running = now->running - cpu->running, enabled = now->enabled - cpu->enabled;
    __u64 waited = settings.shares_pmu && enabled > running ? enabled - running : 0;

    if (cpu->mode == PMC_BPF_YIELDS) {
        __u64 clock = bpf_ktime_get_ns();

        waited += clock - cpu->clock;
        cpu->clock = clock;
    }
    if (row) {
        add(&row->running, running);
        add(&row->waited, waited);
    }
    cpu->enabled = now->enabled;
    cpu->running = now->running;
}

static __always_inline void settle(struct pmc_bpf_cpu *cpu)
{
    __u32 first = bpf_get_smp_processor_id() * settings.events;
    struct pmc_bpf_row *row = row_of(cpu);
    struct bpf_perf_event_value now;

    for (__u32 i = 0; i < settings.events; i++) {
        if (bpf_perf_event_read_value(&events, first + i, &now, sizeof now))
            return;
        if (i == 0)
            add_times(cpu, row, &now);
        if (row)
            add(&row->values[i], now.counter - cpu->values[i]);
        cpu->values[i] = now.counter;
    }
}

static __always_inline int enter(__u64 cgroup)
{
    struct pmc_bpf_cpu *cpu = this_cpu(STATE);

    if (cpu && cpu->mode != PMC_BPF_OFF && cpu->key.cgroup != cgroup && !cpu->busy) {
        settle(cpu);
        cpu->key.cgroup = cgroup;
    }
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(struct task_struct **arguments)
{
    return enter(arguments[2]->cgroups->dfl_cgrp->kn->id);
}

/* A task can change its cgroup without leaving the CPU. */
SEC("raw_tp")
int on_move(void *arguments)
{
    return enter(bpf_get_current_cgroup_id());
}

/* The daemon runs this on a CPU before it reads the rows, and to change that CPU's mode. */
SEC("raw_tp")
int flush(const __u64 *arguments)
{
    volatile struct pmc_bpf_cpu *guard = this_cpu(STATE);
    struct pmc_bpf_cpu *cpu = (struct pmc_bpf_cpu *)guard;
    __u64 mode = arguments[0];

    if (!cpu)
        return 0;
    guard->busy = 1; /* on the daemon's own CPU, an interrupt can run on_move in the middle */
    __u64 before = cpu->enabled;
    if (mode == PMC_BPF_REOPENED) {
        cpu->enabled = cpu->running = 0;
        for (__u32 i = 0; i < settings.events; i++)
            ((volatile __u64 *)cpu->values)[i] = 0;
        mode = PMC_BPF_OFF;
    } else if (cpu->mode != PMC_BPF_OFF) {
        settle(cpu);
    }
    cpu->key = (struct pmc_bpf_key){bpf_get_current_cgroup_id(), arguments[1]};
    cpu->clock = bpf_ktime_get_ns();
    cpu->mode = mode;

    int news =
        (cpu->enabled != before ? PMC_BPF_TIME_MOVED : 0) | (cpu->dropped ? PMC_BPF_DROPPED : 0);
    cpu->dropped = 0;
    guard->busy = 0;
    return news;
}
