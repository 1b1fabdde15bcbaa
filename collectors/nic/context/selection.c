/* Which registers a context has, and where they are in its device's catalogue. */
#include <fnmatch.h>
#include <stdlib.h>

#include "context.h"

struct pmc_context_entry *pmc_context_find(const struct pmc_context *context, const char *name)
{
    const struct pmc_name *position = pmc_names_find(context->positions, name);
    return position ? &context->entries[position->number] : NULL;
}

bool pmc_context_lacks(const struct pmc_context *context, const char *name, struct pmc_error *error)
{
    pmc_error_set(error, PMC_INVALID, "a reading of the context lists its registers",
                  "no register of the context matches %s", name);
    return pmc_search_suggest(context->positions, name, error);
}

static bool enter(struct pmc_name **names, const char *name)
{
    return pmc_names_add(names, name, HASH_COUNT(*names));
}

/* Enters the registers that a name or glob stands for. False if there are none. */
static bool expand(const struct pmc_registers *catalogue, const char *glob, struct pmc_name **names,
                   struct pmc_search *search)
{
    if (pmc_registers_find(catalogue, glob))
        return enter(names, glob);
    if (!pmc_is_glob(glob))
        return false;
    bool found = false;
    for (size_t i = 0; i < catalogue->count && pmc_search_step(search); i++)
        if (fnmatch(glob, catalogue->mmrs[i].name, 0) == 0 && enter(names, catalogue->mmrs[i].name))
            found = true;
    return found;
}

/* Enters what each name or glob of one of the spec's lists stands for. */
static bool expand_list(const struct pmc_context *context, const struct pmc_registers *catalogue,
                        const char *field, struct pmc_name **names, struct pmc_search *search,
                        struct pmc_error *error)
{
    json_t *list = json_object_get(context->object->filled, field);
    /* Other sources' names depend on the host's drivers. */
    bool same_everywhere = !context->source->discover || context->source->only_traffic;
    if (!pmc_globs_check(list, error))
        return pmc_fail_within(error, "%s", field);
    size_t i;
    json_t *item;
    json_array_foreach(list, i, item) {
        const char *glob = json_string_value(item);
        bool found = expand(catalogue, glob, names, search);
        if (!pmc_search_finished(search, error))
            return pmc_fail_within(error, "%s", field);
        if (found)
            continue;
        if (same_everywhere || !context->object->from_config) {
            pmc_registers_lacks(catalogue, glob, same_everywhere ? PMC_INVALID : PMC_UNSUPPORTED,
                                error);
            return pmc_fail_within(error, "%s[%zu]", field, i);
        }
        enter(names, glob); /* as a gap */
    }
    return true;
}

static bool give_kind(struct pmc_context *context, const struct pmc_registers *catalogue,
                      const char *field, enum pmc_mmr_kind kind, struct pmc_search *search,
                      struct pmc_error *error)
{
    struct pmc_name *names = NULL;
    bool expanded = expand_list(context, catalogue, field, &names, search, error);
    for (const struct pmc_name *name = names; name; name = name->hh.next) {
        struct pmc_context_entry *entry = pmc_context_find(context, name->text);
        if (entry) {
            entry->kind_given = true;
            entry->kind = kind;
        }
    }
    pmc_names_clear(&names);
    return expanded;
}

/* In place, so that the copy of the spec that is saved shrinks too. */
static bool drop_repeats(json_t *texts)
{
    struct pmc_name *seen = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        json_t *text = json_array_get(texts, i);
        const struct pmc_name *first = pmc_names_add(&seen, json_string_value(text), i);
        if (!first) {
            pmc_names_clear(&seen);
            return false;
        }
        if (first->number == i)
            json_array_set(texts, kept++, text);
    }
    pmc_names_clear(&seen);
    while (json_array_size(texts) > kept)
        json_array_remove(texts, json_array_size(texts) - 1);
    return true;
}

static void state_needs(struct pmc_context *context, const struct pmc_registers *catalogue)
{
    static const char *const whys[] = {[PMC_MMR_NIC] = "a NIC's register",
                                       [PMC_MMR_LOCAL] = "a tile's register",
                                       [PMC_MMR_ALL] = "another NIC address"};
    enum pmc_mmr_level level = PMC_MMR_NIC;
    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_mmr *mmr = pmc_registers_find(catalogue, context->entries[i].name);
        if (mmr)
            level = PMC_MAX(level, pmc_mmr_level(mmr, context->nic_addr));
    }
    context->object->needs =
        (struct pmc_needs){.mmr = level, .why = whys[level], .series = context->count};
}

