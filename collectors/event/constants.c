/* What perf's metrics may ask about the host: #smt_on, #slots and the like. */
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

#define HINT_NUMBER "write the number into a formula of your own"

/* Each of these gives NaN if this host does not tell. */

static double present_cpus(const struct pmc_catalogue *catalogue)
{
    struct pmc_cpus cpus;

    if (!pmc_cpus_read(&cpus, CPU_FOLDER "present", catalogue->host->sysfs))
        return NAN;
    return (double)pmc_cpus_count(&cpus);
}

static double smt_on(const struct pmc_catalogue *catalogue)
{
    uint64_t active;

    return pmc_read_u64(&active, CPU_FOLDER "smt/active", catalogue->host->sysfs) && active;
}

/* KVM shows its guests 0. The core's known width will not do: the events may be filtered too. */
static double slots(const struct pmc_catalogue *catalogue)
{
    const struct pmc_pmu *core = pmc_pmu_of_class(catalogue, PMC_PMU_CORE);
    uint64_t count;

    if (!core ||
        !pmc_read_u64(&count, PMC_PMU_PATH "/caps/slots", catalogue->host->sysfs, core->name))
        return NAN;
    return count ? (double)count : NAN;
}

static double has_pmem(const struct pmc_catalogue *catalogue)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/firmware/acpi/tables/NFIT", catalogue->host->sysfs);
    return access(path, F_OK) == 0;
}

static double tsc_hertz(const struct pmc_catalogue *catalogue)
{
#ifdef __x86_64__
    unsigned below, above, crystal, unused;

    if (__get_cpuid(0x15, &below, &above, &crystal, &unused) && below && above && crystal)
        return (double)crystal * above / below;
#endif
    return catalogue->cpu.tsc_hertz > 0 ? catalogue->cpu.tsc_hertz : NAN;
}

static const struct host_constant {
    const char *name;
    double (*read)(const struct pmc_catalogue *catalogue);
    const char *hint;
} constants[] = {
    {"#num_cpus", present_cpus, HINT_NUMBER},
    {PMC_SMT_ON, smt_on, NULL},
    {"#slots", slots,
     "an Arm virtual machine is not told how wide its cores are: use the preset stalls there, "
     "or " HINT_NUMBER},
    {"#has_pmem", has_pmem, NULL},
    {"#system_tsc_freq", tsc_hertz, HINT_NUMBER},
};
_Static_assert(PMC_COUNT(constants) == PMC_CONSTANTS, "each has a place in struct pmc_constants");

static const char *const part_constants[] = {[PMC_PART_CPU] = "#num_cpus_online",
                                             [PMC_PART_CORE] = "#num_cores",
                                             [PMC_PART_DIE] = "#num_dies",
                                             [PMC_PART_PACKAGE] = "#num_packages"};

bool pmc_vendor_constant_part(const char *name, enum pmc_part *part)
{
    for (*part = PMC_PART_CPU; *part < PMC_COUNT(part_constants); (*part)++)
        if (strcasecmp(part_constants[*part], name) == 0)
            return true;
    return false;
}

static bool unknown(const char *name, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};

    for (size_t i = 0; i < PMC_COUNT(constants); i++)
        pmc_suggestions_offer(&suggestions, constants[i].name);
    for (size_t i = 0; i < PMC_COUNT(part_constants); i++)
        pmc_suggestions_offer(&suggestions, part_constants[i]);
    pmc_suggestions_offer(&suggestions, PMC_CORE_WIDE);
    pmc_error_set(error, PMC_INVALID,
                  "use one of perf's constants, such as #num_packages or #smt_on",
                  "unknown constant %.64s", name);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

bool pmc_vendor_constant(const struct pmc_catalogue *catalogue, struct pmc_constants *known,
                         const char *name, double *value, struct pmc_error *error)
{
    size_t i = 0;

    while (i < PMC_COUNT(constants) && strcasecmp(constants[i].name, name) != 0)
        i++;
    if (i == PMC_COUNT(constants))
        return unknown(name, error);
    if (!known->is_read[i])
        known->values[i] = constants[i].read(catalogue);
    known->is_read[i] = true;
    *value = known->values[i];
    if (isnan(*value))
        return pmc_fail(error, PMC_UNSUPPORTED, constants[i].hint, "this host does not tell its %s",
                        name);
    return true;
}

bool pmc_vendor_cpu_is(const struct pmc_catalogue *catalogue, const char *id)
{
    return strlen(id) < sizeof catalogue->cpu.id && pmc_cpu_model_matches(&catalogue->cpu, id);
}

unsigned pmc_vendor_instances(const struct pmc_catalogue *catalogue,
                              const struct pmc_vendor_entry *metric)
{
    uint64_t count;

    if (!pmc_read_u64(&count, "%s/devices/hv_24x7/interface/%s", catalogue->host->sysfs,
                      metric->per_core ? "coresperchip" : "sockets"))
        return 1;
    return count ? (unsigned)count : 1;
}
