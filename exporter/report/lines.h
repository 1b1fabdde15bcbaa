/*
 * A report is kept as lines of JSON, so that adding to it needs nothing of what it holds. Each line
 * starts with a newline, which parts it from a torn one before it. There are three forms:
 *
 *     {"members": {"job": "42", "uid": 1234, ...}}
 *     {"kind": "groups", "reading": {...}, "families": {"# HELP ...\n# TYPE ...\n": "SERIES\n"}}
 *     {"gap": {"item": ..., "reason": ..., "detail": ..., "hint": ...}}
 *
 * A later line takes the place of an earlier one for the same member, object or item.
 */
#pragma once

#include "exporter/registry/registry.h"

/* Each gives a new line, or NULL if memory ran out. */

/* Takes the members. */
char *pmc_line_of_members(json_t *members);
char *pmc_line_of_entry(struct pmc_entry *entry);
char *pmc_line_of_gap(const char *item, const struct pmc_error *cause);
char *pmc_line_of_no_room(const char *item);
/* Those of the job's entries that fit in `room` bytes, and the time. `job` may be NULL. */
char *pmc_lines_of_job(const struct pmc_job *job, size_t room, bool running);

/*
 * A new report from its lines, of which the malformed are left out. If none says when the job
 * ended, it gets a gap and `last_written`, on the wall clock. Any thread may call.
 */
json_t *pmc_lines_merge(const char *text, size_t length, int64_t last_written);
