/* Tells the daemon of each cgroup that is made or removed. */
#include "kernel_types.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 19);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost SEC(".maps");

static __always_inline void tell(struct pmc_bpf_news *news, __u64 name_size)
{
    __u64 *count = bpf_map_lookup_elem(&lost, &(__u32){0});

    if (bpf_ringbuf_output(&ring, news, offsetof(struct pmc_bpf_news, name) + name_size, 0) &&
        count)
        __sync_fetch_and_add(count, 1);
}

/* This comes before the directory shows, and so before any task can join. */
SEC("tp_btf/cgroup_mkdir")
int on_mkdir(struct cgroup **arguments)
{
    const struct cgroup *made = arguments[0];
    struct pmc_bpf_news news = {.cgroup = made->kn->id,
                                .parent = made->self.parent->cgroup->kn->id};
    long size = bpf_probe_read_kernel_str(news.name, sizeof news.name, made->kn->name);

    if (made->root->hierarchy_id == 0 && size > 0 && size <= (long)sizeof news.name)
        tell(&news, size);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(struct cgroup **arguments)
{
    const struct cgroup *removed = arguments[0];
    struct pmc_bpf_news news = {.cgroup = removed->kn->id};

    if (removed->root->hierarchy_id == 0)
        tell(&news, 0);
    return 0;
}
