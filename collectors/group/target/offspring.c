#include "offspring.h"

#include "pmc/file.h"

#define HINT "count a cgroup that holds them all"

bool pmc_offspring_open(struct pmc_offspring *offspring, const struct pmc_group *group)
{
    static const struct pmc_pmu software = {"software", PERF_TYPE_SOFTWARE,
                                            .class = PMC_PMU_SOFTWARE};
    /* Only an inherited event on one CPU can be mapped, and so polled. Any CPU will do. */
    int cpu = pmc_cpus_next(&group->module->host->online, 0);

    offspring->encoding = (struct pmc_encoding){&software, .attr = pmc_dummy_event};
    offspring->event.encoding = &offspring->encoding;
    offspring->set =
        (struct pmc_set){group->module->counters, group->object, &offspring->event, .count = 1};
    offspring->counter =
        (struct pmc_counter){&offspring->set, &offspring->table, .of_process = true};
    return pmc_set_open(&offspring->set) && pmc_set_row(&offspring->set, &offspring->table, cpu, 0);
}

void pmc_offspring_close(struct pmc_offspring *offspring)
{
    if (!offspring->set.shared)
        return;
    pmc_counter_close(&offspring->counter);
    pmc_table_clear(&offspring->table);
    pmc_set_close(&offspring->set);
}

void pmc_offspring_check_start(const struct pmc_group *group, const struct pmc_threads *threads)
{
    pid_t pid = group->object->needs.pid;
    struct pmc_error cause;
    char children[16] = "";

    for (size_t i = 0; i < threads->count && !*children; i++)
        pmc_read_text(children, sizeof children, "%s/%d/task/%d/children",
                      group->module->host->procfs, pid, threads->ids[i]);
    if (!*children)
        return;
    pmc_error_set(&cause, PMC_LOST, HINT, "process %d had children already, which are not counted",
                  pid);
    pmc_gaps_set_lasting(&group->object->gaps, "children", &cause);
}

void pmc_offspring_check_end(const struct pmc_offspring *offspring, const struct pmc_group *group)
{
    struct pmc_error cause;

    if (!pmc_counter_has_tasks(&offspring->counter))
        return;
    pmc_error_set(&cause, PMC_LOST, HINT,
                  "children outlived process %d, and are counted only up to its end",
                  group->object->needs.pid);
    pmc_gaps_set_lasting(&group->object->gaps, "orphans", &cause);
}
