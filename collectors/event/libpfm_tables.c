#include "libpfm_tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/check.h"

bool pmc_libpfm_prepare(void)
{
    /*
     * A forced table would pass for the host's own. The "perf" tables repeat our generic events,
     * load every tracepoint under debugfs, and would be a way round the refusal of probes.
     */
    return unsetenv("LIBPFM_FORCE_PMU") == 0 && setenv("LIBPFM_DISABLED_PMUS", "perf", 1) == 0 &&
           setenv("LIBPFM_ENCODE_INACTIVE", "1", 1) == 0;
}

bool pmc_libpfm_next_table(pfm_pmu_info_t *table)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return false;
    for (pfm_pmu_t id = table->pmu + 1; id < PFM_PMU_MAX; id++) {
        *table = (pfm_pmu_info_t){.size = sizeof *table};
        if (pfm_get_pmu_info(id, table) == PFM_SUCCESS && table->nevents > 0)
            return true;
    }
    return false;
}

bool pmc_libpfm_host_table(pfm_pmu_info_t *found)
{
    /* Intel's few architectural events are detected beside the table of the model. */
    *found = (pfm_pmu_info_t){0};
    for (pfm_pmu_info_t table = {0}; pmc_libpfm_next_table(&table);)
        if (table.is_present && table.type == PFM_PMU_TYPE_CORE && table.nevents > found->nevents)
            *found = table;
    return found->nevents > 0;
}

void pmc_libpfm_walk(const pfm_pmu_info_t *table, struct pmc_walk *walk)
{
    char name[PMC_EVENT_NAME_SIZE];

    for (int index = table->first_event; index >= 0; index = pfm_get_event_next(index)) {
        pfm_event_info_t info = {.size = sizeof info};

        if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
            continue;
        snprintf(name, sizeof name, "%s::%s", table->name, info.name);
        walk->visit(walk, &(struct pmc_event_entry){name, table->name, info.desc, &info});
    }
}

bool pmc_libpfm_load(int index, struct pmc_libpfm_event *event)
{
    *event = (struct pmc_libpfm_event){.info.size = sizeof event->info};

    bool ok = pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event->info) == PFM_SUCCESS &&
              (event->attributes = calloc(event->info.nattrs + 1, sizeof *event->attributes));
    for (int i = 0; ok && i < event->info.nattrs; i++) {
        event->attributes[i].size = sizeof *event->attributes;
        ok = pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &event->attributes[i]) ==
             PFM_SUCCESS;
    }
    if (!ok) {
        free(event->attributes);
        *event = (struct pmc_libpfm_event){0};
    }
    return ok;
}

pfm_err_t pmc_libpfm_encode(const char *name, struct perf_event_attr *attr)
{
    pfm_perf_encode_arg_t for_perf = {.attr = attr, .size = sizeof for_perf};
    uint64_t codes[8] = {0};
    pfm_pmu_encode_arg_t raw = {.codes = codes, .count = PMC_COUNT(codes), .size = sizeof raw};

    *attr = (struct perf_event_attr){.size = sizeof *attr};
    pfm_err_t status =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &for_perf);
    if (status != PFM_ERR_NOTSUPP)
        return status;

    status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &raw);
    *attr = (struct perf_event_attr){
        .type = PMC_TYPE_UNKNOWN, .config = codes[0], .config1 = codes[1], .config2 = codes[2]};
    return status;
}

static bool validate(const pfm_pmu_info_t *table, struct pmc_error *error)
{
    char complaints[256] = "";
    FILE *file = fmemopen(complaints, sizeof complaints - 1, "w");

    if (!file)
        return pmc_fail_memory(error);

    pfm_err_t status = pfm_pmu_validate(table->pmu, file);
    fclose(file);
    return status == PFM_SUCCESS ||
           pmc_fail(error, PMC_READ_ERROR, "upgrade libpfm4, and meanwhile use perf's spellings",
                    "libpfm4's table %s is inconsistent: %.*s", table->name,
                    (int)strcspn(complaints, "\n"), complaints);
}

void pmc_libpfm_check(json_t *checks)
{
    pfm_pmu_info_t table;
    struct pmc_error error;

    if (!pmc_libpfm_host_table(&table)) {
        pmc_error_set(&error, PMC_UNSUPPORTED,
                      "use generic, raw and PMU/EVENT/ names, which need no table, or upgrade "
                      "libpfm4",
                      "libpfm4 has no table for this CPU");
    } else if (validate(&table, &error)) {
        pmc_check_passed(checks, "libpfm4", "the table %s (%s) is consistent: %d events",
                         table.name, table.desc, table.nevents);
        return;
    }
    pmc_check_failed(checks, "libpfm4", &error);
}
