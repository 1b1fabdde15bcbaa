/*
 * Tells the daemon of each cgroup that is made or removed. A tenant may have only so many of these
 * unheard, so a flood takes neither the ring nor the rows from anyone else.
 */
#pragma once

#include "maps.bpf.h"

/* At their longest, those of all tenants fill a quarter of the ring. */
enum { MOST_UNHEARD = 256, MOST_UNHEARD_OF_ALL = 768 };

static __always_inline _Bool may_send(const struct pmc_bpf_shared *state, __u64 tenant)
{
    const struct pmc_bpf_allowance *own = &state->tenants[pmc_bpf_allowance_of(tenant)];
    const struct pmc_bpf_allowance *all = &state->all_tenants;

    return !tenant || ((__s64)(own->sent - own->heard) < MOST_UNHEARD &&
                       (__s64)(all->sent - all->heard) < MOST_UNHEARD_OF_ALL);
}

static __always_inline void count(struct pmc_bpf_shared *state, __u64 tenant, _Bool sent)
{
    struct pmc_bpf_allowance *own =
        tenant ? &state->tenants[pmc_bpf_allowance_of(tenant)] : &state->root;
    struct pmc_bpf_allowance *all = tenant ? &state->all_tenants : NULL;

    if (!sent)
        own->last_missed = tenant;
    __sync_fetch_and_add(sent ? &own->sent : &own->missed, 1);
    if (all)
        __sync_fetch_and_add(sent ? &all->sent : &all->missed, 1);
}

static __always_inline void notify(const struct cgroup *cgroup, enum pmc_bpf_event event)
{
    struct pmc_bpf_shared *state = shared_state();
    struct pmc_bpf_notification message = {
        .cgroup = cgroup->kn->id,
        .parent = cgroup->self.parent->cgroup->kn->id,
        .event = event,
        .uid = BPF_CORE_READ(cgroup, kn, iattr, ia_uid.val), /* 0 if there is no iattr */
        .owner = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, iattr, ia_uid.val),
    };
    long size = 0;

    if (!state || cgroup->root->hierarchy_id != 0 || cgroup->level > PMC_BPF_DEEPEST)
        return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): see address_of
    const struct cgroup *parent = (const void *)address_of(cgroup->self.parent->cgroup);
    const __u64 *entry = nearest_with_row(parent, &message.above);
    __u64 inherited = entry ? *entry : 0;
    __u32 user = message.uid && message.owner ? message.owner : message.uid;

    message.tenant = inherited ? inherited : user;
    if (!may_send(state, message.tenant)) {
        count(state, message.tenant, 0);
        return;
    }
    if (event == PMC_BPF_MADE) {
        message.has_row = !bpf_map_update_elem(&cgroups, &message.cgroup, &inherited, BPF_NOEXIST);
        size = bpf_probe_read_kernel_str(message.name, sizeof message.name, cgroup->kn->name);
    }

    /* Without its NUL a name's length fits in a byte, which is a bound that every verifier sees. */
    __u8 length = size > 0 ? size - 1 : 0;
    _Bool sent = !bpf_ringbuf_output(&notifications, &message,
                                     offsetof(struct pmc_bpf_notification, name) + length, 0);
    if (!sent && message.has_row)
        bpf_map_delete_elem(&cgroups, &message.cgroup);
    count(state, message.tenant, sent);
}
