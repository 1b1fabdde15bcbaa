/*
 * Event names to encodings, and the catalogue that describes them: perf's tables, libpfm4, the
 * PMUs in sysfs and tracepoints. For the loop's thread alone, since libpfm4 has no locks.
 */
#pragma once

#include <linux/perf_event.h>

#include "pmc/host.h"
#include "pmc/series.h"

struct pmc_catalogue;

enum pmc_pmu_class { PMC_PMU_CORE, PMC_PMU_SOFTWARE, PMC_PMU_TRACEPOINT, PMC_PMU_OTHER };

/* One of the kernel's PMUs. The catalogue owns it, and it stays where it is. */
struct pmc_pmu {
    const char *name; /* as in sysfs */
    uint32_t type;
    enum pmc_pmu_class class;
    bool per_package; /* it has a cpumask: counts no task, and opens on those CPUs only */
    bool hybrid;      /* one of several core PMUs */
    bool has_slots;   /* an Intel core whose top-down events are shares of `slots` */
};

enum pmc_level {
    PMC_LEVEL_USER = 1 << 0,
    PMC_LEVEL_KERNEL = 1 << 1,
    PMC_LEVEL_HYPERVISOR = 1 << 2,
    PMC_LEVEL_GUEST = 1 << 3,
    PMC_LEVEL_ALL = (1 << 4) - 1,
};

/* The parts that a host's CPUs make up, from the smallest to the largest. */
enum pmc_part { PMC_PART_CPU, PMC_PART_CORE, PMC_PART_DIE, PMC_PART_PACKAGE, PMC_PART_HOST };

enum pmc_topdown {
    PMC_TOPDOWN_NONE,
    PMC_TOPDOWN_SLOTS,  /* `slots`, however it is spelled */
    PMC_TOPDOWN_METRIC, /* opens only in a group that `slots` leads */
};

struct pmc_encoding {
    const struct pmc_pmu *pmu;
    struct perf_event_attr attr; /* size, type, the configs and the exclude bits; nothing else */
    enum pmc_topdown topdown;

    /* What the driver leaves to its reader. */
    unsigned width;  /* growth is known only modulo 2^width; 0 if the driver widens it to 64 bits */
    bool saturates;  /* the register sticks at that width, until the event is opened anew */
    double top_rate; /* with a width: no hardware counts more than this in a second */
    bool always_advances; /* if it stands still for 10 ms in which its CPU works, it is dead */
};

struct pmc_event {
    double scale;  /* what one count is worth in `unit`; 1 for most */
    char unit[32]; /* "Joules"; empty for plain counts */
    bool snapshot; /* each read gives a level, such as an occupancy, and not a running count */
    size_t count;  /* one, or one for each core PMU of a hybrid CPU or instance of an uncore PMU */
    struct pmc_encoding encodings[];
};

/* Times in nanoseconds that no counter holds: perf's tool events, then the scheduler's. */
enum pmc_tool {
    PMC_TOOL_NONE,
    PMC_TOOL_DURATION,
    PMC_TOOL_USER,
    PMC_TOOL_SYSTEM,
    PMC_TOOL_RUNQUEUE_WAIT,
    PMC_TOOL_RUNQUEUE_WAIT_OTHERS,
    PMC_TOOL_RUNQUEUE_WAIT_CAUSED,
    PMC_TOOL_THROTTLED,
    PMC_TOOLS,
};

/* Borrows the host. Make one, before any thread starts. */
struct pmc_catalogue *pmc_catalogue_new(const struct pmc_host *host, struct pmc_error *error);
void pmc_catalogue_free(struct pmc_catalogue *catalogue);
/*
 * Borrows the path of a folder laid out as perf's pmu-events/arch. NULL means `events` beside
 * the program, or else ../share/pmc_exporter/events. Call it before any event is resolved.
 */
void pmc_catalogue_set_tables(struct pmc_catalogue *catalogue, const char *path);

/*
 * A new event that this host may open, for the caller to free(). It counts at `levels`, unless its
 * name has modifiers of its own. A name that no host knows is PMC_INVALID, with suggestions; one
 * that another host might count is one of the host's errors.
 */
struct pmc_event *pmc_event_resolve(struct pmc_catalogue *catalogue, const char *name,
                                    unsigned levels, struct pmc_error *error);
