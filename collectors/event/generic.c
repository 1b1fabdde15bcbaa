#include "generic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"
#include "pmus.h"

enum { ZEN2_OP_QUEUE_EMPTY = 0xa9 };

/* Each list of names has perf's own first, then its aliases, then the kernel's, as libpfm4 has. */
#define HARDWARE(id, names, text)                                                                  \
    {                                                                                              \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, names " PERF_COUNT_HW_" #id, text                  \
    }
#define SOFTWARE(id, names, text)                                                                  \
    {                                                                                              \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, names " PERF_COUNT_SW_" #id, text                  \
    }

static const struct generic_event {
    uint32_t type, config;
    const char *names, *description;
} generics[] = {
    HARDWARE(CPU_CYCLES, "cycles cpu-cycles", "Core clock cycles"),
    HARDWARE(INSTRUCTIONS, "instructions", "Instructions retired"),
    HARDWARE(CACHE_REFERENCES, "cache-references",
             "Cache accesses: last level on Intel, L2 on AMD, L1 on Arm and POWER"),
    HARDWARE(CACHE_MISSES, "cache-misses",
             "Cache misses: last level on Intel, L2 on AMD, L1 on Arm and POWER"),
    HARDWARE(BRANCH_INSTRUCTIONS, "branches branch-instructions", "Branches retired"),
    HARDWARE(BRANCH_MISSES, "branch-misses", "Branches mispredicted"),
    HARDWARE(BUS_CYCLES, "bus-cycles", "Bus clock cycles"),
    HARDWARE(STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend idle-cycles-frontend",
             "Cycles stalled on fetching or decoding"),
    HARDWARE(STALLED_CYCLES_BACKEND, "stalled-cycles-backend idle-cycles-backend",
             "Cycles stalled on executing or on memory"),
    HARDWARE(REF_CPU_CYCLES, "ref-cycles", "Cycles at the nominal frequency"),
    SOFTWARE(CPU_CLOCK, "cpu-clock", "Nanoseconds on the CPU's clock"),
    SOFTWARE(TASK_CLOCK, "task-clock", "Nanoseconds for which the target ran"),
    SOFTWARE(PAGE_FAULTS, "page-faults faults", "Page faults"),
    SOFTWARE(CONTEXT_SWITCHES, "context-switches cs", "Context switches"),
    SOFTWARE(CPU_MIGRATIONS, "cpu-migrations migrations", "Moves of a task to another CPU"),
    SOFTWARE(PAGE_FAULTS_MIN, "minor-faults", "Page faults served from memory"),
    SOFTWARE(PAGE_FAULTS_MAJ, "major-faults", "Page faults that waited for I/O"),
    SOFTWARE(ALIGNMENT_FAULTS, "alignment-faults", "Unaligned accesses fixed by the kernel"),
    SOFTWARE(EMULATION_FAULTS, "emulation-faults", "Instructions emulated by the kernel"),
    SOFTWARE(DUMMY, "dummy", "A placeholder that counts nothing"),
    SOFTWARE(BPF_OUTPUT, "bpf-output", "A channel for BPF programs that counts nothing"),
    SOFTWARE(CGROUP_SWITCHES, "cgroup-switches", "Context switches into another cgroup"),
};

/* The three tables for cache events are indexed by the kernel's numbers. */
enum { LOAD = 1 << 0, STORE = 1 << 1, PREFETCH = 1 << 2, ANY = LOAD | STORE | PREFETCH };

static const struct cache_names {
    const char *names, *description;
    unsigned operations;
} caches[] = {
    {"L1-dcache l1-d l1d L1-data PERF_COUNT_HW_CACHE_L1D", "Level 1 data cache", ANY},
    {"L1-icache l1-i l1i L1-instruction PERF_COUNT_HW_CACHE_L1I", "Level 1 instruction cache",
     LOAD | PREFETCH},
    {"LLC L2 PERF_COUNT_HW_CACHE_LL", "Last-level cache", ANY},
    {"dTLB d-tlb Data-TLB PERF_COUNT_HW_CACHE_DTLB", "Data TLB", ANY},
    {"iTLB i-tlb Instruction-TLB PERF_COUNT_HW_CACHE_ITLB", "Instruction TLB", LOAD},
    {"branch bpu btb bpc PERF_COUNT_HW_CACHE_BPU", "Branch predictor", LOAD},
    {"node PERF_COUNT_HW_CACHE_NODE", "Local memory", ANY},
};
static const char *const operations[] = {"load loads read", "store stores write",
                                         "prefetch prefetches speculative-read speculative-load"};
static const char *const results[] = {"refs Reference ops access", "misses miss"};

static int first_length(const char *names)
{
    return (int)strcspn(names, " ");
}

/* Steps over one of the names, if the text starts with it as a whole word. */
static bool take(const char **text, const char *names)
{
    while (*names) {
        int length = first_length(names);

        if (strncasecmp(*text, names, length) == 0 && strchr("-:", (*text)[length])) {
            *text += length;
            return true;
        }
        names += length + (names[length] == ' ');
    }
    return false;
}

/* Steps over a separator and a name from one of the lists, and returns which list; or -1. */
static int take_part(const char **text, const char *const *lists, int count)
{
    for (int i = 0; **text && i < count; i++) {
        const char *rest = *text + 1;

        if (take(&rest, lists[i])) {
            *text = rest;
            return i;
        }
    }
    return -1;
}

/* libpfm4 has events of its own called L1D and ITLB:MISSES, which count something else. */
static bool may_be_libpfms(const char *name)
{
    if (strncasecmp(name, "PERF_COUNT_", strlen("PERF_COUNT_")) == 0)
        return false;
    return strchr(name, ':') || strstr(" L1D L1I DTLB ITLB", name);
}

