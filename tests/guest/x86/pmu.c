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

enum { MAX_CPUS = 64, GENERAL = 8, FIXED = 4, MAX_RATES = 64 };
enum { SELECT_ANY_THREAD = 1 << 21, SELECT_ENABLE = 1 << 22, FIXED_ANY_THREAD = 1 << 2 };

/* Skylake's caching and home agents: the registers of each are a block of 16. */
enum { CHAS = 8, CHA_COUNTERS = 4, CHA_BLOCKS = 0xe00, CHA_SELECT = 1, CHA_COUNT = 8 };

/* The places of everything that counts. The general counters come first. */
enum {
    FIRST_FIXED = GENERAL,
    APERF = FIRST_FIXED + FIXED,
    MPERF,
    IRPERF,
    ENERGY,
    FIRST_CHA,
    REGISTERS = FIRST_CHA + CHAS * CHA_COUNTERS,
};

/* Events a nanosecond. */
enum { CYCLES = 2, INSTRUCTIONS = 3, SLOTS = 12, UNCORE_CYCLES = 2 };
#define REFERENCE_CYCLES 1.5
#define ENERGY_RATE      (100 * (1 << 14) / 1e9) /* 100 W */
#define ENERGY_UNITS     0x000a0e03              /* 2^-14 J */

#define ENCODING_MASK 0xfff84ffffULL
enum { CRYSTAL_CYCLES = 0x013c, CRYSTAL_CYCLES_ALONE = 0x023c };

/* In 255ths of the slots: retiring 102, bad speculation 26, front end 51, back end 76; level 2. */
#define TOPDOWN_METRICS 0x281e140a4c331a66ULL

struct steering {
    bool idle;
    uint64_t still, speed, topdown;
    size_t rate_count;
    struct steered_rate {
        uint64_t encoding;
        double rate;
    } rates[MAX_RATES];
};

static const struct steering unsteered = {.speed = 1, .topdown = TOPDOWN_METRICS};

struct pmu {
    const struct layout *layout;
    bool small_core;
    struct pmu *sibling; /* NULL without SMT */
    struct pmu *package; /* its first CPU, which keeps the energy and the CHAs for all of them */
    struct steering steering;
    uint64_t select[GENERAL], fixed_control, global_control;
    uint64_t offcore[2], load_latency, frontend;
    uint64_t cha_select[CHAS * CHA_COUNTERS];
    uint64_t count[REGISTERS];
    double fraction[REGISTERS];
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

/* From 0.02 to 0.52. */
static double hashed_rate(uint64_t code)
{
    return 0.02 + (double)(code * 0x9e3779b97f4a7c15ULL >> 54) / 2048;
}

/* Any event but the steered and the well-known ones gets its rate by a hash of its encoding. */
static double event_rate(const struct pmu *pmu, uint64_t select)
{
    uint64_t code = select & ENCODING_MASK, event = code & 0xffff;
    bool intel = pmu->layout->intel_version;

    for (size_t i = pmu->steering.rate_count; i-- > 0;)
        if (pmu->steering.rates[i].encoding == code)
            return pmu->steering.rates[i].rate;
    if (code == 0xc0)
        return INSTRUCTIONS;
    if (code == (intel ? 0x3c : 0x76))
        return CYCLES;
    if (code == 0x01a4)
        return SLOTS;
    if (code == CRYSTAL_CYCLES_ALONE && pmu->sibling)
        return pmu->sibling->steering.idle ? event_rate(pmu, CRYSTAL_CYCLES) : 0;
    /* The driver moves an offcore event to whichever of the two registers is free. */
    if (intel && (event == 0x01b7 || event == 0x012a))
        code = 0x01b7 ^ pmu->offcore[0] << 8;
    if (intel && (event == 0x01bb || event == 0x012b))
        code = 0x01b7 ^ pmu->offcore[1] << 8;
    if (intel && (event & 0xff) == 0xc6)
        code ^= pmu->frontend << 36;
    return hashed_rate(code);
}

/* The thread whose work a counter sees, or NULL while there is none. */
static const struct pmu *counted_thread(const struct pmu *pmu, bool any_thread)
{
    if (pmu->steering.still & STILL_COUNTERS)
        return NULL;
    if (!pmu->steering.idle)
        return pmu;
    return any_thread && pmu->sibling && !pmu->sibling->steering.idle ? pmu->sibling : NULL;
}

static double general_rate(const struct pmu *pmu, int counter)
{
    uint64_t select = pmu->select[counter];
    bool on = select & SELECT_ENABLE && pmu->global_control >> counter & 1;
    const struct pmu *thread = counted_thread(pmu, select & SELECT_ANY_THREAD);

    return on && thread ? event_rate(thread, select) : 0;
}

static double fixed_rate(const struct pmu *pmu, int counter)
{
    static const double rates[FIXED] = {INSTRUCTIONS, CYCLES, REFERENCE_CYCLES, SLOTS};
    uint64_t control = pmu->fixed_control >> 4 * counter;
    bool on = control & 3 && pmu->global_control >> (32 + counter) & 1;

    return on && counted_thread(pmu, control & FIXED_ANY_THREAD) ? rates[counter] : 0;
}

static double cha_rate(uint64_t select)
{
    uint64_t code = select & 0xffff;

    if (!(select & SELECT_ENABLE))
        return 0;
    return code == 0 ? UNCORE_CYCLES : hashed_rate(code);
}

static double rate(const struct pmu *pmu, int place)
{
    uint64_t still = pmu->steering.still;
    bool idle = pmu->steering.idle;

    switch (place) {
    case 0 ... GENERAL - 1:
        return general_rate(pmu, place);
    case FIRST_FIXED ... FIRST_FIXED + FIXED - 1:
        return fixed_rate(pmu, place - FIRST_FIXED);
    case APERF:
        return idle || still & STILL_APERF ? 0 : CYCLES;
    case MPERF:
        return idle || still & STILL_MPERF ? 0 : REFERENCE_CYCLES;
    case IRPERF:
        return idle || still & STILL_IRPERF ? 0 : INSTRUCTIONS;
    case ENERGY:
        return still & STILL_ENERGY ? 0 : ENERGY_RATE;
    default:
        return cha_rate(pmu->cha_select[place - FIRST_CHA]);
    }
}

static uint64_t mask(int place)
{
    if (place == APERF || place == MPERF)
        return UINT64_MAX;
    return place == ENERGY ? UINT32_MAX : (1ULL << 48) - 1;
}

static void count_for(struct pmu *pmu, double nanoseconds)
{
    for (int i = 0; i < REGISTERS; i++) {
        double growth = pmu->fraction[i] + nanoseconds * rate(pmu, i);
        uint64_t whole = (uint64_t)growth;

        pmu->count[i] = (pmu->count[i] + whole) & mask(i);
        pmu->fraction[i] = growth - (double)whole;
    }
}

static void catch_up(struct pmu *pmu, int64_t now)
{
    count_for(pmu, (double)(now - pmu->now) * (double)pmu->steering.speed);
    pmu->now = now;
}

struct pmu *pmu_at(int cpu, int cores, int threads, int64_t nanoseconds)
{
    static struct pmu pmus[MAX_CPUS];

