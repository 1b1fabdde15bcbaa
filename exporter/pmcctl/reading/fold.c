#include "fold.h"

void pmc_member_add(json_t *object, const char *key, double amount)
{
    json_object_set_new(object, key, json_real(pmc_member_number(object, key) + amount));
}

json_t *pmc_fold(const json_t *entries, const char *pmu)
{
    json_t *totals = json_object(), *first_sets = json_object(), *entry;
    size_t index;

    json_array_foreach(entries, index, entry) {
        const char *event = pmc_member_text(entry, "event");
        json_t *set = json_object_get(entry, "set") ?: json_null();

        if (!json_object_get(entry, "value") || (pmu && !pmc_member_is(entry, "pmu", pmu)))
            continue;
        if (!json_object_get(first_sets, event))
            json_object_set(first_sets, event, set);
        if (json_equal(json_object_get(first_sets, event), set))
            pmc_member_add(totals, event, pmc_member_number(entry, "value"));
    }
    json_decref(first_sets);
    return totals;
}
