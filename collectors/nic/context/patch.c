/* A context's spec with registers added and removed, or with another NIC address. */
#include <fnmatch.h>
#include <stdlib.h>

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
    bool *removed;   /* by position in the context */
    size_t *covered; /* the positions that `cover` found last */
};

/* Finds the context's registers that a name or glob stands for, and counts them. */
static size_t cover(struct mmr_removal *removal, const char *glob)
{
    const struct pmc_context *context = removal->context;
    const struct pmc_context_entry *named = pmc_context_find(context, glob);
    size_t count = 0;
    if (named)
        removal->covered[count++] = named - context->entries;
    else if (pmc_is_glob(glob))
        for (size_t i = 0; i < context->count && pmc_search_step(&removal->search); i++)
            if (fnmatch(glob, context->entries[i].name, 0) == 0)
                removal->covered[count++] = i;
    return count;
}

static bool mark_removed(struct mmr_removal *removal, json_t *remove, struct pmc_error *error)
{
    if (!pmc_globs_check(remove, error))
        return pmc_fail_within(error, "remove");
    size_t i;
    json_t *item;
    json_array_foreach(remove, i, item) {
        size_t count = cover(removal, json_string_value(item));
        if (!pmc_search_finished(&removal->search, error))
            return pmc_fail_within(error, "remove");
        if (!count) {
            pmc_context_lacks(removal->context, json_string_value(item), error);
            return pmc_fail_within(error, "remove[%zu]", i);
        }
        while (count--)
            removal->removed[removal->covered[count]] = true;
    }
    return true;
}

/* A glob that loses some of its registers gives way to the names of the rest. */
static void keep(struct mmr_removal *removal, const char *glob, json_t *kept)
{
    size_t count = cover(removal, glob);
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        whole = whole && !removal->removed[removal->covered[i]];
    if (whole)
        json_object_set(kept, glob, json_null());
    for (size_t i = 0; i < count && !whole; i++)
        if (!removal->removed[removal->covered[i]])
            json_object_set_nocheck(kept, removal->context->entries[removal->covered[i]].name,
                                    json_null());
}

static json_t *patched_mmrs(struct mmr_removal *removal, const struct context_patch *patch)
{
    const struct pmc_context_spec *spec = removal->context->object->spec;
    json_t *kept = json_object(), *mmrs = json_array(), *item;
    size_t i;
    json_array_foreach(spec->mmrs, i, item) {
        if (json_array_size(patch->remove))
            keep(removal, json_string_value(item), kept);
        else
            json_object_set(kept, json_string_value(item), json_null());
    }
    json_array_foreach(patch->add, i, item)
        json_object_set(kept, json_string_value(item), json_null());
    const char *name;
    json_object_foreach(kept, name, item)
        json_array_append_new(mmrs, pmc_json_text(name));
    json_decref(kept);
    return mmrs;
}

static bool apply(struct mmr_removal *removal, const struct context_patch *patch, json_t *spec,
                  struct pmc_error *error)
{
    if (!removal->removed || !removal->covered)
        return pmc_fail_memory(error);
    if (!mark_removed(removal, patch->remove, error))
        return false;
    if (json_object_set_new(spec, "mmrs", patched_mmrs(removal, patch)) != 0 ||
        json_object_set_new(spec, "nic_addr", json_integer(patch->nic_addr)) != 0)
        return pmc_fail_memory(error);
    return pmc_search_finished(&removal->search, error) || pmc_fail_within(error, "remove");
}

json_t *pmc_context_patch(struct pmc_object *object, json_t *changes, struct pmc_error *error)
{
    const struct pmc_context *context = object->self;
    struct context_patch patch = {.nic_addr = context->nic_addr};
    json_t *filled = pmc_spec_parse(fields, changes, &patch, error);
    struct mmr_removal removal = {.context = context,
                                  .removed = calloc(context->count + 1, sizeof *removal.removed),
                                  .covered = calloc(context->count + 1, sizeof *removal.covered)};
    json_t *spec = json_copy(object->filled);
    if (!filled || !apply(&removal, &patch, spec, error)) {
        json_decref(spec);
        spec = NULL;
    }
    free(removal.removed);
    free(removal.covered);
    json_decref(filled);
    return spec;
}
