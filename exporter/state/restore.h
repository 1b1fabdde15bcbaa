/* From the state file back to live grants and objects, each checked like a request. */
#pragma once

#include "exporter/report/reports.h"

/* What the last daemon left. */
struct pmc_stored {
    json_t *snapshot;    /* checked */
    json_t *totals;      /* or NULL */
    int64_t wall_offset; /* that of the snapshot's deadlines, if they are from this boot */
};

/*
 * `boot` identifies this boot of the machine. False if a part was dropped that had not simply
 * ended.
 */
bool pmc_restore(const struct pmc_stored *stored, const char *boot, struct pmc_access *access,
                 struct pmc_reports *reports);
