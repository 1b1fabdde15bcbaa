/*
 * A context: a selection of one device's registers, read in one batch.
 * It knows them by name, so it outlives hotplug, renames and reloads.
 */
#pragma once

#include "collectors/nic/device/search.h"
#include "collectors/nic/nics.h"
#include "pmc/history.h"

struct pmc_context_spec {
    struct pmc_common_spec common;
    const char *device;
    json_t *mmrs, *gauges, *counters;
    int64_t nic_addr;
    int64_t period, history, window;
};

/* One register of a context. */
struct pmc_context_entry {
    const char *name; /* the key in `positions` */
    struct pmc_labels *labels;
    const struct pmc_mmr *mmr; /* in the context's catalogue; NULL while that lacks it */
    bool kind_given;           /* by the spec, which overrules the catalogue */
    enum pmc_mmr_kind kind;

    struct pmc_mmr_state last; /* from the latest read that succeeded */
    bool has_last;
    bool counting;  /* growth since `last` is ours */
    bool is_signed; /* it has been negative, so it is no counter */
    bool missing;   /* the latest read did not give it, because of `why` */
    enum pmc_error_kind why;
    uint64_t total, at_reset;
    int64_t created; /* when the total was 0, on the wall clock; 0 if that is not known */

    struct pmc_labels *history_labels; /* if it is a series of the history */
    uint64_t in_history;               /* the total that the history had when sampling last ended */
};

struct pmc_context {
    struct pmc_object *object;
    const struct pmc_source *source;
    const char *device;
    uint32_t nic_addr;
    struct pmc_labels *labels;
    bool running;

    /* Chosen when it is planned, for good. */
    struct pmc_context_entry *entries;
    size_t count;
    struct pmc_name *positions; /* of the entries, by name */

    /* The device as it was last seen. */
    struct pmc_registers *catalogue;
    struct pmc_nic_state *nic;
    uint64_t device_id;
    uint32_t *indexes; /* of the entries that the catalogue has */
    size_t present;
    size_t new_matches; /* registers that the globs have come to match since */

    bool unreadable; /* the device was there at the last read, and failed it */
    bool mistimed;   /* such a read was for a start, a stop or a reset, and no gap says so yet */

    /* The read that was made ahead of a request, until that has its answer. */
    struct pmc_context_read_ahead {
        int64_t request, time;
        bool slow;
    } ahead;

    /* With a period. */
    size_t sampled; /* how many entries are */
    bool history_started;
    struct pmc_context_sampling *sampling; /* NULL while no sampler reads it */
    struct pmc_repair resampling;          /* finds the device again once the samples fail */
};

static inline bool pmc_context_counts(const struct pmc_context_entry *entry)
{
    return entry->kind == PMC_MMR_COUNTER && !entry->is_signed;
}

/* selection.c: which registers. */
bool pmc_context_choose(struct pmc_context *context, struct pmc_registers *catalogue,
                        struct pmc_error *error);
bool pmc_context_bind(struct pmc_context *context, struct pmc_registers *catalogue,
                      struct pmc_error *error);
/* Whether a content of one register can be compared with a content of the other. */
bool pmc_context_continues(const struct pmc_context *context, const struct pmc_mmr *old,
                           const struct pmc_mmr *new);
struct pmc_context_entry *pmc_context_find(const struct pmc_context *context, const char *name);
/* Fills the error for a name or glob that the context lacks, with suggestions; yields false. */
bool pmc_context_lacks(const struct pmc_context *context, const char *name,
                       struct pmc_error *error);

/* refresh.c: their values. */
/* Each finds the device as it is now. The second also binds to its catalogue. */
struct pmc_device *pmc_context_find_device(const struct pmc_context *context,
                                           struct pmc_device_set **set, int64_t deadline,
                                           struct pmc_error *error);
struct pmc_device *pmc_context_locate(struct pmc_context *context, struct pmc_device_set **set,
                                      int64_t deadline, struct pmc_error *error);
/* Reads the registers in one batch, and renews the gaps. */
void pmc_context_refresh(struct pmc_context *context, int64_t deadline);
/* The same during an attempt. False, with nothing changed, if that should wait for the device. */
bool pmc_context_try_refresh(struct pmc_context *context, struct pmc_error *error);
/* The same outside a scrape, unless a read that was made ahead will do. False if that one did. */
bool pmc_context_catch_up(struct pmc_context *context);
/* For a stopped context whose last read failed: its totals return with its device. */
void pmc_context_review_stopped(struct pmc_context *context, bool may_open, int64_t deadline);

/* reading.c: what a reading and a scrape show. */
void pmc_context_read(struct pmc_object *object, json_t *reading);
bool pmc_context_collect(struct pmc_object *object, struct pmc_scrape *scrape);

/* patch.c */
json_t *pmc_context_patch(struct pmc_object *object, json_t *changes, struct pmc_error *error);

/* saved.c */
json_t *pmc_context_save(struct pmc_object *object);
bool pmc_context_restore(struct pmc_object *object, json_t *saved);

/* sampling.c: the reads between scrapes. Without a period, these only check the fields. */
bool pmc_sampling_plan(struct pmc_context *context, struct pmc_error *error);
bool pmc_sampling_open(struct pmc_context *context, struct pmc_error *error);
/* After each read of a running context: samples the device as that read found it. */
void pmc_sampling_follow(struct pmc_context *context, struct pmc_device *device);
/* Whether a sample has been read since the last call. */
bool pmc_sampling_has_worked(struct pmc_context *context);
/* Takes no further sample, and does not wait for one that is stuck. */
void pmc_sampling_end(struct pmc_context *context);
/* After the totals: ends the sampling of `old`, and carries its history on. */
void pmc_sampling_inherit(struct pmc_context *context, struct pmc_context *old);
/* After the end and a last read: gives the history what is left. */
void pmc_sampling_stop(struct pmc_context *context);
