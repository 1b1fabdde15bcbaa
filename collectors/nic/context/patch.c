/* A context's spec with registers added and removed, or with another NIC address. */
#include <fnmatch.h>

#include "context.h"
#include "pmc/text.h"

struct context_patch {
    json_t *add, *remove;
    int64_t nic_addr;
};

static const struct pmc_field fields[] = {
    {PMC_FIELD(struct context_patch, add, TEXTS), .max = PMC_MMR_LIMIT,
     .help = "Registers to add."},
    {PMC_FIELD(struct context_patch, remove, TEXTS), .max = PMC_MMR_LIMIT,
     .help = "Registers to remove."},
    {PMC_FIELD(struct context_patch, nic_addr, INTEGER), .max = UINT32_MAX,
     .help = "The NIC to read."},
    {0},
};

/* The registers that a patch takes out of a context. */
struct mmr_removal {
    const struct pmc_context *context;
    struct pmc_search search;
    bool *removed;           /* by position in the context */
    size_t *matches;         /* the positions that `find_matches` found last */
    json_t *mmrs;            /* the new list */
    struct pmc_name *listed; /* what is in it */
};

/* Finds the context's registers that a name or glob stands for, and counts them. */
static size_t find_matches(struct mmr_removal *removal, const char *glob)
{
    const struct pmc_context *context = removal->context;
    const struct pmc_context_entry *named = pmc_context_find(context, glob);
    size_t count = 0;
    if (named)
        removal->matches[count++] = named - context->entries;
    else if (pmc_is_glob(glob))
        for (size_t i = 0; i < context->count && pmc_search_step(&removal->search); i++)
            if (fnmatch(glob, context->entries[i].name, 0) == 0)
                removal->matches[count++] = i;
    return count;
}

static bool mark_removed(struct mmr_removal *removal, json_t *remove, struct pmc_error *error)
{
    if (!pmc_globs_check(remove, error))
        return pmc_fail_within(error, "remove");
    size_t i;
    json_t *item;
    json_array_foreach(remove, i, item) {
        size_t count = find_matches(removal, json_string_value(item));
        if (!pmc_search_finished(&removal->search, error))
            return pmc_fail_within(error, "remove");
        if (!count) {
            pmc_context_lacks(removal->context, json_string_value(item), error);
            return pmc_fail_within(error, "remove[%zu]", i);
        }
        for (size_t match = 0; match < count; match++)
            removal->removed[removal->matches[match]] = true;
    }
    return true;
}

static bool list_once(struct mmr_removal *removal, const char *text)
{
    if (pmc_names_find(removal->listed, text))
        return true;
    return pmc_names_add(&removal->listed, text, 0) &&
           json_array_append_new(removal->mmrs, pmc_json_text(text)) == 0;
}

/* A glob that loses some of its registers gives way to the names of the rest. */
static bool keep(struct mmr_removal *removal, const char *glob, bool removing)
{
    size_t count = removing ? find_matches(removal, glob) : 0;
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        if (removal->removed[removal->matches[i]])
            whole = false;
    if (whole)
        return list_once(removal, glob);
    for (size_t i = 0; i < count; i++) {
        size_t position = removal->matches[i];
        if (!removal->removed[position] &&
            !list_once(removal, removal->context->entries[position].name))
            return false;
    }
    return true;
}

static bool apply(struct mmr_removal *removal, const struct context_patch *patch, json_t *spec,
                  struct pmc_error *error)
{
    if (!removal->removed || !removal->matches)
        return pmc_fail_memory(error);
    if (!mark_removed(removal, patch->remove, error))
        return false;
    const json_t *old = json_object_get(spec, "mmrs");
    bool removing = json_array_size(patch->remove) > 0;
    for (size_t i = 0; i < json_array_size(old); i++)
        if (!keep(removal, json_string_value(json_array_get(old, i)), removing))
            return pmc_fail_memory(error);
    if (!pmc_search_finished(&removal->search, error))
        return pmc_fail_within(error, "remove");

    if (patch->add && json_array_extend(removal->mmrs, patch->add) != 0)
        return pmc_fail_memory(error);
    if (json_object_set(spec, "mmrs", removal->mmrs) != 0 ||
        json_object_set_new(spec, "nic_addr", json_integer(patch->nic_addr)) != 0)
        return pmc_fail_memory(error);
    return true;
}

json_t *pmc_context_patch(struct pmc_object *object, json_t *changes, struct pmc_error *error)
{
    const struct pmc_context *context = object->self;
    struct context_patch patch = {.nic_addr = context->nic_addr};
    json_t *filled = pmc_spec_parse(fields, changes, &patch, error);
    struct mmr_removal removal = {.context = context,
                                  .mmrs = json_array(),
                                  .removed = calloc(context->count + 1, sizeof *removal.removed),
                                  .matches = calloc(context->count + 1, sizeof *removal.matches)};
    json_t *spec = json_copy(object->filled);
    if (!filled || !apply(&removal, &patch, spec, error)) {
        json_decref(spec);
        spec = NULL;
    }
    free(removal.removed);
    free(removal.matches);
    pmc_names_clear(&removal.listed);
    json_decref(removal.mmrs);
    json_decref(filled);
    return spec;
}
