/* A group's run state, and the calls on all its feeds that change it. */
#pragma once

#include "target.h"

/* For a type's `open`, before it makes targets. */
bool pmc_group_open_feeds(struct pmc_group *group, struct pmc_error *error);
/* Ends every target, without its last counts. Safe on a group whose feeds are not open. */
void pmc_group_close_feeds(struct pmc_group *group);

void pmc_group_run(struct pmc_group *group, bool running);
/* A target has come to exist, or has ceased to. With `keep` it gets its last counts. */
void pmc_group_begin_target(struct pmc_target *target, struct pmc_presence presence);
void pmc_group_end_target(struct pmc_target *target, bool keep);
/* The same for good, since the group's one target has ended. */
void pmc_group_finish(struct pmc_group *group, bool keep);

/* A read is these two, with a pmc_counters_fetch between them. The fold is false if one failed. */
void pmc_group_queue(struct pmc_group *group);
bool pmc_group_fold(struct pmc_group *group);
/* All three steps, for this group alone. */
bool pmc_group_read(struct pmc_group *group);

/*
 * Has it count on just the CPUs that it should, and sets the gap for the others. False if a counter
 * could not be opened; it then tries again by itself.
 */
bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error);
/* Takes the last counts of what has died, and then tries again all that could not be done. */
void pmc_group_repair(struct pmc_group *group);
/* The same on a timer, at the latest after that long. */
void pmc_group_repair_in(struct pmc_group *group, int64_t delay);