    for (int i = 0; i < MAX_CPUS && !pmus[i].layout; i++) {
        pmus[i].layout = chosen_layout();
        pmus[i].small_core = pmus[i].layout->hybrid && i > 0;
        pmus[i].sibling = threads == 2 ? &pmus[i ^ 1] : NULL;
        pmus[i].package = &pmus[i - i % (cores * threads)];
        pmus[i].steering = unsteered;
        pmus[i].global_control = UINT64_MAX; /* before Zen 4, AMD has none to write */
    }
    catch_up(&pmus[cpu], nanoseconds);
    catch_up(pmus[cpu].package, nanoseconds);
    return &pmus[cpu];
}

static void steer_rate(struct steering *steering, uint64_t value)
{
    if (steering->rate_count == MAX_RATES) {
        fputs("too many rates are steered\n", stderr);
        exit(2);
    }
    steering->rates[steering->rate_count++] =
        (struct steered_rate){value & ENCODING_MASK, (double)(value >> 40) / 1000};
}

static void steer(struct pmu *pmu, enum steering_register which, uint64_t value)
{
    if (pmu->sibling)
        catch_up(pmu->sibling, pmu->now); /* its rates depend on this thread */
    switch (which) {
    case STEER_RESET:
        pmu->steering = unsteered;
        break;
    case STEER_IDLE:
        pmu->steering.idle = value;
        break;
    case STEER_STILL:
        pmu->steering.still = value;
        break;
    case STEER_SKIP:
        count_for(pmu, (double)value);
        break;
    case STEER_SPEED:
        pmu->steering.speed = value;
        break;
    case STEER_TOPDOWN:
        pmu->steering.topdown = value;
        break;
    case STEER_RATE:
        steer_rate(&pmu->steering, value);
        break;
    }
}

static uint64_t *amd_register(struct pmu *pmu, uint32_t msr)
{
    switch (msr) {
    case 0xc0010200 ... 0xc001020b:
        return &(msr & 1 ? pmu->count : pmu->select)[(msr & 15) / 2];
    case 0xc00000e9:
        return &pmu->count[IRPERF];
    case 0xc0000301:
        return &pmu->global_control;
    default:
        return NULL;
    }
}

static uint64_t *cha_register(struct pmu *pmu, uint32_t offset)
{
    uint32_t first = offset / 16 * CHA_COUNTERS, within = offset % 16;

    if (within >= CHA_SELECT && within < CHA_SELECT + CHA_COUNTERS)
        return &pmu->cha_select[first + within - CHA_SELECT];
    if (within >= CHA_COUNT && within < CHA_COUNT + CHA_COUNTERS)
        return &pmu->count[FIRST_CHA + first + within - CHA_COUNT];
    return NULL;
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
        return &pmu->count[FIRST_FIXED + msr - 0x309];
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
    case CHA_BLOCKS ... CHA_BLOCKS + 16 * CHAS - 1:
        return cha_register(pmu->package, msr - CHA_BLOCKS);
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

    if (msr >= STEER_RESET && msr <= STEER_RATE) {
        steer(pmu, msr, value);
        return true;
    }
    if (stored)
        *stored = value;
    return stored;
}

bool pmu_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
    const uint64_t *stored = writable_register(pmu, msr);

    switch (msr) {
    case 0x345: /* PERF_CAPABILITIES: full-width writes, and PERF_METRICS */
        *value = 1 << 13 | (pmu->layout->topdown && !pmu->small_core) << 15;
        return true;
    case 0x329: /* PERF_METRICS */
        *value = pmu->steering.topdown;
        return true;
    case 0x0e7:
        *value = pmu->count[MPERF];
        return true;
    case 0x0e8:
        *value = pmu->count[APERF];
        return true;
    case 0x606:
    case 0xc0010299:
        *value = ENERGY_UNITS;
        return true;
    case 0x611:
    case 0xc001029b: /* the package's energy */
        *value = pmu->package->count[ENERGY];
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
        return pmu->steering.topdown;
    return pmu->count[index >> 30 ? FIRST_FIXED + index % FIXED : index % GENERAL];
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
