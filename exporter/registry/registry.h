/*
 * The one registry: every group, slice and context, with its lifetime and whether it should run.
 *
 * An entry is made, planned and opened apart, and only then put in, so a failure at any step
 * leaves what was there untouched.
 */
#pragma once

#include <sys/queue.h>
#include <uthash.h>

#include "budget.h"
#include "pmc/object.h"

enum pmc_state {
    PMC_PENDING,
    PMC_RUNNING,
    PMC_STOPPED,
    PMC_PAUSED,
    PMC_FINISHED,
    PMC_UNAVAILABLE,
    PMC_STATES,
};

enum { PMC_GROUPS, PMC_SLICES, PMC_CONTEXTS, PMC_KINDS };

extern const char *const pmc_state_names[];

/* What one job has armed. It exists for as long as an entry names the job. */
struct pmc_job {
    UT_hash_handle hh;
    char id[PMC_NAME_SIZE];
    TAILQ_HEAD(, pmc_entry) entries;
    struct pmc_usage usage;
};

struct pmc_entry {
    TAILQ_ENTRY(pmc_entry) link;
    UT_hash_handle hh;
    struct pmc_kind_list *list;
    struct pmc_object *object;
    json_t *given; /* the spec before planning added to it, for clones and the state file */
    struct pmc_labels *labels;
    struct pmc_labels *user_labels; /* the spec's `labels`, or NULL */

    struct pmc_job *job; /* or NULL */
    TAILQ_ENTRY(pmc_entry) job_link;
    struct pmc_charge charge; /* from when it is opened, so that what it holds is always counted */
    const struct pmc_charge *replaced; /* only while it is being opened */
    size_t series_weight;              /* how many series of the budget each of its own counts as */
    size_t spec_bytes;
    struct pmc_needs planned; /* its needs before it was opened, and so before it found targets */
    struct pmc_usage kept;    /* during start-up: what it had discovered before */

    bool listed;                 /* in the registry */
    bool open;                   /* false: this host cannot count it, and its gaps say why */
    bool outdated;               /* open, but planned for a host that has changed since */
    bool started;                /* as opposed to stopped */
    bool stopping;               /* held still while its stop is being saved */
    bool running;                /* started, open and not paused */
    bool admin_override;         /* an admin armed it for a job, beyond that job's grant */
    bool reported;               /* its final counts are in its job's report */
    enum pmc_error_kind failure; /* why it is not open */
    int64_t expires;             /* or 0 */
    struct pmc_timer end;        /* set while it is listed */

    int64_t uncounted_since;    /* while it should count and does not; else 0 */
    int64_t uncounted_at_reset; /* the object's `uncounted` then */
    bool reset_ended_gap;       /* so its totals are too low, though its reading is whole */

    json_t *saved; /* counts from before a restart, until it can be opened */
};

/* The entries of one kind, oldest first. The daemon fills the first four members. */
struct pmc_kind_list {
    const struct pmc_kind *kind;
    void *module;
    const struct pmc_family *state_family;
    bool enabled;

    struct pmc_registry *registry;
    TAILQ_HEAD(, pmc_entry) entries;
    struct pmc_entry *by_name;
};

struct pmc_registry {
    struct pmc_host *host;
    struct pmc_budget budget;
    struct pmc_job *jobs; /* by id */
    struct pmc_kind_list lists[PMC_KINDS];
    struct pmc_labels *state_labels[PMC_STATES];
    struct pmc_timer pause; /* set while paused */
    struct pmc_waiter retry_waiter;
    struct pmc_timer retry; /* set while an entry is worth trying again */
    int64_t wall_offset; /* from pmc_now's clock to the wall clock, for deadlines that are saved */

    bool counting; /* false until all is restored, so that totals go on from where they were */

    /* Optional: whether an entry lies within its job's rights. */
    bool (*allows)(void *data, const struct pmc_entry *entry, struct pmc_error *error);
    bool (*job_is_paused)(void *data, const char *job); /* optional too */
    void *allows_data;

    /* Optional: told when a listed entry has finished, and again when it is `leaving` unasked. */
    void (*ended)(void *data, struct pmc_entry *entry, bool leaving);
    void *ended_data;

    /* Optional: told of each change that is to outlast a restart. */
    void (*changed)(void *data, const char *section, const char *name);
    void *changed_data;
};

#define pmc_lists_foreach(list, registry)                                                          \
    for (struct pmc_kind_list * (list) = (registry)->lists;                                        \
         (list) < (registry)->lists + PMC_KINDS; (list)++)

/* Visits each entry of a list; the body may remove or replace it. */
#define pmc_entries_foreach(entry, list)                                                           \
    for (struct pmc_entry * (entry) = TAILQ_FIRST(&(list)->entries),                               \
                            *next = pmc_entry_after(entry);                                        \
         (entry); (entry) = next, next = pmc_entry_after(entry))

static inline struct pmc_entry *pmc_entry_after(const struct pmc_entry *entry)
{
    return entry ? TAILQ_NEXT(entry, link) : NULL;
}

/* charge.c */

/* Whether its job's quotas bind it, if it has a job. */
bool pmc_entry_has_quota(const struct pmc_entry *entry);
/* Charges what it needs now, whatever the limits. */
void pmc_entry_charge(struct pmc_entry *entry);
/* The same within the limits, and within its job's quotas if `job_quota`. */
bool pmc_entry_try_charge(struct pmc_entry *entry, bool job_quota, struct pmc_error *error);
/* For an entry that is back from before a restart, when it had discovered this much. */
void pmc_entry_keep_room(struct pmc_entry *entry, size_t series, size_t descriptors);

