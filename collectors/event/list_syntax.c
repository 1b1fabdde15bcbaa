/* The commas and {sets} of perf's -e. This needs no catalogue, so pmcctl shares it. */
#include <ctype.h>
#include <string.h>

#include "pmc/event.h"

#define HINT_BRACES "write each set as {EVENT,EVENT}, with a comma between sets"

/* Tells the slash that ends cpu/event=1,umask=2/u from the next one in imc/reads,imc/writes. */
static bool ends_terms(const char *slash)
{
    size_t length = strcspn(slash + 1, ",} ");

    return slash[1] == ':' || strspn(slash + 1, "ukhGHpPSWDI") == length;
}

size_t pmc_event_item_length(const char *text)
{
    const char *at = text;

    for (int depth = 0; *at && (depth > 0 || *at != ','); at++) {
        const char *next = *at == '/' ? strpbrk(at + 1, "/{}") : NULL;

        if (next && *next == '/' && (!memchr(at, ',', next - at) || ends_terms(next)))
            at = next;
        if (*at == '{')
            depth++;
        else if (*at == '}')
            depth--;
    }
    return at - text;
}

/* It has no braces, or one pair that opens at its start. */
static bool has_sound_braces(const char *item)
{
    const char *brace = strpbrk(*item == '{' ? item + 1 : item, "{}");

    if (*item != '{')
        return !brace;
    return brace && *brace == '}' && !strpbrk(brace + 1, "{}");
}

static bool add_item(json_t *items, const char *text, size_t length, struct pmc_error *error)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length)
        return true;
    if (json_array_append_new(items, json_stringn(text, length)) != 0)
        return pmc_fail_memory(error);

    const char *item = json_string_value(json_array_get(items, json_array_size(items) - 1));
    if (has_sound_braces(item))
        return true;
    pmc_error_set(error, PMC_INVALID, HINT_BRACES,
                  "the braces of %.200s do not enclose one set of events", item);
    return pmc_fail_within(error, "[%zu]", json_array_size(items) - 1);
}

/* `end` is the text's end, or the brace that closes it. */
static bool split(json_t *items, const char *text, const char *end, struct pmc_error *error)
{
    while (text < end) {
        size_t length = PMC_MIN(pmc_event_item_length(text), (size_t)(end - text));

        if (!add_item(items, text, length, error))
            return false;
        text += length + 1;
    }
    return true;
}

json_t *pmc_event_list_split(json_t *texts, struct pmc_error *error)
{
    json_t *items = json_array(), *text;
    size_t i;

    json_array_foreach(texts, i, text) {
        const char *start = json_string_value(text);

        if (!split(items, start, strchr(start, '\0'), error)) {
            json_decref(items);
            return NULL;
        }
    }
    if (!items)
        pmc_fail_memory(error);
    return items;
}

json_t *pmc_event_set_names(const char *set, struct pmc_error *error)
{
    const char *end = strchrnul(set, '}');
    const char *modifiers = *end ? end + 1 : end;
    json_t *names = json_array(), *name;
    bool ok = split(names, set + 1, end, error);
    size_t i;

    if (ok && (!*end || json_array_size(names) == 0 || (*modifiers && *modifiers != ':')))
        ok = pmc_fail(error, PMC_INVALID, HINT_BRACES, "%.200s is not a set of events", set);
    json_array_foreach(names, i, name) {
        const char *text = json_string_value(name);
        bool after_slash = *modifiers && text[strlen(text) - 1] == '/'; /* which needs no colon */
        const char *ending = after_slash ? modifiers + 1 : modifiers;

        if (ok && json_array_set_new(names, i, json_sprintf("%s%s", text, ending)))
            ok = pmc_fail_memory(error);
    }
    if (ok)
        return names;
    json_decref(names);
    return NULL;
}
