/* A context's spec with registers added and removed, or with another NIC address. */
#include "context.h"
#include "pmc/text.h"

struct patch {
    json_t *add, *remove;
    int64_t nic_addr;
};

static const struct pmc_field fields[] = {
    {PMC_FIELD(struct patch, add, TEXTS), .max = PMC_MMR_LIMIT, .help = "Registers to add."},
    {PMC_FIELD(struct patch, remove, TEXTS), .max = PMC_MMR_LIMIT, .help = "Registers to remove."},
    {PMC_FIELD(struct patch, nic_addr, INTEGER), .max = UINT32_MAX, .help = "The NIC to read."},
    {0},
};

/* Enters the context's registers that a name or glob stands for in a set, and counts them. */
static size_t gather(const struct pmc_context *context, const char *glob, json_t *set)
{
    if (pmc_context_find(context, glob))
        return json_object_set_nocheck(set, glob, json_null()) == 0;
    size_t count = 0;
    for (size_t i = 0; i < context->count; i++)
        if (pmc_glob_covers(glob, context->entries[i].name))
            count += json_object_set_nocheck(set, context->entries[i].name, json_null()) == 0;
    return count;
}

static bool gather_removed(const struct pmc_context *context, json_t *remove, json_t *removed,
                           struct pmc_error *error)
{
    if (!pmc_globs_check(remove, error))
        return pmc_fail_within(error, "remove");
    size_t i;
    json_t *item;
    json_array_foreach(remove, i, item) {
        if (!gather(context, json_string_value(item), removed)) {
            pmc_context_lacks(context, json_string_value(item), error);
            return pmc_fail_within(error, "remove[%zu]", i);
        }
    }
    return true;
}

/* A glob that loses some of its registers gives way to the names of the rest. */
static void keep(const struct pmc_context *context, const char *glob, const json_t *removed,
                 json_t *kept)
{
    json_t *covered = json_object(), *rest = json_object(), *unused;
    const char *name;
    gather(context, glob, covered);
    json_object_foreach(covered, name, unused) {
        if (!json_object_get(removed, name))
            json_object_set_nocheck(rest, name, json_null());
    }
    if (json_object_size(rest) == json_object_size(covered))
        json_object_set(kept, glob, json_null());
    else
        json_object_update(kept, rest);
    json_decref(covered);
    json_decref(rest);
}

static json_t *patched_mmrs(const struct pmc_context *context, const json_t *removed, json_t *add)
{
    const struct pmc_context_spec *spec = context->object->spec;
    json_t *kept = json_object(), *mmrs = json_array(), *item;
    size_t i;
    json_array_foreach(spec->mmrs, i, item)
        keep(context, json_string_value(item), removed, kept);
    json_array_foreach(add, i, item)
        json_object_set(kept, json_string_value(item), json_null());
    const char *name;
    json_object_foreach(kept, name, item)
        json_array_append_new(mmrs, pmc_json_text(name));
    json_decref(kept);
    return mmrs;
}

json_t *pmc_context_patch(struct pmc_object *object, json_t *changes, struct pmc_error *error)
{
    const struct pmc_context *context = object->self;
    struct patch patch = {.nic_addr = context->nic_addr};
    json_t *filled = pmc_spec_parse(fields, changes, &patch, error);
    json_t *removed = json_object(), *spec = NULL;
    if (filled && gather_removed(context, patch.remove, removed, error)) {
        spec = json_copy(object->filled);
        if (json_object_set_new(spec, "mmrs", patched_mmrs(context, removed, patch.add)) != 0 ||
            json_object_set_new(spec, "nic_addr", json_integer(patch.nic_addr)) != 0) {
            json_decref(spec);
            spec = NULL;
            pmc_fail_memory(error);
        }
    }
    json_decref(removed);
    json_decref(filled);
    return spec;
}
