/*
 * The one life cycle. Groups, slices and contexts are kinds of object:
 *
 *     new -> plan -> (permission checks) -> prepare -> open -> run, reset, read, collect -> free
 *
 * The exporter's registry owns the objects, with their lifetimes and whether they should run. A
 * kind only measures. Everything here happens on the loop's thread.
 */
#pragma once

#include <sys/types.h>

#include "pmc/gaps.h"
#include "pmc/spec.h"
#include "pmc/waiter.h"

enum pmc_cpu_level { PMC_CPU_NONE, PMC_CPU_JOB, PMC_CPU_SYSTEM, PMC_CPU_ADMIN };
enum pmc_mmr_level { PMC_MMR_NONE, PMC_MMR_NIC, PMC_MMR_LOCAL, PMC_MMR_ALL };

/*
 * What an object asks of its owner's grant and of the host. Once it is open, the figures grow only
 * through the calls below. The kind may lower them before it calls pmc_object_finish.
 */
struct pmc_needs {
    enum pmc_cpu_level cpu;
    enum pmc_mmr_level mmr;
    const char *why;    /* what calls for that level, as a refusal's subject: "a tracepoint" */
    const char *cgroup; /* the target, or where the target process lives; NULL for neither */
    pid_t pid;          /* the target process, or 0 */
    uint64_t pid_started;
    size_t descriptors;
    size_t series;
    size_t events;     /* of all its sets together: each adds to the cost of a context switch */
    size_t spec_bytes; /* what its spec grows to, beyond its text */
    size_t history_bytes;
    size_t sampling;  /* microseconds of CPU time in each second */
    size_t inherited; /* the copies of its counters on all tasks but the first */
    bool discovers;   /* it finds its own targets, and grows through pmc_object_resize */
};

/* The fields of every kind. Each kind's spec struct starts with this, and its table with those. */
struct pmc_common_spec {
    bool start;
    int64_t ttl; /* 0 for none */
    const char *job;
    json_t *labels; /* the user's own, or NULL; the owner puts them on each series */
};

// clang-format off
#define PMC_COMMON_FIELDS                                                                          \
    {PMC_FIELD(struct pmc_common_spec, start, BOOL), .fallback = "true",                           \
     .help = "Whether to start at once."},                                                         \
    {PMC_FIELD(struct pmc_common_spec, ttl, DURATION), .min = 1,                                   \
     .help = "How long until it is removed."},                                                     \
    {PMC_FIELD(struct pmc_common_spec, job, NAME), .help = "The job that owns it."},                \
    {PMC_FIELD(struct pmc_common_spec, labels, LABELS),                                            \
     .help = "Up to 16 names and values, to put on each of its series."}
// clang-format on

enum pmc_phase { PMC_PHASE_LIVE, PMC_PHASE_PENDING, PMC_PHASE_FINISHED };

struct pmc_object {
    const struct pmc_kind *kind;
    void *module; /* what the kind's objects share: its pmc_groups, pmc_slices or pmc_nics */
    char name[PMC_NAME_SIZE];
    const char *job; /* or NULL; every series carries it as job_id */
    void *spec;      /* the kind's spec struct */
    json_t *filled;  /* the same as JSON; plan adds the defaults that depend on other fields */
    /*
     * From the configuration: where a request would be refused whole, measure what can be measured
     * and leave gaps for the rest; and outlast a target that comes back.
     */
    bool from_config;
    bool stays_stopped; /* for `inherit` and `restore`: no `run` will follow for now */
    bool reads_totals;  /* for `read`: give the counts since it was armed, whatever was reset */
    bool just_read;     /* for `reset`: it may begin where that `read` ended, and so lose nothing */

    /* The kind's to set. */
    void *self;
    struct pmc_needs needs;
    struct pmc_history *history; /* its samples, or NULL */
    struct pmc_gaps gaps;
    /* For how long it should have counted and did not. The owner adds pauses and restarts. */
    int64_t uncounted;
    /*
     * The last is entered through pmc_object_finish, with one exception: the owner sets it before
     * `plan` to bring back an object whose target has ended. Then `plan` and `open` neither look
     * for the target nor open a counter, and `restore` follows.
     */
    enum pmc_phase phase;