/* reading.c */

/* For how long it should have counted and did not, since it was armed. */
int64_t pmc_entry_uncounted(const struct pmc_entry *entry);
enum pmc_state pmc_entry_state(const struct pmc_entry *entry);
json_t *pmc_entry_reading(struct pmc_entry *entry);
/* A reading of all that it has counted, as if it had never been reset. */
json_t *pmc_entry_totals(struct pmc_entry *entry);
/* Values, gaps and state. False if a read failed. */
bool pmc_entry_collect(struct pmc_entry *entry, struct pmc_scrape *scrape);

/* entry.c: the life of one object */

/* Validates each field of the spec, and nothing more. */
struct pmc_entry *pmc_entry_new(struct pmc_kind_list *list, const char *name, json_t *given,
                                bool from_config, struct pmc_error *error);
/* For an entry that is not, or no longer, in the registry. */
void pmc_entry_free(struct pmc_entry *entry);
bool pmc_entry_plan(struct pmc_entry *entry, struct pmc_error *error);
/* Whether a planned entry lies within its job's rights, if those bind it. */
bool pmc_entry_check_rights(const struct pmc_entry *entry, struct pmc_error *error);
/* For a planned entry: NULL if opening it would be quick, or else what to wait for. */
struct pmc_waiters *pmc_entry_prepare(struct pmc_entry *entry);
/* Checks the budget, with a job's quotas if `job_quota`, and opens. `replaced` may be NULL. */
bool pmc_entry_open(struct pmc_entry *entry, const struct pmc_entry *replaced, bool job_quota,
                    struct pmc_error *error);
/* After a failed plan or open: keeps the entry, as unavailable. */
void pmc_entry_mark_unavailable(struct pmc_entry *entry, const struct pmc_error *cause);
/* Starts or stops the object to agree with `started` and the pause. */
void pmc_entry_apply_state(struct pmc_entry *entry);
/* Zeroes the reading, which from then on lacks nothing. */
void pmc_entry_reset(struct pmc_entry *entry);
/* The same, and returns the reading that it ends. Of a group, no count falls between the two. */
json_t *pmc_entry_read_and_reset(struct pmc_entry *entry);
/* Sets when a listed entry is removed; 0 is never. */
void pmc_entry_end_at(struct pmc_entry *entry, int64_t due);
void pmc_entry_changed(const struct pmc_entry *entry);
/* Whether two specs differ in nothing but start and ttl. */
bool pmc_specs_measure_alike(json_t *a, json_t *b);
/* Whether `other` would measure just what this one is measuring; start and ttl may differ. */
bool pmc_entry_matches(const struct pmc_entry *entry, const struct pmc_entry *other);
/* Gives a listed entry the start and ttl of one that matches it, with what follows from them. */
void pmc_entry_swap_schedule(struct pmc_entry *entry, struct pmc_entry *other);
/* Takes over the counts of the entry that this one is about to replace, as far as it can. */
void pmc_entry_inherit(struct pmc_entry *entry, struct pmc_entry *old);
/* Takes over what the kind saved before a restart, or keeps it until the entry can be opened. */
void pmc_entry_restore(struct pmc_entry *entry, json_t *saved);
void pmc_entry_mark_lost(struct pmc_entry *entry);

/* registry.c: all of them */

bool pmc_registry_init(struct pmc_registry *registry, struct pmc_error *error);
/* Frees every entry. Safe on a zeroed registry. */
void pmc_registry_clear(struct pmc_registry *registry);
/* Ends the start-up: whatever should run begins to. */
void pmc_registry_start(struct pmc_registry *registry);
/* Frees the PMU until `due`; 0 resumes. */
void pmc_registry_pause(struct pmc_registry *registry, int64_t due);
/* Soon plans and opens anew all that uses the PMU. The totals go on, as across a restart. */
void pmc_registry_replan(struct pmc_registry *registry);

struct pmc_kind_list *pmc_registry_list(struct pmc_registry *registry, const char *plural);
/* NULL if no entry names the job. */
struct pmc_job *pmc_registry_job(const struct pmc_registry *registry, const char *id);
struct pmc_entry *pmc_list_find(const struct pmc_kind_list *list, const char *name);
/* Values, gaps and states. False if any read failed. */
bool pmc_list_collect(struct pmc_kind_list *list, struct pmc_scrape *scrape);

/*
 * Puts `in` where `out` is, frees `out`, and lets `in` run and log; either may be NULL. If memory
 * runs out, it frees `in` instead and returns false.
 */
bool pmc_registry_replace(struct pmc_entry *out, struct pmc_entry *in);
/* Removes an entry unasked, and logs why. */
void pmc_registry_drop(struct pmc_entry *entry, const char *why);
/*
 * Checks and opens an unavailable or outdated entry afresh, and returns its successor. With NULL,
 * either `busy` says what to wait for first, or it is NULL too and the error is filled.
 */
struct pmc_entry *pmc_registry_retry(struct pmc_entry *entry, struct pmc_waiters **busy,
                                     struct pmc_error *error);

/* `section` is a kind's plural or the like, and `name` may be NULL. */
static inline void pmc_registry_changed(const struct pmc_registry *registry, const char *section,
                                        const char *name)
{
    if (registry->changed)
        registry->changed(registry->changed_data, section, name);
}
