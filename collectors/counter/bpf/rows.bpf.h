/*
 * Each CPU adds to a small cache of rows that no other CPU writes. A row moves to the table, which
 * all share, only when it is evicted or flushed. The verifier checks a global function once, but
 * gives it only numbers: so those take the number of their CPU, and return an int.
 */
#pragma once

#include "maps.bpf.h"

enum { MAX_ERRNO = 4095 };

static __always_inline __u64 *cell(struct pmc_bpf_cpu *cpu, __u64 row, __u64 column)
{
    return &cpu->cells[(row * cpu->mode.width + column) % PMC_BPF_CACHED_CELLS];
}

static __always_inline void ask_for_drain(struct pmc_bpf_shared *state)
{
    static const struct pmc_bpf_notification request = {.event = PMC_BPF_DRAIN};

    state->asked_for_drain = 1;
    bpf_ringbuf_output(&notifications, (void *)&request,
                       offsetof(struct pmc_bpf_notification, name), 0);
}

/* The entry of the table that the CPU is using, which is made if need be; or NULL. */
static __always_inline struct pmc_bpf_block *entry_of(const struct pmc_bpf_cpu *cpu,
                                                      const struct pmc_bpf_key *key)
{
    static const struct pmc_bpf_block zeroes;
    __u32 which = cpu->mode.table & 1;
    void *table = which ? (void *)&table_1 : (void *)&table_0;
    struct pmc_bpf_block *block = bpf_map_lookup_elem(table, key);
    struct pmc_bpf_shared *state = shared_state();

    if (block || !state)
        return block;
    bpf_map_update_elem(table, key, &zeroes, BPF_NOEXIST);
    __sync_fetch_and_add(&state->entries[which], 1);
    if (state->entries[which] > PMC_BPF_ENTRIES / 2 && !state->asked_for_drain)
        ask_for_drain(state);
    block = bpf_map_lookup_elem(table, key);
    if (!block)
        __sync_fetch_and_add(&state->lost_rows, 1);
    return block;
}

__noinline int spill_block(__u32 number, __u32 row, __u32 block)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u64 first = (__u64)block * PMC_BPF_BLOCK, any = 0;

    if (!cpu)
        return 0;
    for (__u32 i = 0; i < PMC_BPF_BLOCK && first + i < cpu->mode.width; i++)
        any |= *cell(cpu, row, first + i);
    if (!any)
        return 0;

    struct pmc_bpf_key key = {cpu->cgroups[row % PMC_BPF_CACHED_ROWS], 0, cpu->mode.key_cpu, block};
    struct pmc_bpf_block *entry = entry_of(cpu, &key);
    for (__u32 i = 0; i < PMC_BPF_BLOCK && first + i < cpu->mode.width; i++) {
        __u64 *cached = cell(cpu, row, first + i);

        if (entry)
            __sync_fetch_and_add(&entry->cells[i], *cached);
        *cached = 0;
    }
    return 0;
}

__noinline int spill_row(__u32 number, __u32 row)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);

    row %= PMC_BPF_CACHED_ROWS;
    if (!cpu || !cpu->leaves[row])
        return 0;
    for (__u32 block = 0; block < PMC_BPF_COLUMNS / PMC_BPF_BLOCK; block++) {
        if ((__u64)block * PMC_BPF_BLOCK >= cpu->mode.width)
            break;
        spill_block(number, row, block);
    }
    cpu->leaves[row] = 0;
    cpu->used[row] = 0;
    return 0;
}

/* The cached row that has gone unused for longest. */
__noinline int oldest_row(__u32 number)
{
    const struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u64 oldest_time = ~0ULL;
    __u32 oldest = 0;

    for (__u32 row = 0; cpu && row < PMC_BPF_CACHED_ROWS; row++) {
        if ((row + 1) * cpu->mode.width > PMC_BPF_CACHED_CELLS)
            break;
        if (cpu->used[row] < oldest_time) {
            oldest_time = cpu->used[row];
            oldest = row;
        }
    }
    return (int)oldest;
}

