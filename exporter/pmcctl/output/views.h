/* How each of the daemon's documents is shown to people. */
#pragma once

#include "table.h"

enum { PMC_VIEW_COLUMNS = 16 };

/*
 * With many nodes, a row stands out if a number in it is beyond the median × factor + margin:
 * above that, or for a factor under 1, below it.
 */
struct pmc_comparison {
    const char *key;
    const char *fault; /* what the row is then called */
    double factor, margin;
};

struct pmc_table_view {
    /* The document's list that gives the rows; NULL for one row, the document itself. */
    const char *list;
    /* Optional: the list within each of those that gives the rows. A row's "outer" holds it. */
    const char *inner;
    /* Optional: makes a new list from the document, which stands in for `list`. */
    json_t *(*gather)(const json_t *document);
    const char *keeps; /* optional: shows only rows where this is present and not false */
    /* Optional: adds to a copy of a row what is worked out from the rest of it. */
    void (*derive)(json_t *row);
    struct pmc_column columns[PMC_VIEW_COLUMNS];

    struct pmc_comparison comparisons[3]; /* the gravest first */
    size_t subject_columns;               /* rows are compared if they agree in so many columns */
};

/* Adds the rows that a document has for this view. `node` may be NULL. */
void pmc_view_add_rows(json_t *rows, const struct pmc_table_view *view, json_t *document,
                       const char *node);
/*
 * Sorts by the column that the user means. For the name of an event or a metric, it puts the rows
 * of that first, by their value. False if `wanted` is neither.
 */
bool pmc_view_sort(json_t *rows, const struct pmc_table_view *view, const char *wanted);

// clang-format off
#define COLUMN(heading, key, kind) {heading, key, .format = PMC_CELL_##kind}
#define TEXT(heading, key)         COLUMN(heading, key, TEXT)
#define NUMBER(heading, key)       COLUMN(heading, key, NUMBER)
// clang-format on

#define PMC_VIEWS(...) ((const struct pmc_table_view *const[]){__VA_ARGS__, NULL})

extern const struct pmc_table_view pmc_view_object, pmc_view_encodings, pmc_view_unavailable,
    pmc_view_fallback, pmc_view_groups, pmc_view_slices, pmc_view_contexts, pmc_view_group_values,
    pmc_view_group_cpus, pmc_view_group_metrics, pmc_view_slice_values, pmc_view_slice_runs,
    pmc_view_context_values, pmc_view_host, pmc_view_checks, pmc_view_events, pmc_view_encoded,
    pmc_view_metrics, pmc_view_metrics_in_full, pmc_view_metric_groups, pmc_view_pmus,
    pmc_view_all_pmus, pmc_view_presets, pmc_view_devices, pmc_view_catalogue, pmc_view_register,
    pmc_view_grant, pmc_view_grants, pmc_view_enforcement, pmc_view_pause, pmc_view_log,
    pmc_view_pushed, pmc_view_machine, pmc_view_verified;
