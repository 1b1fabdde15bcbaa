/*
 * What an object's samples come to: for each series a ring of recent rates, a histogram of all of
 * them, and a peak. It has its own lock, so any thread may call, unless a function says otherwise.
 */
#pragma once

#include "pmc/duration.h"
#include "pmc/object.h"

#define PMC_SHORTEST_PERIOD (10 * PMC_MILLISECOND)
#define PMC_DEFAULT_HISTORY (10 * PMC_MINUTE)

/* For a spec struct with two int64_t of these names. They stay 0, and absent, unless given. */
// clang-format off
#define PMC_SAMPLING_FIELDS(owner)                                                                 \
    {PMC_FIELD(owner, period, DURATION), .min = PMC_SHORTEST_PERIOD,                               \
     .help = "10ms or more: also read it this often, between scrapes."},                           \
    {PMC_FIELD(owner, history, DURATION), .min = PMC_SHORTEST_PERIOD,                              \
     .help = "How long the samples of each period are kept; 10m by default."}
// clang-format on

struct pmc_history_plan {
    int64_t period;
    int64_t history, window; /* as in the spec: 0 for 10m and for 1m */
    size_t series;
    int64_t cost; /* an estimate of the CPU time that one sample takes, waking aside */
    /* Both NULL for a ring alone. */
    const struct pmc_family *rate_family, *peak_family;
};

/*
 * For a kind's `plan`, with or without a period, once `needs.series` is set: checks the fields, and
 * adds the series, the memory and the CPU time to the object's needs.
 */
bool pmc_history_plan(struct pmc_object *object, const struct pmc_history_plan *plan,
                      struct pmc_error *error);

struct pmc_history;

/* For a kind's `open`, to put in object->history. It frees that in `destroy`. */
struct pmc_history *pmc_history_new(const struct pmc_history_plan *plan, struct pmc_error *error);
void pmc_history_free(struct pmc_history *history);

/*
 * Names a series, before the first sample; one with no name is never shown. Takes `name`, such as
 * {"mmr": "rx_bytes"}, and borrows the labels, which only pmc_history_collect uses.
 */
void pmc_history_name(struct pmc_history *history, size_t series, json_t *name,
                      struct pmc_labels *outer, struct pmc_labels *inner);

/* Both clocks at once, so that a step of the wall clock shows. */
struct pmc_moment {
    int64_t wall, monotonic;
};

static inline struct pmc_moment pmc_moment_now(void)
{
    return (struct pmc_moment){pmc_wall_clock(), pmc_now()};
}

/* Counting begins, or begins again. */
void pmc_history_start(struct pmc_history *history, struct pmc_moment now);
/*
 * Adds what each series has counted since its last count, or since the start; NAN if it could not
 * be read this time. Call it after each tick, and once more before a stop. A period that was not
 * read at both its ends is null.
 */
void pmc_history_add(struct pmc_history *history, struct pmc_moment now, const double *counts);
/* Counting has ended, so the period under way has all that it will get. */
void pmc_history_stop(struct pmc_history *history);
/*
 * For a ring alone: counting ended at the last tick's read, so the period under way is null. What
 * that read left for it goes to the period before.
 */
void pmc_history_stop_at_tick(struct pmc_history *history);

/* The rest are for the loop's thread. */

/* Hands over the histograms and the peaks. */
void pmc_history_collect(struct pmc_history *history, struct pmc_scrape *scrape);

/* The histograms, as pmc_kind's `save` and `restore`. Series are matched by name. */
json_t *pmc_history_save(struct pmc_history *history);
bool pmc_history_restore(struct pmc_history *history, json_t *saved);
/*
 * In place of a start: copies what `old` has of each series of the same name, the period under way
 * included, and runs if that does. False, with nothing copied, if their plans differ in time.
 */
bool pmc_history_inherit(struct pmc_history *history, struct pmc_history *old);

/* What is kept. Period number N is the one that ends at N times `period` on the wall clock. */
struct pmc_history_extent {
    int64_t period;
    int64_t first, last; /* none if the last is less than the first */
    size_t series;
};

struct pmc_history_extent pmc_history_extent(struct pmc_history *history, int64_t wall);
/* Borrowed; NULL for a series that is not shown. */
json_t *pmc_history_name_of(const struct pmc_history *history, size_t series);
/* Fills `rates` for so many periods from number `first` on, with NAN for those not measured. */
void pmc_history_read(struct pmc_history *history, size_t series, int64_t first, size_t count,
                      double *rates);
/*
 * Each series' highest rate in each finished 10 s of the last 10 minutes, as a new object. It takes
 * its series from `room`. NULL for a ring alone, or for one with more series than that.
 */
json_t *pmc_history_recent_peaks(struct pmc_history *history, int64_t wall, size_t *room);
