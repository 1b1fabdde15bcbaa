#include "pmu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct layout {
    const char *name;
    uint32_t intel_version; /* 0 on AMD */
    uint32_t general, fixed;
    bool topdown, hybrid, amd_version_2;
} layouts[] = {
    {"skylake", .intel_version = 4, .general = 4, .fixed = 3},
    {"icelake", .intel_version = 5, .general = 8, .fixed = 4, .topdown = true},
    {"alderlake", .intel_version = 5, .general = 6, .fixed = 3, .topdown = true, .hybrid = true},
    {"zen", .general = 6},
    {"zen4", .general = 6, .amd_version_2 = true},
};

enum { MAX_CPUS = 64, GENERAL = 8, FIXED = 4, SELECT_ENABLE = 1 << 22 };

/* Events a nanosecond. */
enum { CYCLES = 2, INSTRUCTIONS = 3, SLOTS = 12 };
#define REFERENCE_CYCLES 1.5

#define COUNTER_MASK ((1ULL << 48) - 1)
#define WATTS        100
#define ENERGY_UNITS 0x000a0e03 /* 2^-14 J */

/* In 255ths of the slots: retiring 102, bad speculation 26, front end 51, back end 76; level 2. */
#define TOPDOWN_METRICS 0x281e140a4c331a66ULL

struct pmu {
    const struct layout *layout;
    bool small_core;
    uint64_t select[GENERAL], fixed_control, global_control;
    uint64_t offcore[2], load_latency, frontend;
    uint64_t count[GENERAL + FIXED];
    double fraction[GENERAL + FIXED];
    int64_t now;
};

static const struct layout *chosen_layout(void)
{
    const char *name = getenv("X86_PMU");

    for (size_t i = 0; name && i < sizeof layouts / sizeof *layouts; i++)
        if (strcmp(name, layouts[i].name) == 0)
            return &layouts[i];
    fputs("X86_PMU names no layout\n", stderr);
    exit(2);
}

/* Any event but the three well-known ones gets 0.02 to 0.52, by a hash of its encoding. */
static double general_rate(const struct pmu *pmu, uint64_t select)
{
    uint64_t code = select & 0xfff84ffffULL, event = code & 0xffff;
    bool intel = pmu->layout->intel_version;

    if (code == 0xc0)
        return INSTRUCTIONS;
    if (code == (intel ? 0x3c : 0x76))
        return CYCLES;
    if (code == 0x01a4)
        return SLOTS;
    /* The driver moves an offcore event to whichever of the two registers is free. */
    if (intel && (event == 0x01b7 || event == 0x012a))
        code = 0x01b7 ^ pmu->offcore[0] << 8;
    if (intel && (event == 0x01bb || event == 0x012b))
        code = 0x01b7 ^ pmu->offcore[1] << 8;
    if (intel && (event & 0xff) == 0xc6)
        code ^= pmu->frontend << 36;
    return 0.02 + (double)(code * 0x9e3779b97f4a7c15ULL >> 54) / 2048;
}

static double rate(const struct pmu *pmu, int counter)
{
    static const double fixed_rates[FIXED] = {INSTRUCTIONS, CYCLES, REFERENCE_CYCLES, SLOTS};
    int fixed = counter - GENERAL;

    if (fixed >= 0) {
        bool on = pmu->fixed_control >> 4 * fixed & 3 && pmu->global_control >> (32 + fixed) & 1;
        return on ? fixed_rates[fixed] : 0;
    }
    bool on = pmu->select[counter] & SELECT_ENABLE && pmu->global_control >> counter & 1;
    return on ? general_rate(pmu, pmu->select[counter]) : 0;
}

struct pmu *pmu_at(int cpu, int64_t nanoseconds)
{
    static struct pmu pmus[MAX_CPUS];
    struct pmu *pmu = &pmus[cpu];

    if (!pmu->layout) {
        pmu->layout = chosen_layout();
        pmu->small_core = pmu->layout->hybrid && cpu > 0;
        pmu->global_control = UINT64_MAX; /* before Zen 4, AMD has none to write */
    }
    for (int i = 0; i < GENERAL + FIXED; i++) {
        double growth = pmu->fraction[i] + (double)(nanoseconds - pmu->now) * rate(pmu, i);
        uint64_t whole = (uint64_t)growth;

        pmu->count[i] = (pmu->count[i] + whole) & COUNTER_MASK;
        pmu->fraction[i] = growth - (double)whole;
    }
    pmu->now = nanoseconds;
    return pmu;
}

