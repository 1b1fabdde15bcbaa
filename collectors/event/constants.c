/* What perf's metrics may ask about the host: #smt_on, #num_packages and the like. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "pmc/file.h"
#include "pmc/suggest.h"
#include "pmus.h"

#define CPU_FOLDER "%s/devices/system/cpu/"

/* Each constant gives NaN if this host does not tell. */
struct constant_query {
    const struct pmc_catalogue *catalogue;
    const char *sysfs;
    const char *file;
    bool per_task;
    const struct pmc_cpus *cpus;
};

static double listed_cpus(const struct constant_query *query)
{
    struct pmc_cpus cpus;

    return pmc_cpus_read(&cpus, CPU_FOLDER "%s", query->sysfs, query->file)
               ? (double)pmc_cpus_count(&cpus)
               : NAN;
}

/* How many cores, dies or packages have a CPU online. */
static double parts(const struct constant_query *query)
{
    struct pmc_cpus left = query->catalogue->host->online, part;
    double count = 0;

    pmc_cpus_foreach(cpu, &left) {
        if (!pmc_cpus_read(&part, CPU_FOLDER "cpu%d/topology/%s", query->sysfs, cpu, query->file))
            return NAN;
        pmc_cpus_subtract(&left, &part);
        count++;
    }
    return count;
}

static double smt_on(const struct constant_query *query)
{
    uint64_t active;

    return pmc_read_u64(&active, CPU_FOLDER "smt/active", query->sysfs) && active;
}

/* Whether all that runs on each counted core is counted. */
static double core_wide(const struct constant_query *query)
{
    struct pmc_cpus siblings;

    if (query->per_task || !query->cpus)
        return !query->per_task;
    pmc_cpus_foreach(cpu, query->cpus) {
        pmc_cpus_read(&siblings, CPU_FOLDER "cpu%d/topology/%s", query->sysfs, cpu, query->file);
        pmc_cpus_subtract(&siblings, query->cpus);
        if (pmc_cpus_count(&siblings) > 0)
            return false;
    }
    return true;
}

static double slots(const struct constant_query *query)
{
    const struct pmc_pmu *core = pmc_pmu_of_class(query->catalogue, PMC_PMU_CORE);
    uint64_t count;

    return core && pmc_read_u64(&count, PMC_PMU_PATH "/caps/slots", query->sysfs, core->name) &&
                   count
               ? (double)count
               : NAN;
}

static double has_pmem(const struct constant_query *query)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/firmware/acpi/tables/NFIT", query->sysfs);
    return access(path, F_OK) == 0;
}

static double tsc_hertz(const struct constant_query *query)
{
    double named = query->catalogue->cpu.nominal_hertz;
#ifdef __x86_64__
    unsigned below, above, crystal, unused;

    if (__get_cpuid(0x15, &below, &above, &crystal, &unused) && below && above && crystal)
        return (double)crystal * above / below;
#endif
    return named > 0 ? named : NAN;
}

static const struct host_constant {
    const char *name;
    double (*read)(const struct constant_query *query);
    const char *file;
} constants[] = {
    {"#num_cpus", listed_cpus, "present"},
    {"#num_cpus_online", listed_cpus, "online"},
    {"#num_cores", parts, "thread_siblings_list"},
    {"#num_dies", parts, "die_cpus_list"},
    {"#num_packages", parts, "core_siblings_list"},
    {"#smt_on", smt_on, NULL},
    {"#core_wide", core_wide, "thread_siblings_list"},
    {"#slots", slots, NULL},
    {"#has_pmem", has_pmem, NULL},
    {"#system_tsc_freq", tsc_hertz, NULL},
};
_Static_assert(PMC_COUNT(constants) == PMC_CONSTANTS, "each has a place in struct pmc_constants");

bool pmc_vendor_constant(const struct pmc_catalogue *catalogue, struct pmc_constants *known,
                         const char *name, double *value, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};

    for (size_t i = 0; i < PMC_COUNT(constants); i++) {
        const struct constant_query query = {catalogue, catalogue->host->sysfs, constants[i].file,
                                             known->per_task, known->cpus};

        pmc_suggestions_offer(&suggestions, constants[i].name);
        if (strcasecmp(constants[i].name, name) != 0)
            continue;
        if (!known->is_read[i])
            known->values[i] = constants[i].read(&query);
        known->is_read[i] = true;
        *value = known->values[i];
        return !isnan(*value) ||
               pmc_fail(error, PMC_UNSUPPORTED, "write the number into a formula of your own",
                        "this host does not tell its %s", name);
    }
    pmc_error_set(error, PMC_INVALID,
                  "use one of perf's constants, such as #num_packages or #smt_on",
                  "unknown constant %.64s", name);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

bool pmc_vendor_cpu_is(const struct pmc_catalogue *catalogue, const char *id)
{
    return strlen(id) < sizeof catalogue->cpu.id && pmc_cpu_model_matches(&catalogue->cpu, id);
}

unsigned pmc_vendor_instances(const struct pmc_catalogue *catalogue,
                              const struct pmc_vendor_entry *metric)
{
    uint64_t count;

    return pmc_read_u64(&count, "%s/devices/hv_24x7/interface/%s", catalogue->host->sysfs,
                        metric->per_core ? "coresperchip" : "sockets") &&
                   count
               ? (unsigned)count
               : 1;
}
