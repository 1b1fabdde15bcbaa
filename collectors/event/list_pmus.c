/* The answer to /pmus: the kernel's PMUs, then libpfm4's tables. */
#include "generic.h"
#include "libpfm_tables.h"
#include "name.h"
#include "pmc/text.h"
#include "pmus.h"

struct event_count {
    struct pmc_walk walk;
    size_t count;
};

static void count_entry(struct pmc_walk *walk, const struct pmc_event_entry *entry PMC_UNUSED)
{
    ((struct event_count *)walk)->count++;
}

static json_t *pmu_json(const char *name, const char *description, const char *type,
                        const char *source, bool detected, int general, int fixed, size_t events)
{
    bool counters_known = general > 0 || fixed > 0;

    return json_pack("{so ss ss ss sb so* so* sI}", "name", pmc_json_text(name), "description",
                     description, "type", type, "source", source, "detected", detected,
                     "general_counters", counters_known ? json_integer(general) : NULL,
                     "fixed_counters", counters_known ? json_integer(PMC_MAX(fixed, 0)) : NULL,
                     "events", (json_int_t)events);
}

static json_t *kernel_pmu_json(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu)
{
    static const char *const descriptions[] = {[PMC_PMU_CORE] = "The counters of each core",
                                               [PMC_PMU_SOFTWARE] = "Events that the kernel counts",
                                               [PMC_PMU_TRACEPOINT] = "The kernel's tracepoints",
                                               [PMC_PMU_OTHER] = "Counters outside the core PMU"};
    struct event_count events = {{count_entry}, 0};
    struct pmc_error ignored;

    pmc_pmu_walk(catalogue, pmu, &events.walk, &ignored);

    json_t *object =
        pmu_json(pmu->name, descriptions[pmu->class], pmc_pmu_kind(pmu), "kernel", true,
                 (int)pmu->general_counters, (int)pmu->fixed_counters, events.count);
    json_object_set_new(object, "perf_type", json_integer(pmu->type));
    return object;
}

json_t *pmc_catalogue_pmus(struct pmc_catalogue *catalogue)
{
    struct event_count generic = {{count_entry}, 0};
    json_t *pmus = json_array();
    struct pmc_error ignored;

    pmc_pmus_refresh(catalogue, &ignored);
    pmc_generic_walk(true, &generic.walk);
    json_array_append_new(pmus, pmu_json(PMC_HARDWARE, "Generic events, for any core PMU", "core",
                                         "kernel", pmc_pmu_of_class(catalogue, PMC_PMU_CORE), 0, 0,
                                         generic.count));
    pmc_pmus_foreach(node, catalogue)
        json_array_append_new(pmus, kernel_pmu_json(catalogue, &node->pmu));
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);)
        json_array_append_new(pmus, pmu_json(table.name, table.desc,
                                             table.type == PFM_PMU_TYPE_CORE ? "core" : "uncore",
                                             "libpfm4", table.is_present, table.num_cntrs,
                                             table.num_fixed_cntrs, table.nevents));
    return json_pack("{so}", "pmus", pmus);
}
