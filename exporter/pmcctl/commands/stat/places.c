#include "places.h"

#include <stdlib.h>

#include "counts.h"
#include "exporter/pmcctl/output/table.h"
#include "pmc/cpus.h"
#include "pmc/file.h"

#define CPUS "/sys/devices/system/cpu"

enum pmc_stat_split pmc_stat_split_of(const struct pmc_invocation *invocation)
{
    /* A reading has each CPU's counts as it is. */
    const char *aggregate = pmc_setting(invocation, "json")
                                ? NULL
                                : pmc_member_text(invocation->values[PMC_IN_BODY], "aggregate");

    if (pmc_setting(invocation, "no-aggr") || (aggregate && !strcasecmp(aggregate, "cpu")))
        return PMC_STAT_BY_CPU;
    if (pmc_setting(invocation, "per-socket") || (aggregate && !strcasecmp(aggregate, "socket")))
        return PMC_STAT_BY_SOCKET;
    return pmc_setting(invocation, "per-core") ? PMC_STAT_BY_CORE : PMC_STAT_WHOLE;
}

/* Where the kernel has no dies or gives -1, perf says 0. */
static int topology_id(int cpu, const char *name)
{
    uint64_t id;

    return pmc_read_u64(&id, CPUS "/cpu%d/topology/%s", cpu, name) ? (int)id : 0;
}

static json_t *place_name(enum pmc_stat_split split, int cpu)
{
    if (split == PMC_STAT_BY_CPU)
        return json_sprintf("CPU%d", cpu);
    if (split == PMC_STAT_BY_SOCKET)
        return json_sprintf("S%d", topology_id(cpu, "physical_package_id"));
    return json_sprintf("S%d-D%d-C%d", topology_id(cpu, "physical_package_id"),
                        topology_id(cpu, "die_id"), topology_id(cpu, "core_id"));
}

static bool choose_cpus(struct pmc_cpus *cpus, const char *list, struct pmc_error *error)
{
    struct pmc_cpus chosen;

    if (!pmc_cpus_read(cpus, CPUS "/online"))
        return pmc_fail(error, PMC_UNSUPPORTED, "mount sysfs", "cannot read " CPUS "/online");
    if (!list)
        return true;
    if (!pmc_cpus_parse(list, &chosen, error))
        return pmc_fail_within(error, "-C");
    pmc_cpus_intersect(cpus, &chosen);
    return pmc_cpus_count(cpus) > 0 ||
           pmc_fail_field(error, "-C", "none of those CPUs is online", "see `pmcctl doctor`");
}

json_t *pmc_stat_places(enum pmc_stat_split split, const char *list, struct pmc_error *error)
{
    json_t *by_name, *places, *place;
    struct pmc_cpus cpus;
    const char *key;

    if (!choose_cpus(&cpus, list, error))
        return NULL;
    by_name = json_object();
    pmc_cpus_foreach(cpu, &cpus) {
        json_t *name = place_name(split, cpu);

        place = pmc_member_object(by_name, json_string_value(name));
        json_object_set_new(place, "place", name);
        json_array_append_new(pmc_member_list(place, "cpus"), json_integer(cpu));
    }
    places = json_array();
    json_object_foreach(by_name, key, place)
        json_array_append(places, place);
    json_decref(by_name);
    pmc_table_sort(places, NULL, "place");
    return places;
}

static bool is_in_place(const json_t *on_cpu, const json_t *place)
{
    size_t index;
    json_t *cpu;

    json_array_foreach(json_object_get(place, "cpus"), index, cpu)
        if (json_equal(cpu, json_object_get(on_cpu, "cpu")))
            return true;
    return false;
}

json_t *pmc_stat_place_entry(const json_t *entry, const json_t *place)
{
    const json_t *cpus = json_object_get(entry, "cpus");
    json_t *part = json_copy((json_t *)entry), *on_cpu;
    size_t count = 0, index;

    json_object_del(part, "cpus");
    if (json_array_size(cpus))
        pmc_stat_clear_amounts(part);
    json_array_foreach(cpus, index, on_cpu)
        if (is_in_place(on_cpu, place)) {
            pmc_stat_add_amounts(part, on_cpu);
            count++;
        }
    if (json_array_size(cpus) && !count) {
        json_decref(part);
        return NULL;
    }
    json_object_set(part, "place", json_object_get(place, "place"));
    json_object_set_new(part, "cpu_count", json_integer(PMC_MAX(count, 1)));
    return part;
}
