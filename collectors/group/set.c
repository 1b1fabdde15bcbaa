/* Which events make a bundle, which CPUs it counts on, and which series they go to. */
#include <stdlib.h>

#include "pmc/file.h"
#include "pmc/text.h"
#include "private.h"

static struct pmc_group_set *new_bundle(const struct pmc_group *group, size_t set,
                                        const struct pmc_pmu *pmu)
{
    const struct pmc_group_spec *spec = group->spec;
    size_t room = json_array_size(json_array_get(group->sets, set));
    struct pmc_group_set *bundle = calloc(1, sizeof *bundle);

    if (!bundle)
        return NULL;
    bundle->set = set;
    bundle->pmu = pmu;
    bundle->anywhere =
        spec->pid && spec->aggregate == PMC_BY_HOST && !pmu->hybrid && !pmc_cpus_count(&spec->cpus);
    bundle->attrs.mortal = !spec->pid && !pmu->per_package;
    if (pmu->class == PMC_PMU_SOFTWARE || pmu->class == PMC_PMU_TRACEPOINT)
        bundle->attrs.timing = PMC_TIMING_EXACT;
    else if (spec->pid && !bundle->anywhere)
        bundle->attrs.timing = PMC_TIMING_WITNESS;

    bundle->members = calloc(room, sizeof *bundle->members);
    bundle->attrs.events = calloc(room, sizeof *bundle->attrs.events);
    if (bundle->members && bundle->attrs.events)
        return bundle;
    pmc_group_set_free(bundle);
    return NULL;
}

bool pmc_group_set_enrol(struct pmc_group *group, struct pmc_member *member,
                         const struct pmc_encoding *encoding)
{
    struct pmc_group_set **link = &group->bundles;

    while (*link && ((*link)->set != member->set || (*link)->pmu != encoding->pmu))
        link = &(*link)->next;
    if (!*link && !(*link = new_bundle(group, member->set, encoding->pmu)))
        return false;

    struct pmc_group_set *bundle = *link;
    bundle->members[bundle->attrs.count] = member;
    bundle->attrs.events[bundle->attrs.count++] = &encoding->attr;
    group->names_pmus |= bundle->pmu != group->bundles->pmu;
    return true;
}

void pmc_group_set_free(struct pmc_group_set *bundle)
{
    for (struct pmc_totals *row = bundle->rows, *next; row; row = next) {
        next = row->next;
        pmc_totals_free(row);
    }
    for (struct pmc_scope *scope = bundle->scopes, *next; scope; scope = next) {
        next = scope->next;
        pmc_labels_free(scope->labels);
        free(scope);
    }
    free(bundle->members);
    free(bundle->attrs.events);
    free(bundle);
}

/* 0 where the firmware does not say. */
static uint64_t socket_of(const struct pmc_host *host, int cpu)
{
    uint64_t socket;
    bool known = pmc_read_u64(&socket, "%s/devices/system/cpu/cpu%d/topology/physical_package_id",
                              host->sysfs, cpu);
    return known ? socket : 0;
}

static bool shares_socket(const struct pmc_host *host, int cpu, const struct pmc_cpus *others)
{
    uint64_t socket = socket_of(host, cpu);

    pmc_cpus_foreach(other, others)
        if (pmc_cpus_has(&host->online, other) && socket_of(host, other) == socket)
            return true;
    return false;
}

/* A package's PMU is read on a CPU of the kernel's choosing: naming any CPU names its package. */
void pmc_group_set_cpus(const struct pmc_group *group, const struct pmc_group_set *bundle,
                        struct pmc_cpus *cpus)
{
    const struct pmc_host *host = group->module->host;
    struct pmc_cpus named = group->spec->cpus;

    pmc_pmu_cpus(group->module->catalogue, bundle->pmu, cpus);
    pmc_cpus_intersect(cpus, &host->online);
    if (!pmc_cpus_count(&named))
        return;

    if (bundle->pmu->per_package)
        pmc_cpus_foreach(cpu, cpus)
            if (shares_socket(host, cpu, &group->spec->cpus))
                pmc_cpus_add(&named, cpu);
    pmc_cpus_intersect(cpus, &named);
}

static struct pmc_scope *scope_for(const struct pmc_group *group, struct pmc_group_set *bundle,
                                   int cpu)
{
    static const char *const label_names[] = {"cpu", "socket", NULL};
    enum pmc_aggregate by = group->spec->aggregate;
    uint64_t id = by == PMC_BY_SOCKET ? socket_of(group->module->host, cpu)
                  : by == PMC_BY_CPU  ? (uint64_t)cpu
                                      : 0;
    struct pmc_scope **link = &bundle->scopes;

    while (*link && (*link)->id < id)
        link = &(*link)->next;
    if (*link && (*link)->id == id)
        return *link;

    struct pmc_scope *scope = malloc(sizeof *scope);
    /* A host has no label of its own: its NULL name ends the list. */
    struct pmc_labels *labels = pmc_labels_new(
        "group", group->object->name, "job_id", group->object->job, "set",
        group->names_sets ? PMC_DECIMAL(bundle->set) : NULL, "pmu",
        group->names_pmus ? bundle->pmu->name : NULL, label_names[by], PMC_DECIMAL(id));
    if (!scope || !labels) {
        free(scope);
        pmc_labels_free(labels);
        return NULL;
    }
    *scope = (struct pmc_scope){.next = *link, .id = id, .labels = labels};
    return *link = scope;
}

static bool insert_row(const struct pmc_group *group, struct pmc_group_set *bundle,
                       struct pmc_totals **link, int cpu)
{
    struct pmc_totals *row = pmc_totals_new(cpu, bundle->attrs.count);
    struct pmc_scope *scope = row ? scope_for(group, bundle, cpu) : NULL;

    if (!scope) {
        free(row);
        return false;
    }
    row->next_in_scope = scope->rows;
    scope->rows = row;
    row->next = *link;
    *link = row;
    return true;
}

bool pmc_group_set_cover(const struct pmc_group *group, struct pmc_group_set *bundle,
                         const struct pmc_cpus *cpus)
{
    struct pmc_totals **link = &bundle->rows;

    if (bundle->anywhere)
        return *link || insert_row(group, bundle, link, -1);

    pmc_cpus_foreach(cpu, cpus) {
        while (*link && (*link)->cpu < cpu)
            link = &(*link)->next;
        if ((!*link || (*link)->cpu != cpu) && !insert_row(group, bundle, link, cpu))
            return false;
    }
    return true;
}
