#include "pmc/spec.h"

#include <ctype.h>
#include <string.h>

#include "pmc/suggest.h"

static const struct pmc_field *find_field(const struct pmc_field *fields, const char *name)
{
    for (; fields->name; fields++)
        if (strcasecmp(fields->name, name) == 0)
            return fields;
    return NULL;
}

static bool are_rivals(const struct pmc_field *a, const struct pmc_field *b)
{
    return a && b && a->rivalry && a->rivalry == b->rivalry;
}

static json_t *find_value(json_t *given, const char *name)
{
    const char *key;
    json_t *value;

    json_object_foreach(given, key, value)
        if (strcasecmp(key, name) == 0 && !json_is_null(value))
            return value;
    return NULL;
}

static bool refuse_unknown(const struct pmc_field *fields, const char *key, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = key};

    pmc_error_set(error, PMC_INVALID, "use one of", "unknown field");
    for (const struct pmc_field *field = fields; field->name; field++) {
        pmc_error_hint(error, "%s%s %s", error->hint, field == fields ? ":" : ",", field->name);
        pmc_suggestions_offer(&suggestions, field->name);
    }
    pmc_suggestions_hint(&suggestions, error);
    if (isdigit((unsigned char)key[0])) /* in YAML's braces, "cpus: 0,1" ends at the comma */
        pmc_error_hint(error, "put a value that holds a comma in quotes");
    return false;
}

static bool check_key(const struct pmc_field *fields, json_t *given, const char *key, json_t *value,
                      struct pmc_error *error)
{
    const struct pmc_field *field = find_field(fields, key);

    if (!field)
        return refuse_unknown(fields, key, error);
    for (void *at = json_object_iter(given); at != json_object_iter_at(given, key);
         at = json_object_iter_next(given, at)) {
        const char *earlier = json_object_iter_key(at);
        const struct pmc_field *other = find_field(fields, earlier);
        bool both = !json_is_null(value) && !json_is_null(json_object_iter_value(at));

        if (other == field || (both && are_rivals(field, other)))
            return pmc_fail(error, PMC_INVALID, "keep one of the two", "cannot stand beside %s",
                            earlier);
    }
    return true;
}

static bool fill(const struct pmc_field *field, json_t *given, void *out, json_t *filled,
                 struct pmc_error *error)
{
    json_t *value = json_incref(find_value(given, field->name)), *read;

    if (!value && field->required)
        return pmc_fail(error, PMC_INVALID, "add it", "this field is required");
    if (!value && !field->fallback)
        return true;
    if (!value && !(value = json_loads(field->fallback, JSON_DECODE_ANY, NULL)))
        return pmc_fail_memory(error);

    read = pmc_field_read(field, value, (char *)out + field->offset, error);
    json_decref(value);
    if (json_is_null(read)) /* it says no more than an absent field */
        return true;
    return read && (json_object_set_new(filled, field->name, read) == 0 || pmc_fail_memory(error));
}

json_t *pmc_spec_parse(const struct pmc_field *fields, json_t *given, void *out,
                       struct pmc_error *error)
{
    json_t *filled, *value;
    const char *key;

    if (given && !json_is_null(given) && !json_is_object(given))
        return pmc_field_mismatch(given, "a mapping of fields to values", error);
    json_object_foreach(given, key, value) {
        if (!check_key(fields, given, key, value, error)) {
            pmc_error_within(error, "%.80s", key);
            return NULL;
        }
    }

    filled = json_object();
    for (const struct pmc_field *field = fields; field->name; field++) {
        if (!fill(field, given, out, filled, error)) {
            pmc_error_within(error, "%s", field->name);
            json_decref(filled);
            return NULL;
        }
    }
    if (!filled)
        pmc_fail_memory(error);
    return filled;
}

bool pmc_spec_take(const struct pmc_field *fields, json_t *given, void *out,
                   struct pmc_error *error)
{
    json_t *filled = pmc_spec_parse(fields, given, out, error);

    json_decref(filled);
    return filled;
}

json_t *pmc_spec_merge(const struct pmc_field *fields, json_t *filled, json_t *changes)
{
    json_t *merged = json_copy(filled), *value;
    const char *key;

    json_object_foreach(changes, key, value) {
        const struct pmc_field *changed = find_field(fields, key);

        for (const struct pmc_field *field = fields; changed && field->name; field++)
            if (field == changed || (!json_is_null(value) && are_rivals(field, changed)))
                json_object_del(merged, field->name);
    }
    json_object_update(merged, changes);
    return merged;
}
