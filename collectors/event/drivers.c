#include "drivers.h"

#include "pmc/file.h"
#include "pmus.h"

#define ANY_CONFIG UINT64_MAX

enum { MSR_TSC = 0, MSR_APERF = 1, MSR_MPERF = 2, MSR_IRPERF = 6 };
enum { ENERGY_PACKAGE = 2, ENERGY_MEMORY = 3 };

/*
 * The other drivers that presets use widen their registers to 64 bits themselves: the cores', Arm's
 * CoreSight and Alibaba's at an interrupt, and Intel's uncore on a timer.
 */
static const struct register_facts {
    const char *pmu;
    uint64_t config;
    double top_rate;
    unsigned width;
    bool saturates, always_advances;
} registers[] = {
    /* A hypervisor may offer these and give a constant. */
    {"msr", MSR_TSC, .always_advances = true},
    {"msr", MSR_APERF, .always_advances = true},
    {"msr", MSR_MPERF, .always_advances = true},
    /* The driver subtracts its readings in 64 bits, and lists it even where it is switched off. */
    {"msr", MSR_IRPERF, .width = 48, .top_rate = 1e11, .always_advances = true},
    /* The driver lists a domain whose register was not zero when it loaded. */
    {"power", ENERGY_PACKAGE, .always_advances = true},
    {"power", ENERGY_MEMORY, .always_advances = true},
    /* They have no interrupt, and on older kernels no timer: only a read notices a wrap. */
    {"amd_df", ANY_CONFIG, .width = 48, .top_rate = 1e11},
    {"amd_l3", ANY_CONFIG, .width = 48, .top_rate = 1e11},
    /* Before Linux 6.12.34, the driver clears the register only for a new event. */
    {"amd_umc", ANY_CONFIG, .width = 48, .saturates = true, .top_rate = 1e10},
};

/* Narrowed to some levels, even cycles stand still while the CPU works at another. */
static bool counts_all_work(const struct pmc_encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr;
    uint32_t event = attr->config & PERF_HW_EVENT_MASK;

    if (attr->exclude_user || attr->exclude_kernel || attr->exclude_host)
        return false;
    return attr->type == PERF_TYPE_HARDWARE &&
           (event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_INSTRUCTIONS ||
            event == PERF_COUNT_HW_REF_CPU_CYCLES);
}

void pmc_drivers_describe(struct pmc_encoding *encoding)
{
    encoding->always_advances = counts_all_work(encoding);
    for (size_t i = 0; i < PMC_COUNT(registers); i++) {
        const struct register_facts *facts = &registers[i];

        if (!pmc_pmu_name_covers(facts->pmu, encoding->pmu->name) ||
            (facts->config != ANY_CONFIG && facts->config != encoding->attr.config))
            continue;
        encoding->width = facts->width;
        encoding->saturates = facts->saturates;
        encoding->top_rate = facts->top_rate;
        encoding->always_advances = facts->always_advances;
    }
}

bool pmc_guests_own_pmu(const struct pmc_catalogue *catalogue)
{
    static const char *const modules[] = {"kvm_intel", "kvm_amd"};
    char value[2];

    for (size_t i = 0; i < PMC_COUNT(modules); i++)
        if (pmc_read_text(value, sizeof value, "%s/module/%s/parameters/enable_mediated_pmu",
                          catalogue->host->sysfs, modules[i]) &&
            *value == 'Y')
            return true;
    return false;
}