/* Whether the kernel lets us count this event on a whole CPU. Opens it, stopped, and closes it. */
bool pmc_event_probe(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error);
/* The same for an event that is resolved already. */
bool pmc_event_opens(const struct pmc_catalogue *catalogue, const char *name,
                     const struct pmc_event *event, struct pmc_error *error);
/* Whether a name means the same on every CPU, as cycles, user_time and r00c0 do. */
bool pmc_event_is_generic(const char *name);
/* A new JSON object that shows an encoding. */
json_t *pmc_encoding_json(const struct pmc_encoding *encoding);
/* The `slots` that must lead a PMC_TOPDOWN_METRIC: on its PMU, and at its levels. */
struct pmc_encoding pmc_encoding_slots(const struct pmc_encoding *metric);
/* Which tool event a name is, if any. pmc_event_resolve refuses them. */
enum pmc_tool pmc_event_tool(const char *name);

/* The name of a hybrid CPU's first, second or later core PMU; or NULL. */
const char *pmc_catalogue_hybrid_core(const struct pmc_catalogue *catalogue, size_t index);
/* Whether KVM hands the core PMU to its guests, so that events resolved now leave them out. */
bool pmc_guests_own_pmu(const struct pmc_catalogue *catalogue);
/* The CPUs on which to open this PMU's events now. */
void pmc_pmu_cpus(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_cpus *cpus);
/*
 * Those of them that count for the `wanted` CPUs; NULL or none means all. For a PMU with a cpumask,
 * that is the CPU which stands for each wanted one's core, cluster, cache, die or package.
 */
void pmc_pmu_cpus_for(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                      const struct pmc_cpus *wanted, struct pmc_cpus *cpus);

/* The offset of a field in the raw data of a tracepoint, "system:event", or -1. */
int pmc_tracepoint_field(const struct pmc_catalogue *catalogue, const char *name,
                         const char *field);

/* Up to the next comma that is neither between a PMU's slashes nor in braces. */
size_t pmc_event_item_length(const char *text);
/*
 * Splits an array of texts at their commas, as perf's -e does, and the same on any host. Each item
 * of the new array is one name, or one whole "{a,b}:u". An error is placed in "[item]".
 */
json_t *pmc_event_list_split(json_t *texts, struct pmc_error *error);
/* A new array of the names in an item that starts with a brace: "a:u" and "b:u" for "{a,b}:u". */
json_t *pmc_event_set_names(const char *set, struct pmc_error *error);
/*
 * A new array of sets, each an array of names, from such texts or items. Each pair of braces is a
 * set, and the names outside them are one more. A pattern gives the tracepoints that it matches.
 * Refuses more than `most` names in all, and a name that comes twice in a set.
 */
json_t *pmc_event_list_sets(struct pmc_catalogue *catalogue, json_t *texts, size_t most,
                            struct pmc_error *error);

struct pmc_event_query {
    const char *pmu;   /* or NULL */
    const char *match; /* a glob or part of a name, or NULL */
    size_t offset, limit;
};

/* Refuses a `match` that is too long. It may be NULL. */
bool pmc_query_check(const char *match, struct pmc_error *error);
bool pmc_query_matches(const char *match, const char *name);

/* Anyone may ask for these answers, which take opening events, so each is kept for some seconds. */
enum pmc_recent { PMC_RECENT_PRESETS, PMC_RECENT_METRICS, PMC_RECENT_ANSWERS };

/* The catalogue keeps the answer, which lasts until the next call. */
json_t *pmc_catalogue_recent(struct pmc_catalogue *catalogue, enum pmc_recent which,
                             json_t *(*describe)(struct pmc_catalogue *catalogue));

/* New response bodies, for /pmus, /events and /encode. */
json_t *pmc_catalogue_pmus(struct pmc_catalogue *catalogue);
json_t *pmc_catalogue_events(struct pmc_catalogue *catalogue, const struct pmc_event_query *query,
                             struct pmc_error *error);
json_t *pmc_catalogue_encode(struct pmc_catalogue *catalogue, const char *name,
                             struct pmc_error *error);

/* Appends what this host can count, and the checks of the tables, to /host's `checks`. */
void pmc_catalogue_check(struct pmc_catalogue *catalogue, json_t *checks);
/* pmc_cpu_info, pmc_pmu_info and pmc_cache_level_info. */
void pmc_catalogue_collect(struct pmc_catalogue *catalogue, struct pmc_scrape *scrape);
