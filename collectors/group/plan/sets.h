/* From a spec's names to events, and from those to sets that each have one PMU. */
#pragma once

#include "collectors/group/core/group.h"

bool pmc_group_plan_sets(struct pmc_group *group, struct pmc_error *error);
/* A configured group notes why it must do without an event, and goes on. Any other fails. */
bool pmc_group_do_without(struct pmc_group *group, struct pmc_group_event *event,
                          struct pmc_error *error);
/* The same for all the events of waiting, in a group that `has_waits`. False if nothing is left. */
bool pmc_group_do_without_waits(struct pmc_group *group, const struct pmc_error *why,
                                struct pmc_error *error);
/* That of a group that `has_waits`. */
struct pmc_feed *pmc_group_waits_feed(struct pmc_group *group);
/* Before the feeds are open. The later ones move up. */
void pmc_group_drop_feed(struct pmc_group *group, struct pmc_feed *dropped);
void pmc_group_plan_free(struct pmc_group_plan *plan);

static inline bool pmc_feed_has_slots(const struct pmc_feed *feed)
{
    return feed->set.count && feed->set.events[0].encoding->topdown == PMC_TOPDOWN_SLOTS;
}
