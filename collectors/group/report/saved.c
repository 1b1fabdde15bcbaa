/*
 * A group's totals as the state file carries them over a restart:
 *
 *     {"sets": [["PMU", "EVENT", ...], ...], "targets": [{"rows": [[SET, CPU, SCOPE, ROW], ...]}]}
 */
#include "collectors/group/core/target.h"
#include "report.h"

/* Another build or kernel may make other sets of the same spec, and then the rows do not fit. */
static json_t *list_sets(const struct pmc_group *group)
{
    json_t *sets = json_array();

    pmc_sets_foreach(set, group) {
        json_t *names = json_pack("[s]", set->set.pmu->name);

        for (size_t i = 0; i < set->set.count; i++)
            json_array_append_new(names, json_string(pmc_event_at(&set->set, i)->name));
        json_array_append_new(sets, names);
    }
    return sets;
}

static json_t *save_target(const struct pmc_group *group, const struct pmc_target *target)
{
    json_t *rows = json_array();

    for (size_t set = 0; set < group->set_count; set++)
        for (const struct pmc_scope *scope = target->counters[set].scopes; scope;
             scope = scope->next)
            for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope)
                json_array_append_new(rows,
                                      json_pack("[i, i, I, o]", (int)set, row->cpu,
                                                (json_int_t)scope->id, pmc_totals_to_json(row)));
    return json_pack("{s:o, s:b}", "rows", rows, "privileged", target->fault == PMC_PERMISSION);
}

json_t *pmc_group_save(const struct pmc_group *group)
{
    json_t *targets = json_array();

    pmc_targets_foreach(target, group)
        json_array_append_new(targets, save_target(group, target));
    return json_pack("{s:o, s:o}", "sets", list_sets(group), "targets", targets);
}

static bool restore_row(struct pmc_group *group, struct pmc_target *target, json_t *saved)
{
    json_t *totals;
    json_int_t scope;
    int set, cpu;

    if (json_unpack(saved, "[i, i, I, o]", &set, &cpu, &scope, &totals) || set < 0 ||
        (size_t)set >= group->set_count || cpu < -1 || cpu >= PMC_MAX_CPUS)
        return false;
    struct pmc_totals *row = pmc_counter_row(&target->counters[set], cpu, scope);
    return row && pmc_totals_from_json(row, totals);
}

static bool restore_target(struct pmc_group *group, struct pmc_target *target, json_t *saved)
{
    json_t *rows = json_object_get(saved, "rows"), *row;
    bool whole = json_is_array(rows);
    size_t i;

    json_array_foreach(rows, i, row)
        whole &= restore_row(group, target, row);
    if (json_is_true(json_object_get(saved, "privileged")))
        target->fault = PMC_PERMISSION;
    return whole;
}

bool pmc_group_restore(struct pmc_group *group, json_t *saved)
{
    json_t *sets = list_sets(group), *targets = json_object_get(saved, "targets");
    bool fits = json_equal(sets, json_object_get(saved, "sets"));

    json_decref(sets);
    return fits && restore_target(group, TAILQ_FIRST(&group->targets), json_array_get(targets, 0));
}
