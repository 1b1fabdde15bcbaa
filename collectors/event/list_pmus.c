/* The answer to /pmus: the kernel's PMUs, then perf's tables and libpfm4's. */
#include <string.h>

#include "generic.h"
#include "libpfm_tables.h"
#include "name.h"
#include "pmc/kernel.h"
#include "pmc/text.h"
#include "pmus.h"
#include "tools.h"
#include "vendor_tables.h"

/* A raw event that can use any general counter and no fixed one, on Intel, AMD and Arm alike. */
enum { ANY_COUNTERS_CODE = 0xc4, MOST_COUNTERS = 40 };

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

struct counter_probe {
    int fds[MOST_COUNTERS];
    int count;
};

/*
 * The kernel refuses a member that would leave a group too large for an empty PMU. Arm's driver
 * looks only at a group that may yet start, and ours would at an exec that never comes.
 */
static bool join(struct counter_probe *probe, uint32_t type, uint64_t config)
{
    bool leads = probe->count == 0;
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = type,
                                   .config = config,
                                   .disabled = leads,
                                   .enable_on_exec = leads,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .exclude_guest = true};

    if (probe->count == MOST_COUNTERS)
        return false;

    int fd = pmc_perf_open(&attr, 0, -1, leads ? -1 : probe->fds[0], 0);
    if (fd >= 0)
        probe->fds[probe->count++] = fd;
    return fd >= 0;
}

/* Fills the general counters of a group that never runs; what still fits then has a fixed one. */
static void probe_counters(const struct pmc_pmu *core, int *general, int *fixed)
{
    static const uint64_t fixed_events[] = {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES,
                                            PERF_COUNT_HW_REF_CPU_CYCLES};
    uint64_t which = core->hybrid ? (uint64_t)core->type << PERF_PMU_TYPE_SHIFT : 0;
    struct counter_probe probe = {0};

    while (join(&probe, core->type, ANY_COUNTERS_CODE))
        continue;
    if (probe.count > 0 && probe.count < MOST_COUNTERS) {
        *general = probe.count;
        *fixed = core->has_slots ? 1 : 0;
        for (size_t i = 0; i < PMC_COUNT(fixed_events); i++)
            if (join(&probe, PERF_TYPE_HARDWARE, which | fixed_events[i]))
                (*fixed)++;
    }
    while (probe.count > 0)
        pmc_perf_close(probe.fds[--probe.count]);
}

/* Leaves 0 where it cannot tell. */
static void count_counters(const struct pmc_catalogue *catalogue, const struct pmc_pmu *core,
                           int *general, int *fixed)
{
    pfm_pmu_info_t table;

    /* POWER ties each event to one counter, so no probe can fill them. Their number is fixed. */
    if (!catalogue->cpu.arch || strcmp(catalogue->cpu.arch, "powerpc") != 0) {
        probe_counters(core, general, fixed);
    } else if (pmc_libpfm_host_table(&table)) {
        *general = table.num_cntrs;
        *fixed = table.num_fixed_cntrs;
    }
}

static json_t *kernel_pmu_json(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu)
{
    static const char *const descriptions[] = {[PMC_PMU_CORE] = "The counters of each core",
                                               [PMC_PMU_SOFTWARE] = "Events that the kernel counts",
                                               [PMC_PMU_TRACEPOINT] = "The kernel's tracepoints",
                                               [PMC_PMU_OTHER] = "Counters outside the core PMU"};
    struct event_count events = {{count_entry}, 0};
    struct pmc_error ignored;
    int general = 0, fixed = 0;

    if (pmu->class == PMC_PMU_CORE)
        count_counters(catalogue, pmu, &general, &fixed);
    pmc_pmu_walk(catalogue, pmu, &events.walk, &ignored);

    json_t *object = pmu_json(pmu->name, descriptions[pmu->class], pmc_pmu_kind(pmu), "kernel",
                              true, general, fixed, events.count);
    json_object_set_new(object, "perf_type", json_integer(pmu->type));
    return object;
}

static json_t *vendor_json(struct pmc_catalogue *catalogue)
{
    struct event_count events = {{count_entry}, 0};

    pmc_vendor_walk(catalogue, &events.walk);
    return pmu_json(PMC_VENDOR, "This CPU's events in perf's tables, core and uncore", "core",
                    "perf", events.count > 0, 0, 0, events.count);
}

static json_t *tools_json(void)
{
    return pmu_json(PMC_TOOL_PMU, "Times that a group keeps without a counter", "software",
                    "kernel", true, 0, 0, PMC_TOOLS - PMC_TOOL_DURATION);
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
    json_array_append_new(pmus, tools_json());
    json_array_append_new(pmus, vendor_json(catalogue));
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);)
        json_array_append_new(pmus, pmu_json(table.name, table.desc,
                                             table.type == PFM_PMU_TYPE_CORE ? "core" : "uncore",
                                             "libpfm4", table.is_present, table.num_cntrs,
                                             table.num_fixed_cntrs, table.nevents));
    return json_pack("{so}", "pmus", pmus);
}