bool pmc_context_choose(struct pmc_context *context, struct pmc_registers *catalogue,
                        struct pmc_error *error)
{
    struct pmc_search search = {.unbounded = context->object->from_config};
    if (!expand_list(context, catalogue, "mmrs", &context->positions, &search, error))
        return false;

    const struct pmc_context_spec *spec = context->object->spec;
    size_t count = HASH_COUNT(context->positions);
    context->entries = calloc(count + 1, sizeof *context->entries);
    context->indexes = calloc(count + 1, sizeof *context->indexes);
    if (!context->entries || !context->indexes || !drop_repeats(spec->mmrs))
        return pmc_fail_memory(error);
    int64_t now = pmc_wall_clock();
    for (const struct pmc_name *name = context->positions; name; name = name->hh.next)
        context->entries[context->count++] =
            (struct pmc_context_entry){.name = name->text, .created = now};
    if (!give_kind(context, catalogue, "gauges", PMC_MMR_GAUGE, &search, error) ||
        !give_kind(context, catalogue, "counters", PMC_MMR_COUNTER, &search, error))
        return false;
    state_needs(context, catalogue);
    return pmc_context_bind(context, catalogue, error);
}

static size_t count_new_matches(const struct pmc_context *context)
{
    const struct pmc_context_spec *spec = context->object->spec;
    struct pmc_name *names = NULL;
    struct pmc_search search = {.unbounded = context->object->from_config};
    for (size_t i = 0; i < json_array_size(spec->mmrs); i++)
        expand(context->catalogue, json_string_value(json_array_get(spec->mmrs, i)), &names,
               &search);
    size_t new_matches = 0;
    for (const struct pmc_name *name = names; name; name = name->hh.next)
        if (!pmc_context_find(context, name->text))
            new_matches++;
    pmc_names_clear(&names);
    return new_matches;
}

bool pmc_context_continues(const struct pmc_context *context, const struct pmc_mmr *old,
                           const struct pmc_mmr *new)
{
    return old && new && old->width == new->width && old->kind == new->kind &&
           old->clear_on_read == new->clear_on_read &&
           (context->source->discover || old->address == new->address);
}

static bool bind_entry(struct pmc_context *context, struct pmc_context_entry *entry,
                       const struct pmc_registers *catalogue)
{
    const struct pmc_mmr *mmr = pmc_registers_find(catalogue, entry->name);
    /* A new map may have moved a name to where the owner's grant does not reach. */
    if (mmr && pmc_mmr_level(mmr, context->nic_addr) > context->object->needs.mmr)
        mmr = NULL;
    pmc_labels_free(entry->labels);
    if (mmr && mmr->class != PMC_CLASS_NIC)
        entry->labels = pmc_labels_from(mmr->labels->pairs);
    else
        entry->labels = pmc_labels_new("mmr", entry->name);
    if (!pmc_context_continues(context, entry->mmr, mmr)) {
        entry->counting = false;
        entry->has_last = false;
    }

    entry->mmr = entry->labels ? mmr : NULL;
    if (entry->mmr) {
        context->indexes[context->present++] = mmr - catalogue->mmrs;
        if (!entry->kind_given)
            entry->kind = mmr->kind;
    } else {
        entry->missing = true;
        entry->why = PMC_UNSUPPORTED;
    }
    return entry->labels != NULL;
}

bool pmc_context_bind(struct pmc_context *context, struct pmc_registers *catalogue,
                      struct pmc_error *error)
{
    struct pmc_registers *previous = context->catalogue;
    if (catalogue == previous)
        return true;

    bool labelled = true;
    context->present = 0;
    for (size_t i = 0; i < context->count; i++)
        if (!bind_entry(context, &context->entries[i], catalogue))
            labelled = false;
    context->catalogue = pmc_registers_hold(catalogue);
    context->new_matches = previous ? count_new_matches(context) : 0;
    pmc_registers_release(previous);
    if (!labelled)
        return pmc_fail_memory(error);
    return true;
}