    /* The owner's to set; they may be NULL. */
    void (*finished)(void *owner);                         /* does not free the object */
    bool (*resized)(void *owner, struct pmc_error *error); /* whether the new `needs` are allowed */
    bool (*moved)(void *owner, struct pmc_error *error);   /* the same, for `needs.cgroup` */
    void *owner;
};

struct pmc_kind {
    const char *name;      /* "group": in messages, and the label that holds an object's name */
    const char *plural;    /* "groups": in routes and the configuration */
    const char *collector; /* in --collector.NAME and collect[] */
    const struct pmc_field *fields;
    size_t spec_size;
    bool uses_pmu; /* a pause stops it */

    /*
     * Checks the spec as a whole and fills `needs`. The caller's rights are not yet known, so this
     * opens no counter and its errors tell nothing about others' cgroups.
     */
    bool (*plan)(struct pmc_object *object, struct pmc_error *error);
    /*
     * Optional: NULL if `open` would be quick. Otherwise it begins the slow part off the loop, and
     * returns the waiters that it will wake when that has ended, well or badly. This object is then
     * freed, and once woken its owner begins again with a new one. At start-up only `open` is
     * called, and does the slow part itself.
     */
    struct pmc_waiters *(*prepare)(struct pmc_object *object);
    /* Acquires everything, stopped. `replaced`, or NULL, is freed if this succeeds and is kept. */
    bool (*open)(struct pmc_object *object, const struct pmc_object *replaced,
                 struct pmc_error *error);
    /* Starts or stops, in any phase; called only for a change. Stopped, it holds no counter. */
    void (*run)(struct pmc_object *object, bool running);
    /* Zeroes the reading, and leaves the totals on /metrics alone. */
    void (*reset)(struct pmc_object *object);
    /* Adds fresh values to a reading that has its name, state and spec. */
    void (*read)(struct pmc_object *object, json_t *reading);
    /* Hands over fresh values, but not the gaps or the state. False if a read failed. */
    bool (*collect)(struct pmc_object *object, struct pmc_scrape *scrape);
    /* Adds to the report of a dry run, after open. */
    void (*explain)(struct pmc_object *object, json_t *report);
    /* Frees `self`, if it is set, however far plan and open came. */
    void (*destroy)(struct pmc_object *object);

    /* Optional: whether `self_control` is on and covers this process. */
    bool (*obeys)(struct pmc_object *object, pid_t pid);
    /* Optional: a new spec, this object's with a PATCH body applied. */
    json_t *(*patch)(struct pmc_object *object, json_t *changes, struct pmc_error *error);
    /* With `patch`: takes over the counts of the object that was patched. */
    void (*inherit)(struct pmc_object *object, struct pmc_object *patched);

    /* Optional: reads once more, and returns all totals and readings as a new value, or NULL. */
    json_t *(*save)(struct pmc_object *object);
    /*
     * With `save`: takes over what it gave for the same spec earlier in this boot, after `open` and
     * before `run`. The value comes from a file, perhaps an older release's, so check it. If this
     * returns false, the owner reports that counts were lost.
     */
    bool (*restore)(struct pmc_object *object, json_t *saved);
};

/* Validates the name and each field of the spec. The gaps start quiet. */
struct pmc_object *pmc_object_new(const struct pmc_kind *kind, void *module, const char *name,
                                  json_t *given, struct pmc_error *error);
void pmc_object_free(struct pmc_object *object);

/*
 * Whether a name starts with the job's id and a dot, as those of its objects must. NULL owns any.
 */
bool pmc_name_check_owner(const char *name, const char *job, struct pmc_error *error);

/*
 * For a kind whose series and descriptors come and go, in `open` or later: sets those two `needs`
 * to new totals, unless that would take room that is kept for others. Shrinking always works. It
 * takes constant time. At start-up, grow no sooner than `restore` or `run`: until then the other
 * objects are still coming back.
 */
bool pmc_object_resize(struct pmc_object *object, size_t series, size_t descriptors,
                       struct pmc_error *error);

/* The same for `needs.inherited`. */
bool pmc_object_set_inherited(struct pmc_object *object, size_t count, struct pmc_error *error);
/* For a kind whose `needs.cgroup` has changed: whether the owner's grant still covers it. */
bool pmc_object_recheck(struct pmc_object *object, struct pmc_error *error);

/* For a kind to call when its target has ended. */
void pmc_object_finish(struct pmc_object *object);
