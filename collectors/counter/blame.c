/* Names what holds the PMU's counters, for a set that gets none. */
#include <stdio.h>
#include <string.h>

#include "counters.h"
#include "fit.h"
#include "rotation.h"

enum { MOST_NAMED = 3 };

struct holders {
    const struct pmc_object *starved, *named[MOST_NAMED];
    size_t count;
    bool more;
};

static void add_holder(struct holders *holders, const struct pmc_object *object)
{
    const char *own_job = holders->starved->job;
    bool of_another_job = own_job && object->job && strcmp(object->job, own_job) != 0;

    for (size_t i = 0; i < holders->count; i++)
        if (holders->named[i] == object)
            return;
    if (object == holders->starved)
        return;
    if (holders->count == MOST_NAMED || of_another_job)
        holders->more = true;
    else
        holders->named[holders->count++] = object;
}

static void find_holders(const struct pmc_rotation *rotation, const struct pmc_counter *counter,
                         struct holders *holders)
{
    const struct pmc_handle *handle;
    const struct pmc_pinner *pinner;
    const struct pmc_cursor *cursor;

    if (counter->set->shared->pmu->class == PMC_PMU_CORE)
        LIST_FOREACH(pinner, &rotation->pinners, link)
            add_holder(holders, pinner->object);
    LIST_FOREACH(handle, &rotation->handles, rotation_link) {
        /* Those who share the starved set take nothing from it. */
        bool is_own = handle->set == counter->set->shared && handle->cgroup == counter->cgroup;

        if (is_own || !pmc_handle_competes(handle, counter))
            continue;
        LIST_FOREACH(cursor, &handle->cursors, link)
            if (cursor->counting)
                add_holder(holders, cursor->owner);
    }
}

void pmc_counter_blame(const struct pmc_counter *counter, struct pmc_error *error)
{
    const struct pmc_rotation *rotation = counter->set->counters->rotation;
    struct holders holders = {.starved = counter->set->owner};
    char list[sizeof error->hint] = "", *end = list;

    find_holders(rotation, counter, &holders);
    if (holders.more)
        end = stpcpy(end, "other groups, ");
    if (pmc_watchdog_is_on(rotation->host, counter->set->shared->pmu))
        end = stpcpy(end, "the NMI watchdog (sysctl kernel.nmi_watchdog), ");
    for (size_t i = 0; i < holders.count; i++)
        end += sprintf(end, "%s %s, ", holders.named[i]->kind->name, holders.named[i]->name);

    if (end == list)
        pmc_error_hint(error, "another program holds the counters: stop it, or use smaller sets");
    else
        pmc_error_hint(error, "use smaller sets, or stop what holds counters: %sor a profiler",
                       list);
}

void pmc_pinner_set(struct pmc_pinner *pinner, struct pmc_counters *counters,
                    const struct pmc_object *object)
{
    if (pinner->object)
        LIST_REMOVE(pinner, link);
    pinner->object = object;
    if (object)
        LIST_INSERT_HEAD(&counters->rotation->pinners, pinner, link);
}
