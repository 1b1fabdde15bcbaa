/* From a list of events to sets of names, with each pattern for tracepoints written out. */
#include <string.h>

#include "tracepoint.h"

struct set_maker {
    struct pmc_walk walk; /* over the tracepoints that a pattern matches */
    struct pmc_catalogue *catalogue;
    json_t *set, *loose;
    size_t count, most;
    struct pmc_error *error;
    bool failed;
};

static bool add_name(struct set_maker *maker, const char *name, bool from_pattern)
{
    json_t *earlier;
    size_t i;

    json_array_foreach(maker->set, i, earlier) {
        if (strcmp(json_string_value(earlier), name) != 0)
            continue;
        if (from_pattern)
            return true;
        return pmc_fail(maker->error, PMC_INVALID, "name each event once in a list",
                        "%s is named twice", name);
    }
    if (json_array_append_new(maker->set, json_string(name)) != 0)
        return pmc_fail_memory(maker->error);
    if (++maker->count > maker->most)
        return pmc_fail(maker->error, PMC_INVALID,
                        from_pattern ? "narrow the pattern" : "put the rest in another group",
                        "a group holds at most %zu events", maker->most);
    return true;
}

static void add_match(struct pmc_walk *walk, const struct pmc_event_entry *entry)
{
    struct set_maker *maker = (struct set_maker *)walk;

    maker->failed = maker->failed || !add_name(maker, entry->name, true);
}

/* A pattern that matches nothing stays, so that it is refused as any absent tracepoint is. */
static bool add_names(struct set_maker *maker, const char *name)
{
    struct pmc_error ignored;

    if (pmc_is_tracepoint_pattern(name) &&
        pmc_tracepoints_match(maker->catalogue, name, &maker->walk, &ignored))
        return !maker->failed;
    return add_name(maker, name, false);
}

static bool add_braces(struct set_maker *maker, const char *item)
{
    json_t *names = pmc_event_set_names(item, maker->error), *name;
    bool ok = names;
    size_t i;

    json_array_foreach(names, i, name)
        ok = ok && add_names(maker, json_string_value(name));
    json_decref(names);
    return ok;
}

static bool begin_set(struct set_maker *maker, json_t *sets)
{
    maker->set = json_array();
    return json_array_append_new(sets, maker->set) == 0 || pmc_fail_memory(maker->error);
}

/* The names outside all braces share one set, which stands where the first of them does. */
static bool add_item(struct set_maker *maker, json_t *sets, const char *item)
{
    if (*item == '{')
        return begin_set(maker, sets) && add_braces(maker, item);
    if (maker->loose)
        maker->set = maker->loose;
    else if (!begin_set(maker, sets))
        return false;
    maker->loose = maker->set;
    return add_names(maker, item);
}

json_t *pmc_event_list_sets(struct pmc_catalogue *catalogue, json_t *texts, size_t most,
                            struct pmc_error *error)
{
    struct set_maker maker = {{add_match}, catalogue, .most = most, .error = error};
    json_t *items = pmc_event_list_split(texts, error), *item;
    json_t *sets = items ? json_array() : NULL;
    size_t i;

    json_array_foreach(items, i, item) {
        if (!add_item(&maker, sets, json_string_value(item))) {
            pmc_error_within(error, "[%zu]", i);
            json_decref(sets);
            sets = NULL;
            break;
        }
    }
    json_decref(items);
    return sets;
}
