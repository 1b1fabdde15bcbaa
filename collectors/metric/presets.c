/* Named lists of events. A preset with several rows takes the first that this host can count. */
#include <stdlib.h>
#include <string.h>

#include "collectors/event/internal.h"
#include "pmc/duration.h"
#include "pmc/suggest.h"

/* PromQL for an event's rate, in a group that is named after its preset. */
#define RATE(group, event)                                                                         \
    "sum without (event, pmu, unit) (rate(pmc_group_events_total{group=\"" group                   \
    "\",event=\"" event "\"}[5m]))"
#define RATIO(group, above, below) RATE(group, above) " / " RATE(group, below)
#define RATES(group)               "rate(pmc_group_events_total{group=\"" group "\"}[5m])"
#define BANDWIDTH(reads, writes)                                                                   \
    {                                                                                              \
        {reads, writes}, "bytes per second = (MiB read + MiB written) * 2^20 / seconds",           \
            "2^20 * sum without (event, pmu, unit) (" RATES("memory_bandwidth") ")"                \
    }
#define WATTS "watts = Joules / seconds, for each domain"

enum { MOST_EVENTS = 5, MOST_VARIANTS = 3 };

/* Anyone may ask, and the answer takes opening events. */
static const int64_t answer_lifetime = 10 * PMC_SECOND;

struct preset_variant {
    const char *events[MOST_EVENTS + 1];
    const char *formula, *promql;
};

static const struct preset {
    const char *name, *description;
    struct preset_variant variants[MOST_VARIANTS + 1];
} presets[] = {
    {"ipc",
     "How much work each cycle does",
     {{{"instructions", "cycles"},
       "instructions per cycle = instructions / cycles",
       RATIO("ipc", "instructions", "cycles")}}},
    {"software",
     "What any kernel counts, with or without a PMU",
     {{{"cpu-clock", "context-switches", "cpu-migrations", "page-faults", "major-faults"},
       "events per second = count / seconds; cpu-clock is in nanoseconds",
       RATES("software")}}},
    {"cache",
     "How often a cache misses: the last level on Intel, L2 on AMD, and L1 on Arm and POWER",
     {{{"cache-references", "cache-misses", "instructions"},
       "miss ratio = cache-misses / cache-references; misses per thousand instructions = "
       "1000 * cache-misses / instructions",
       RATIO("cache", "cache-misses", "cache-references")}}},
    {"branch",
     "How often branches are mispredicted",
     {{{"branches", "branch-misses", "instructions"},
       "miss ratio = branch-misses / branches",
       RATIO("branch", "branch-misses", "branches")},
      {{"branch-misses", "instructions"},
       "misses per thousand instructions = 1000 * branch-misses / instructions",
       "1000 * " RATIO("branch", "branch-misses", "instructions")}}},
    {"tlb",
     "How often address translation misses, and so whether huge pages would help",
     {{{"dTLB-load-misses", "iTLB-load-misses", "instructions"},
       "misses per thousand instructions = 1000 * dTLB-load-misses / instructions, and likewise "
       "for the iTLB",
       "1000 * " RATIO("tlb", "dTLB-load-misses", "instructions")}}},
    {"stalls",
     "The share of cycles in which the core waits",
     {{{"cycles", "stalled-cycles-frontend", "stalled-cycles-backend"},
       "share stalled = stalled-cycles-backend / cycles, and likewise for the front end",
       RATIO("stalls", "stalled-cycles-backend", "cycles")},
      {{"cycles", "CYCLE_ACTIVITY:STALLS_TOTAL"},
       "share stalled = CYCLE_ACTIVITY:STALLS_TOTAL / cycles",
       RATIO("stalls", "CYCLE_ACTIVITY:STALLS_TOTAL", "cycles")},
      {{"cycles", "stalled-cycles-frontend"},
       "share stalled in the front end = stalled-cycles-frontend / cycles",
       RATIO("stalls", "stalled-cycles-frontend", "cycles")}}},
    {"scheduler",
     "How often tasks wake, switch and move",
     {{{"context-switches", "cpu-migrations", "sched:sched_wakeup"},
       "migrations per switch = cpu-migrations / context-switches; far more switches than twice "
       "the wake-ups mean preemption",
       RATIO("scheduler", "cpu-migrations", "context-switches")},
      {{"context-switches", "cpu-migrations"},
       "migrations per switch = cpu-migrations / context-switches",
       RATIO("scheduler", "cpu-migrations", "context-switches")}}},
    {"frequency",
     "The clock at which cores really run",
     {{{"msr/aperf/", "msr/mperf/", "msr/tsc/"},
       "hertz while busy = aperf / mperf * tsc / seconds",
       RATIO("frequency", "msr/aperf/", "msr/mperf/") " * " RATE("frequency", "msr/tsc/")},
      {{"cycles", "ref-cycles"},
       "clock while busy, as a multiple of the nominal = cycles / ref-cycles",
       RATIO("frequency", "cycles", "ref-cycles")},
      {{"cycles", "cpu-clock"},
       "mean hertz, idle time included = 10^9 * cycles / cpu-clock",
       "1e9 * " RATIO("frequency", "cycles", "cpu-clock")}}},
    {"power",
     "What each package and its memory draw",
     {{{"power/energy-pkg/", "power/energy-ram/"}, WATTS, RATES("power")},
      {{"power/energy-pkg/"}, WATTS, RATES("power")}}},
    {"memory_bandwidth",
     "The traffic through each package's memory controllers",
     {BANDWIDTH("uncore_imc/cas_count_read/", "uncore_imc/cas_count_write/"),
      BANDWIDTH("uncore_imc_free_running/data_read/", "uncore_imc_free_running/data_write/"),
      BANDWIDTH("uncore_imc/data_reads/", "uncore_imc/data_writes/")}},
};

