#include "hotplug.h"

#include <errno.h>

#include "collectors/group/cgroup/hierarchy.h"

static bool add_rows(const struct pmc_feed *feed, struct pmc_table *table,
                     const struct pmc_cpus *cpus)
{
    const struct pmc_totals *row = table->rows;

    if (feed->anywhere)
        return pmc_set_row(&feed->set, table, -1, 0) != NULL;
    pmc_cpus_foreach(cpu, cpus) {
        while (row && row->cpu < cpu)
            row = row->next;
        bool exists = row && row->cpu == cpu;
        if (!exists && !pmc_set_row(&feed->set, table, cpu, pmc_group_scope(feed->group, cpu)))
            return false;
    }
    return true;
}

/* After one failure no more are tried, since the usual cause is a lack of descriptors. */
static void attach(const struct pmc_feed *feed, struct pmc_counter *counter, struct pmc_totals *row,
                   struct pmc_perf_target where, struct pmc_uncounted *uncounted)
{
    size_t culprit;

    if (!uncounted->failed) {
        if (pmc_counter_attach(counter, row, where, &culprit))
            return;
        /* The notification of its removal is on its way. */
        if (where.kind == PMC_ON_CGROUP && pmc_hierarchy_removed(where.id)) {
            row->fault = PMC_OFFLINE;
            return;
        }
        uncounted->failed = errno != ENODEV; /* or else the CPU is on its way down, or up */
        pmc_feed_refusal(feed, counter->cgroup, culprit, uncounted->error);
    }
    if (uncounted->failed)
        row->fault = uncounted->error->kind;
    pmc_cpus_add(&uncounted->cpus, row->cpu);
}

void pmc_feed_follow_cpus(const struct pmc_feed *feed, struct pmc_counter *counter,
                          const struct pmc_cpus *cpus, const struct pmc_perf_target *where,
                          struct pmc_uncounted *uncounted)
{
    if (!add_rows(feed, counter->table, cpus)) {
        pmc_fail_memory(uncounted->error);
        pmc_cpus_unite(&uncounted->cpus, cpus);
        uncounted->failed = true;
    }

    pmc_rows_foreach(row, counter->table) {
        if (row->cpu < 0)
            continue;
        bool wanted = pmc_cpus_has(cpus, row->cpu);

        if (!wanted || pmc_row_is_dead(row))
            pmc_counter_detach(counter, row, 0);
        if (wanted && where && !row->cursors)
            attach(feed, counter, row, *where, uncounted);
        if (wanted)
            continue;
        row->fault = PMC_NO_ERROR;
        /* A package's counter moves to another CPU, where it now has a successor. */
        if (!feed->pmu->per_package)
            pmc_cpus_add(&uncounted->cpus, row->cpu);
    }
}