static uint64_t *amd_register(struct pmu *pmu, uint32_t msr)
{
    switch (msr) {
    case 0xc0010200 ... 0xc001020b:
        return &(msr & 1 ? pmu->count : pmu->select)[(msr & 15) / 2];
    case 0xc0000301:
        return &pmu->global_control;
    default:
        return NULL;
    }
}

static uint64_t *intel_register(struct pmu *pmu, uint32_t msr)
{
    switch (msr) {
    case 0x186 ... 0x18d:
        return &pmu->select[msr - 0x186];
    case 0x0c1 ... 0x0c8:
        return &pmu->count[msr - 0x0c1];
    case 0x4c1 ... 0x4c8:
        return &pmu->count[msr - 0x4c1];
    case 0x309 ... 0x30c:
        return &pmu->count[GENERAL + msr - 0x309];
    case 0x1a6 ... 0x1a7:
        return &pmu->offcore[msr - 0x1a6];
    case 0x3f6:
        return &pmu->load_latency;
    case 0x3f7:
        return &pmu->frontend;
    case 0x38d:
        return &pmu->fixed_control;
    case 0x38f:
        return &pmu->global_control;
    default:
        return NULL;
    }
}

static uint64_t *writable_register(struct pmu *pmu, uint32_t msr)
{
    return pmu->layout->intel_version ? intel_register(pmu, msr) : amd_register(pmu, msr);
}

bool pmu_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value)
{
    uint64_t *stored = writable_register(pmu, msr);

    if (stored)
        *stored = value;
    return stored;
}

bool pmu_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
    const uint64_t *stored = writable_register(pmu, msr);
    double now = (double)pmu->now;

    switch (msr) {
    case 0x345: /* PERF_CAPABILITIES: full-width writes, and PERF_METRICS */
        *value = 1 << 13 | (pmu->layout->topdown && !pmu->small_core) << 15;
        return true;
    case 0x329: /* PERF_METRICS */
        *value = TOPDOWN_METRICS;
        return true;
    case 0x0e7: /* MPERF */
        *value = (uint64_t)(now * REFERENCE_CYCLES);
        return true;
    case 0x0e8: /* APERF */
        *value = pmu->now * CYCLES;
        return true;
    case 0xc00000e9: /* IRPERF */
        *value = pmu->now * INSTRUCTIONS;
        return true;
    case 0x606:
    case 0xc0010299:
        *value = ENERGY_UNITS;
        return true;
    case 0x611:
    case 0xc001029b: /* the package's energy */
        *value = (uint64_t)(now / 1e9 * WATTS * (1 << 14)) & UINT32_MAX;
        return true;
    default:
        if (stored)
            *value = *stored;
        return stored;
    }
}

uint64_t pmu_rdpmc(const struct pmu *pmu, uint32_t index)
{
    if (index >> 29 & 1)
        return TOPDOWN_METRICS;
    return pmu->count[index >> 30 ? GENERAL + index % FIXED : index % GENERAL];
}

void pmu_cpuid(const struct pmu *pmu, uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx,
               uint32_t *ecx, uint32_t *edx)
{
    const struct layout *layout = pmu->layout;
    bool intel = layout->intel_version;

    if (leaf == 6)
        *ecx |= 1; /* APERF and MPERF */
    if (intel && leaf == 1)
        *ecx |= 1 << 15; /* PERF_CAPABILITIES */
    if (intel && leaf == 0xa) {
        *eax = layout->intel_version | layout->general << 8 | 48 << 16 | 8 << 24;
        *ebx = 0;
        *ecx = layout->intel_version < 5 ? 0 : (1 << layout->fixed) - 1;
        *edx = layout->fixed | 48 << 5;
    }
    if (layout->hybrid && leaf == 7 && subleaf == 0)
        *edx |= 1 << 15;
    if (layout->hybrid && leaf == 0x1a)
        *eax = pmu->small_core ? 0x20000001 : 0x40000001;
    if (!intel && leaf == 0x80000001)
        *ecx |= 1 << 23; /* six counters */
    if (!intel && leaf == 0x80000007)
        *edx |= 1 << 14; /* RAPL */
    if (!intel && leaf == 0x80000008)
        *ebx |= 1 << 1; /* IRPERF */
    if (layout->amd_version_2 && leaf == 0x80000022) {
        *eax = 1;
        *ebx = layout->general;
    }
}