static bool probe(struct pmc_catalogue *catalogue, const struct preset_variant *variant,
                  struct pmc_error *error)
{
    for (const char *const *name = variant->events; *name; name++)
        if (!pmc_event_probe(catalogue, *name, error))
            return false;
    return true;
}

static bool resolves(struct pmc_catalogue *catalogue, const struct preset_variant *variant,
                     struct pmc_error *error)
{
    for (const char *const *name = variant->events; *name; name++) {
        struct pmc_event *event = pmc_event_resolve(catalogue, *name, PMC_LEVEL_ALL, error);

        if (!event)
            return false;
        free(event);
    }
    return true;
}

/*
 * Only opening a generic event tells whether the CPU has it. Being denied a whole CPU rules no
 * variant out, since the group may be for a process. The error is that of the first variant.
 */
static const struct preset_variant *choose(struct pmc_catalogue *catalogue,
                                           const struct preset *preset, struct pmc_error *error)
{
    bool alone = !preset->variants[1].formula;
    struct pmc_error later, *cause = error;

    for (const struct preset_variant *variant = preset->variants; variant->formula;
         variant++, cause = &later)
        if (resolves(catalogue, variant, cause) &&
            (alone || probe(catalogue, variant, cause) || cause->kind == PMC_PERMISSION))
            return variant;
    return NULL;
}

static json_t *events_json(const struct preset_variant *variant)
{
    json_t *events = json_array();

    for (const char *const *name = variant->events; *name; name++) {
        if (json_array_append_new(events, json_string(*name)) != 0) {
            json_decref(events);
            return NULL;
        }
    }
    return events;
}

json_t *pmc_preset_sets(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};

    for (const struct preset *preset = presets; preset < presets + PMC_COUNT(presets); preset++) {
        pmc_suggestions_offer(&suggestions, preset->name);
        if (strcmp(preset->name, name) != 0)
            continue;

        const struct preset_variant *variant = choose(catalogue, preset, error);
        json_t *sets = variant ? json_pack("[o]", events_json(variant)) : NULL;
        if (variant && !sets)
            pmc_fail_memory(error);
        return sets;
    }
    pmc_error_set(error, PMC_INVALID, "GET /api/v1/presets lists them", "unknown preset %.64s",
                  name);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}

static json_t *preset_json(struct pmc_catalogue *catalogue, const struct preset *preset)
{
    struct pmc_error error;
    const struct preset_variant *variant = choose(catalogue, preset, &error);
    bool available = variant && probe(catalogue, variant, &error);

    variant = variant ?: preset->variants;

    json_t *object = json_pack("{ss ss so ss ss sb}", "name", preset->name, "description",
                               preset->description, "events", events_json(variant), "formula",
                               variant->formula, "promql", variant->promql, "available", available);
    if (!available)
        json_object_update_new(object, pmc_error_json(&error));
    return object;
}

json_t *pmc_catalogue_presets(struct pmc_catalogue *catalogue)
{
    if (!catalogue->presets || pmc_now() >= catalogue->presets_expire) {
        json_t *list = json_array();

        for (size_t i = 0; i < PMC_COUNT(presets); i++)
            json_array_append_new(list, preset_json(catalogue, &presets[i]));
        json_decref(catalogue->presets);
        catalogue->presets = json_pack("{so}", "presets", list);
        catalogue->presets_expire = pmc_now() + answer_lifetime;
    }
    return json_deep_copy(catalogue->presets);
}
