/* The maps of the BPF programs. The daemon sets the sizes that are left out. */
#pragma once

#include "kernel_types.h"

const volatile struct pmc_bpf_settings settings SEC(".rodata.settings") = {0};

/* By CPU, then column. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct pmc_bpf_cpu));
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct pmc_bpf_shared));
} shared SEC(".maps");

/* The CPUs add to one while the daemon empties the other. */
struct table {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PMC_BPF_ENTRIES);
    __uint(key_size, sizeof(struct pmc_bpf_key));
    __uint(value_size, sizeof(struct pmc_bpf_block));
} table_0 SEC(".maps"), table_1 SEC(".maps");

/* The cgroups that have a row, each with the tenant of whatever is made below it, or 0. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PMC_BPF_CGROUPS);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u64));
} cgroups SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} notifications SEC(".maps");

static __always_inline struct pmc_bpf_cpu *cpu_at(__u32 number)
{
    return bpf_map_lookup_elem(&cpus, &number);
}

static __always_inline struct pmc_bpf_shared *shared_state(void)
{
    return bpf_map_lookup_elem(&shared, &(__u32){0});
}

/* The verifier lets no pointer into a global function, or into arithmetic; its value it does. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;

    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

/*
 * The id of the cgroup `up` levels above, or 0 past the root. Inlined into a loop, both offsets
 * would be worked out before we ask which one exists, and the verifier would lose the loop's bound.
 */
__noinline __u64 ancestor_id(__u64 address, __u32 up)
{
    const struct cgroup *cgroup = (const void *)address; // NOLINT(performance-no-int-to-ptr)
    const struct cgroup___before_6_1 *old = (const void *)cgroup;
    const struct cgroup *ancestor = NULL;
    __u32 level = BPF_CORE_READ(cgroup, level);
    __u64 id = 0;

    if (level > PMC_BPF_DEEPEST)
        level = PMC_BPF_DEEPEST;
    if (up > level)
        return 0;
    level -= up;
    if (bpf_core_field_exists(old->ancestor_ids)) {
        const __u64 *ids = (void *)__builtin_preserve_access_index(&old->ancestor_ids);

        bpf_probe_read_kernel(&id, sizeof id, ids + level);
        return id;
    }
    struct cgroup *const *ancestors = (void *)__builtin_preserve_access_index(&cgroup->ancestors);
    bpf_probe_read_kernel(&ancestor, sizeof ancestor, ancestors + level);
    return BPF_CORE_READ(ancestor, kn, id);
}

/*
 * The nearest cgroup at or above this one that has a row, left in `*id`; returns its entry. The
 * work of any other, however many there are and however deep, takes no room.
 */
static __always_inline const __u64 *nearest_with_row(const struct cgroup *cgroup, __u64 *id)
{
    for (__u32 up = 0; up <= PMC_BPF_DEEPEST; up++) {
        __u64 ancestor = ancestor_id((__u64)cgroup, up);

        if (!ancestor)
            break;
        *id = ancestor;
        const __u64 *entry = bpf_map_lookup_elem(&cgroups, id);
        if (entry)
            return entry;
    }
    return NULL;
}
