#include "owners.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* All tenants have one part in so many, and each of them as small a part of that. */
enum { PARTS = 4 };

static struct pmc_owner *hold(struct pmc_owner **table, uint64_t tenant)
{
    struct pmc_owner *owner;

    HASH_FIND(hh, *table, &tenant, sizeof tenant, owner);
    if (!owner && (owner = calloc(1, sizeof *owner))) {
        owner->tenant = tenant;
        TAILQ_INIT(&owner->left_out);
        HASH_ADD(hh, *table, tenant, sizeof tenant, owner);
    }
    if (!owner || !owner->hh.tbl) {
        free(owner);
        return NULL;
    }
    owner->holders++;
    return owner;
}

static void release(struct pmc_owner **table, struct pmc_owner *owner)
{
    if (--owner->holders)
        return;
    HASH_DEL(*table, owner); // NOLINT(clang-analyzer-core.NullDereference)
    free(owner->why_left_out);
    free(owner);
}

struct pmc_owner *pmc_owner_hold(struct pmc_owners *owners, uint64_t tenant)
{
    struct pmc_groups *module = owners->group->module;
    struct pmc_owner *in_all_groups = hold(&module->owners, tenant);

    if (!in_all_groups)
        return NULL;
    struct pmc_owner *owner = hold(&owners->by_tenant, tenant);
    if (owner)
        owner->in_all_groups = in_all_groups;
    else
        release(&module->owners, in_all_groups);
    return owner;
}

void pmc_owner_release(struct pmc_owners *owners, struct pmc_owner *owner)
{
    release(&owners->group->module->owners, owner->in_all_groups);
    release(&owners->by_tenant, owner);
}

static bool has_part(long own, size_t of_all, long more, uint64_t limit)
{
    return !more ||
           ((uint64_t)(own + more) <= limit / PARTS / PARTS && of_all + more <= limit / PARTS);
}

static bool check_share(const struct pmc_groups *module, const struct pmc_owner *owner,
                        struct pmc_owner_usage amount, struct pmc_error *error)
{
    const struct pmc_limits *limits = &module->host->limits;
    const struct pmc_owner_usage *own = &owner->in_all_groups->used;
    struct rlimit descriptors = {0};

    if (amount.cgroups && owner->used.cgroups + amount.cgroups > limits->cgroups_per_user)
        return pmc_fail(error, PMC_LIMIT, "have it make fewer, or raise limits.cgroups_per_user",
                        "one user's cgroups may take %" PRId64 " places, gone ones included",
                        limits->cgroups_per_user);
    if (!has_part(own->series, module->tenants_series, amount.series, limits->series))
        return pmc_fail(error, PMC_LIMIT, "have it make fewer, or raise limits.series",
                        "users' cgroups may have a quarter of the series, and one user's a "
                        "sixteenth");
    getrlimit(RLIMIT_NOFILE, &descriptors);
    if (!has_part(own->descriptors, module->tenants_descriptors, amount.descriptors,
                  descriptors.rlim_cur))
        return pmc_fail(error, PMC_LIMIT, "let the daemon use BPF, or raise its LimitNOFILE=",
                        "users' cgroups may have a quarter of the descriptors, and one user's a "
                        "sixteenth");
    return true;
}

static void add_usage(struct pmc_owner_usage *used, struct pmc_owner_usage amount)
{
    used->cgroups += amount.cgroups;
    used->series += amount.series;
    used->descriptors += amount.descriptors;
}

static bool change(struct pmc_owners *owners, struct pmc_owner *owner,
                   struct pmc_owner_usage amount, struct pmc_error *error)
{
    struct pmc_object *object = owners->group->object;
    struct pmc_groups *module = owners->group->module;

    if (!pmc_object_resize(object, object->needs.series + amount.series,
                           object->needs.descriptors + amount.descriptors, error))
        return false;
    add_usage(&owner->used, amount);
    add_usage(&owner->in_all_groups->used, amount);
    if (owner->tenant) {
        module->tenants_series += amount.series;
        module->tenants_descriptors += amount.descriptors;
    }
    return true;
}

bool pmc_owner_take(struct pmc_owners *owners, struct pmc_owner *owner,
                    struct pmc_owner_usage amount, struct pmc_error *error)
{
    if (owner->tenant && !check_share(owners->group->module, owner, amount, error))
        return false;
    return change(owners, owner, amount, error);
}

void pmc_owner_give_back(struct pmc_owners *owners, struct pmc_owner *owner,
                         struct pmc_owner_usage amount)
{
    struct pmc_owner_usage less = {-amount.cgroups, -amount.series, -amount.descriptors};
    struct pmc_error never;

    change(owners, owner, less, &never);
}

void pmc_tenant_name(const struct pmc_cgroup_tree *tree, uint64_t tenant, char name[PMC_ITEM_SIZE])
{
    const struct pmc_cgroup_node *node = tree->root;
    struct pmc_cgroup_layout layout = {0};

    if (!(tenant & PMC_BPF_CONTAINER)) {
        snprintf(name, PMC_ITEM_SIZE, "uid%" PRIu64, tenant);
        return;
    }
    if (tree->bpf)
        node = pmc_cgroup_tree_find(tree, tenant & ~PMC_BPF_CONTAINER);
    while (node && node->tenant_below != tenant) /* without BPF, a node's key is not its id */
        node = pmc_cgroup_node_next(node);
    if (node)
        pmc_cgroup_tree_identify(tree, node, &layout);
    snprintf(name, PMC_ITEM_SIZE, "container%s%.12s", node ? "-" : "", layout.container_id);
}