/* CACHE[-OPERATION][-RESULT], the last two in either order. */
static bool find_cache(const char *name, struct perf_event_attr *attr)
{
    size_t cache = 0;

    while (cache < PMC_COUNT(caches) && !take(&name, caches[cache].names))
        cache++;
    if (cache == PMC_COUNT(caches))
        return false;

    int result = take_part(&name, results, PMC_COUNT(results));
    int operation = take_part(&name, operations, PMC_COUNT(operations));
    if (result < 0)
        result = take_part(&name, results, PMC_COUNT(results));
    operation = PMC_MAX(operation, 0);
    *attr = (struct perf_event_attr){.type = PERF_TYPE_HW_CACHE,
                                     .config = cache | operation << 8 | PMC_MAX(result, 0) << 16};
    return !*name && caches[cache].operations & 1U << operation;
}

static bool find_raw(const char *name, struct perf_event_attr *attr)
{
    if (*name++ != 'r')
        return false;
    if (strncmp(name, "0x", 2) == 0)
        name += 2;

    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    *attr = (struct perf_event_attr){.type = PERF_TYPE_RAW, .config = strtoull(name, NULL, 16)};
    return digits >= 1 && digits <= 16 && !name[digits];
}

bool pmc_generic_find(const char *name, struct perf_event_attr *attr)
{
    for (const struct generic_event *row = generics; row < generics + PMC_COUNT(generics); row++) {
        const char *rest = name;

        if (take(&rest, row->names) && !*rest) {
            *attr = (struct perf_event_attr){.type = row->type, .config = row->config};
            return true;
        }
    }
    return (!may_be_libpfms(name) && find_cache(name, attr)) || find_raw(name, attr);
}

bool pmc_event_is_generic(const char *name)
{
    struct perf_event_attr attr;

    return pmc_generic_find(name, &attr) || pmc_event_tool(name);
}

/* Linux 6.1 gives Zen 1's two stall events to every Zen. Later kernels offer only one. */
static bool has_zen1_stalls(const struct pmc_catalogue *catalogue, const struct pmc_pmu *core,
                            const struct perf_event_attr *attr)
{
    char text[2];

    return attr->type == PERF_TYPE_HARDWARE &&
           (attr->config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND ||
            attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND) &&
           pmc_cpu_model_is_zen2_or_later(&catalogue->cpu) &&
           pmc_read_text(text, sizeof text, PMC_PMU_PATH "/events/stalled-cycles-backend",
                         catalogue->host->sysfs, core->name);
}

bool pmc_generic_aim(const struct pmc_builder *builder, const struct pmc_pmu *pmu,
                     struct perf_event_attr *attr, struct pmc_error *error)
{
    if (has_zen1_stalls(builder->catalogue, pmu, attr)) {
        if (attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND)
            return pmc_fail(error, PMC_UNSUPPORTED, "on Zen 4 and later, use the preset topdown",
                            "%s does not exist after Zen 1, although this kernel offers it",
                            builder->name);
        *attr = (struct perf_event_attr){.type = PERF_TYPE_RAW, .config = ZEN2_OP_QUEUE_EMPTY};
    }
    if (attr->type == PERF_TYPE_RAW)
        attr->type = pmu->type;
    else if (pmu->hybrid)
        attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    return true;
}

bool pmc_generic_parse(struct pmc_builder *builder, const struct perf_event_attr *attr,
                       struct pmc_error *error)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return pmc_builder_add(builder, pmc_pmu_of_class(builder->catalogue, PMC_PMU_SOFTWARE),
                               attr, error);

    pmc_pmus_foreach(node, builder->catalogue) {
        struct perf_event_attr aimed = *attr;

        if (node->pmu.class == PMC_PMU_CORE &&
            !(pmc_generic_aim(builder, &node->pmu, &aimed, error) &&
              pmc_builder_add(builder, &node->pmu, &aimed, error)))
            return false;
    }
    if (builder->event)
        return true;
    pmc_builder_set_foreign(builder, PMC_HARDWARE, attr);
    return pmc_builder_no_core(builder, error);
}

static void walk_cache(const struct cache_names *cache, struct pmc_walk *walk)
{
    static const char *const endings[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    char name[64], description[64];

    for (size_t operation = 0; operation < PMC_COUNT(endings); operation++) {
        for (size_t missed = 0; missed < 2 && cache->operations & 1U << operation; missed++) {
            snprintf(name, sizeof name, "%.*s-%s", first_length(cache->names), cache->names,
                     endings[operation][missed]);
            snprintf(description, sizeof description, "%s: %s%s", cache->description,
                     endings[operation][0], missed ? " that missed" : "");
            walk->visit(walk, &(struct pmc_event_entry){name, PMC_HARDWARE, description, NULL});
        }
    }
}

void pmc_generic_walk(bool hardware, struct pmc_walk *walk)
{
    const char *pmu = hardware ? PMC_HARDWARE : "software";
    char name[64];

    for (const struct generic_event *row = generics; row < generics + PMC_COUNT(generics); row++) {
        if (hardware != (row->type == PERF_TYPE_HARDWARE))
            continue;
        snprintf(name, sizeof name, "%.*s", first_length(row->names), row->names);
        walk->visit(walk, &(struct pmc_event_entry){name, pmu, row->description, NULL});
    }
    for (size_t i = 0; hardware && i < PMC_COUNT(caches); i++)
        walk_cache(&caches[i], walk);
}
