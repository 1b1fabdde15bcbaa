/*
 * What was asked for and is not measured, and why. A gap is an item and a reason. It is one
 * `pmc_unavailable` series, one entry in a reading, and one log line when it opens. For the loop's
 * thread alone. Setting or clearing one takes constant time.
 */
#pragma once

#include "pmc/error.h"
#include "pmc/series.h"

/* The gaps of one thing. Its owner fills the three borrowed names and zeroes the rest. */
struct pmc_gaps {
    const char *kind;
    const char *name;
    const char *job; /* or NULL */
    bool quiet;      /* log nothing: the thing may never be armed */
    size_t count;
    size_t noted; /* in this round */
    struct pmc_gap_item *items;
};

/*
 * Says why an item, such as an event or "cpu3", is not measured now. That takes the place of what
 * was said before, but never of a lasting gap.
 */
void pmc_gaps_set(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause);
/*
 * Says that totals are too low. The registry keeps such a gap with an object's totals, through
 * restarts and PATCH. A reset ends it, unless pmc_gaps_set says that the same reason still holds.
 */
void pmc_gaps_set_lasting(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause);
/* Ends every gap of the item, lasting or not. */
void pmc_gaps_clear(struct pmc_gaps *gaps, const char *item);
void pmc_gaps_clear_all(struct pmc_gaps *gaps);

/*
 * pmc_gaps_set for faults that each round of reads finds afresh. An item keeps its first cause in
 * a round. Past 256 items in one, those whose reason is not `limit` share the item "others".
 */
void pmc_gaps_note(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause);
/* Ends the gaps that were noted in an earlier round and not in this one. */
void pmc_gaps_end_round(struct pmc_gaps *gaps);

/* Ends `quiet` and logs what it held back. */
void pmc_gaps_announce(struct pmc_gaps *gaps);
void pmc_gaps_collect(const struct pmc_gaps *gaps, struct pmc_scrape *scrape);
/* Appends {"kind", "name", "item", "reason", "detail", "hint"} for each. */
void pmc_gaps_describe(const struct pmc_gaps *gaps, json_t *array);

/* For the owner of the totals. */

/* Ends the lasting gaps whose cause has passed. */
void pmc_gaps_reset(struct pmc_gaps *gaps);
/* A new array that describes the lasting gaps, or else the others. */
json_t *pmc_gaps_save(const struct pmc_gaps *gaps, bool lasting);
/* Sets what was saved again. The array comes from a file; what is malformed is left out. */
void pmc_gaps_restore(struct pmc_gaps *gaps, json_t *saved, bool lasting);
