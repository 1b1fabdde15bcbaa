/* What an entry takes of the budget. */
#include "registry.h"

bool pmc_entry_has_quota(const struct pmc_entry *entry)
{
    return !entry->admin_override && !entry->object->from_config;
}

static struct pmc_charge charge_of(const struct pmc_entry *entry)
{
    const struct pmc_needs *needs = &entry->object->needs, *planned = &entry->planned;
    size_t series = needs->series, descriptors = needs->descriptors;

    if (entry->kept.series || entry->kept.descriptors) {
        series = PMC_MAX(series, planned->series + entry->kept.series);
        descriptors = PMC_MAX(descriptors, planned->descriptors + entry->kept.descriptors);
    }
    return (struct pmc_charge){
        .amount.objects = 1,
        .amount.series = (series + 1) * entry->series_weight, /* with its state */
        .amount.descriptors = descriptors,
        .amount.events = needs->events,
        .amount.history_bytes = needs->history_bytes,
        .amount.sampling = needs->sampling,
        .amount.inherited = needs->inherited,
        .amount.spec_bytes = entry->spec_bytes + needs->spec_bytes,
        .discovered.objects = needs->discovers,
        .discovered.series = (series - PMC_MIN(series, planned->series)) * entry->series_weight,
        .discovered.descriptors = descriptors - PMC_MIN(descriptors, planned->descriptors),
    };
}

void pmc_entry_charge(struct pmc_entry *entry)
{
    struct pmc_charge wanted = charge_of(entry);

    pmc_budget_charge(&entry->list->registry->budget, &entry->charge, &wanted);
}

bool pmc_entry_try_charge(struct pmc_entry *entry, bool job_quota, struct pmc_error *error)
{
    struct pmc_budget *budget = &entry->list->registry->budget;
    struct pmc_charge wanted = charge_of(entry);

    if (!pmc_budget_check_discovered(budget, &entry->charge, &wanted, entry->replaced, error) ||
        !pmc_budget_check(budget, &entry->charge, &wanted, entry->replaced, job_quota, error))
        return false;
    pmc_budget_charge(budget, &entry->charge, &wanted);
    return true;
}

void pmc_entry_keep_room(struct pmc_entry *entry, size_t series, size_t descriptors)
{
    struct pmc_charge wanted;
    struct pmc_error error;

    entry->kept = (struct pmc_usage){.series = series, .descriptors = descriptors};
    wanted = charge_of(entry);
    /* The limits may have been lowered. */
    if (!pmc_budget_check(&entry->list->registry->budget, &entry->charge, &wanted, NULL,
                          pmc_entry_has_quota(entry), &error))
        entry->kept = (struct pmc_usage){0};
    pmc_entry_charge(entry);
}
