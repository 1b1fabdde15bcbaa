/* Lists of events as perf's -e takes them: commas, {sets} and patterns for tracepoints. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "pmc/text.h"
#include "tracepoint.h"

#define HINT_BRACES "write each set as {EVENT,EVENT}, with a comma between sets"

/* Tells the slash that ends cpu/event=1,umask=2/u from the next one in imc/reads,imc/writes. */
static bool ends_terms(const char *slash)
{
    size_t length = strcspn(slash + 1, ",} ");

    return slash[1] == ':' || strspn(slash + 1, "ukhGHpPSWDI") == length;
}

/* Up to the next comma that is neither between a PMU's slashes nor in braces. */
static size_t item_length(const char *text)
{
    const char *at = text;

    for (int depth = 0; *at && (depth > 0 || *at != ','); at++) {
        const char *next = *at == '/' ? strpbrk(at + 1, "/{}") : NULL;

        if (next && *next == '/' && (!memchr(at, ',', next - at) || ends_terms(next)))
            at = next;
        depth += (*at == '{') - (*at == '}');
    }
    return at - text;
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
    const char *brace = strpbrk(item + 1, "{}");
    if (*item == '{' ? brace && *brace == '}' && !strpbrk(brace + 1, "{}") : !strpbrk(item, "{}"))
        return true;
    pmc_error_set(error, PMC_INVALID, HINT_BRACES,
                  "the braces of %.200s do not enclose one set of events", item);
    return pmc_fail_within(error, "[%zu]", json_array_size(items) - 1);
}

/* `end` is the text's end, or the brace that closes it. */
static bool split(json_t *items, const char *text, const char *end, struct pmc_error *error)
{
    while (text < end) {
        size_t length = PMC_MIN(item_length(text), (size_t)(end - text));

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

struct set_maker {
    struct pmc_walk walk; /* over the tracepoints that a pattern matches */
    struct pmc_catalogue *catalogue;
    json_t *set;
    const char *modifiers;
    size_t count, most;
    struct pmc_error *error;
    bool failed;
};

static bool add_name(struct set_maker *maker, const char *name, bool from_pattern)
{
    const char *modifiers = maker->modifiers, *slash = strrchr(name, '/');
    json_t *whole = json_sprintf("%s%s", name, modifiers + (*modifiers && slash && !slash[1]));
    json_t *earlier;
    size_t i;

    json_array_foreach(maker->set, i, earlier) {
        if (!json_equal(earlier, whole))
            continue;
        json_decref(whole);
        return from_pattern || pmc_fail(maker->error, PMC_INVALID, "name each event once in a list",
                                        "%s is named twice", json_string_value(earlier));
    }
    if (json_array_append_new(maker->set, whole) != 0)
        return pmc_fail_memory(maker->error);
    return ++maker->count <= maker->most ||
           pmc_fail(maker->error, PMC_INVALID,
                    from_pattern ? "narrow the pattern" : "put the rest in another group",
                    "a group holds at most %zu events", maker->most);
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
    const char *end = strchr(item, '}');
    json_t *names = json_array(), *name;
    bool ok = split(names, item + 1, end, maker->error);
    size_t i;

    if (ok && (json_array_size(names) == 0 || (end[1] && end[1] != ':')))
        ok =
            pmc_fail(maker->error, PMC_INVALID, HINT_BRACES, "%.200s is not a set of events", item);
    maker->modifiers = end + 1;
    json_array_foreach(names, i, name)
        ok = ok && add_names(maker, json_string_value(name));
    json_decref(names);
    return ok;
}

json_t *pmc_event_list_sets(struct pmc_catalogue *catalogue, json_t *texts, size_t most,
                            struct pmc_error *error)
{
    struct set_maker maker = {{add_match}, catalogue, .most = most, .error = error};
    json_t *items = pmc_event_list_split(texts, error), *item;
    json_t *sets = items ? json_array() : NULL, *loose = NULL;
    size_t i;

    json_array_foreach(items, i, item) {
        const char *text = json_string_value(item);
        bool braces = *text == '{';

        maker.modifiers = "";
        maker.set = braces || !loose ? json_array() : loose;
        if (maker.set != loose && json_array_append_new(sets, maker.set) != 0)
            maker.set = NULL;
        loose = braces ? loose : maker.set;
        if (braces ? !add_braces(&maker, text) : !add_names(&maker, text)) {
            pmc_error_within(error, "[%zu]", i);
            json_decref(sets);
            sets = NULL;
            break;
        }
    }
    json_decref(items);
    return sets;
}