/* Makes room for a cgroup that is not cached. `task` is one of its tasks, or 0 for no one's row. */
__noinline int fill_row(__u32 number, __u64 leaf, __u64 task)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u32 row = (__u32)oldest_row(number) % PMC_BPF_CACHED_ROWS;
    __u64 id = leaf;

    if (!cpu)
        return 0;
    spill_row(number, row);
    if (task) // NOLINTNEXTLINE(performance-no-int-to-ptr): see address_of
        nearest_with_row(BPF_CORE_READ((struct task_struct *)task, cgroups, dfl_cgrp), &id);
    cpu->leaves[row] = leaf;
    cpu->cgroups[row] = id;
    return (int)row;
}

/* The cached row of a cgroup, or -1. */
__noinline int find_row(__u32 number, __u64 leaf)
{
    const struct pmc_bpf_cpu *cpu = cpu_at(number);

    for (int row = 0; cpu && row < PMC_BPF_CACHED_ROWS; row++)
        if (cpu->leaves[row] == leaf)
            return row;
    return -1;
}

/* Has all that the CPU counts after the last `settle` go to the cgroup of a task. */
static __always_inline void use_row(struct pmc_bpf_cpu *cpu, __u32 number, __u64 leaf,
                                    const void *task)
{
    int row = find_row(number, leaf);

    if (row < 0)
        row = fill_row(number, leaf, task ? address_of(task) : 0);
    cpu->current = (__u32)row % PMC_BPF_CACHED_ROWS;
    cpu->used[(__u32)row % PMC_BPF_CACHED_ROWS] = cpu->time;
}

/* Where the kernel keeps the count of a column's event, or 0. */
static __always_inline __u64 address_of_count(__u32 number, __u32 column)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): see address_of
    const struct bpf_array *array = (const void *)address_of(&events);
    void *const *entries = (void *)__builtin_preserve_access_index(&array->ptrs);
    __u32 index = number * PMC_BPF_COLUMNS + column;
    const struct bpf_event_entry *entry = NULL;

    bpf_probe_read_kernel(&entry, sizeof entry, entries + index);
    const struct perf_event *event = BPF_CORE_READ(entry, event);
    return event ? (__u64)__builtin_preserve_access_index(&event->count) : 0;
}

/* False if the event cannot be read. */
static __always_inline _Bool read_column(const struct pmc_bpf_cpu *cpu, __u32 number, __u32 column,
                                         __u64 *value)
{
    const struct pmc_bpf_column *wanted = &cpu->wanted[column];
    const void *count = (const void *)cpu->addresses[column]; // NOLINT(performance-no-int-to-ptr)

    /* The daemon gives a column up before it closes the event, whose memory then goes. */
    if (!wanted->role)
        return 0;
    if (wanted->in_memory)
        return bpf_probe_read_kernel(value, sizeof *value, count) == 0;
    *value = bpf_perf_event_read(&events, number * PMC_BPF_COLUMNS + column);
    return *value < (__u64)-MAX_ERRNO;
}

__noinline int settle_block(__u32 number, __u32 block)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u32 first = block * PMC_BPF_BLOCK % PMC_BPF_COLUMNS;

    for (__u32 i = 0; cpu && i < PMC_BPF_BLOCK && first + i < cpu->mode.width; i++) {
        __u32 index = (first + i) % PMC_BPF_COLUMNS;
        struct pmc_bpf_column column = cpu->active[index];
        __u64 value;

        if (!column.role || !read_column(cpu, number, index, &value))
            continue;
        *cell(cpu, cpu->current, index) +=
            (value - cpu->baselines[index]) & ~0ULL >> column.spare_bits;
        cpu->baselines[index] = value;
    }
    return 0;
}

/* Adds what the CPU has counted since the last call to its current row. */
__noinline int settle(__u32 number)
{
    struct pmc_bpf_cpu *cpu = cpu_at(number);
    __u64 now = bpf_ktime_get_ns();

    if (!cpu)
        return 0;
    *cell(cpu, cpu->current, PMC_BPF_TIME) += now - cpu->time;
    cpu->time = now;
    for (__u32 block = 0; block < PMC_BPF_COLUMNS / PMC_BPF_BLOCK; block++) {
        if ((__u64)block * PMC_BPF_BLOCK >= cpu->mode.width)
            break;
        settle_block(number, block);
    }
    return 0;
}
