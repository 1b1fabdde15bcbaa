#include "pmc/field.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/cgroup.h"
#include "pmc/cpus.h"
#include "pmc/duration.h"
#include "pmc/label_names.h"
#include "pmc/suggest.h"
#include "pmc/text.h"

#define refuse(error, ...) (pmc_error_set(error, PMC_INVALID, __VA_ARGS__), NULL)

typedef json_t *reader(const struct pmc_field *field, json_t *value, void *member,
                       struct pmc_error *error);

json_t *pmc_field_mismatch(json_t *value, const char *wanted, struct pmc_error *error)
{
    char *shown = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

    pmc_error_set(error, PMC_INVALID, NULL, "%.64s is not %s", shown ? shown : "nothing", wanted);
    pmc_error_hint(error, "give %s", wanted);
    free(shown);
    return NULL;
}

bool pmc_name_check(const char *name, struct pmc_error *error)
{
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "0123456789_.-");

    if (length == 0 || length >= PMC_NAME_SIZE || name[length])
        return pmc_fail(error, PMC_INVALID, "use 1 to 64 of A-Z, a-z, 0-9, _, . and -",
                        "\"%.80s\" is not a valid name", name);
    return true;
}

int pmc_choice_find(const char *const *choices, const char *word, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = word};

    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], word) == 0)
            return i;

    pmc_error_set(error, PMC_INVALID, "use one of", "\"%.64s\" is not a known value", word);
    for (int i = 0; choices[i]; i++) {
        pmc_error_hint(error, "%s%s %s", error->hint, i ? "," : ":", choices[i]);
        pmc_suggestions_offer(&suggestions, choices[i]);
    }
    pmc_suggestions_hint(&suggestions, error);
    return -1;
}

/* A new string. YAML makes a number of `job: 42` or `cpus: 3`, so numbers pass as text. */
static json_t *text_of(json_t *value, struct pmc_error *error)
{
    if (json_is_integer(value))
        return json_sprintf("%lld", json_integer_value(value));
    if (!json_is_string(value))
        return pmc_field_mismatch(value, "a string in quotes", error);
    if (json_string_length(value) == 0)
        return refuse(error, "give a value, or leave it out", "the text is empty");
    if (strlen(json_string_value(value)) != json_string_length(value))
        return refuse(error, "remove it", "the text holds a NUL character");
    return json_incref(value);
}

/* A new list; one bare value stands for a list of one. */
static json_t *list_of(json_t *value)
{
    return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
}

static json_t *read_bool(PMC_UNUSED const struct pmc_field *field, json_t *value, void *member,
                         struct pmc_error *error)
{
    /* YAML 1.1, which Prometheus's own files follow, has these words; queries have the digits. */
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int word = json_is_boolean(value) ? json_is_true(value) : -1;

    if (json_is_string(value))
        word = pmc_choice_find(words, json_string_value(value), error);
    if (word < 0)
        return pmc_field_mismatch(value, "true or false", error);
    *(bool *)member = word % 2;
    return json_boolean(word % 2);
}

static json_t *refuse_range(const struct pmc_field *field, double number, struct pmc_error *error)
{
    pmc_error_set(error, PMC_INVALID, NULL, "%.16g is out of range", number);
    pmc_error_hint(error, "give %" PRId64 " to %" PRId64, field->min, field->max);
    return NULL;
}

static json_t *read_integer(const struct pmc_field *field, json_t *value, void *member,
                            struct pmc_error *error)
{
    int64_t number = json_integer_value(value);
    double real = json_real_value(value);
    uint64_t spelled;

    if (json_is_string(value) && pmc_parse_u64(json_string_value(value), &spelled))
        number = (int64_t)PMC_MIN(spelled, INT64_MAX);
    else if (json_is_real(value) && real >= 0 && real < 0x1p53 && real == (double)(int64_t)real)
        number = (int64_t)real; /* 1e6 */
    else if (!json_is_integer(value))
        return pmc_field_mismatch(value, "a whole number", error);
    if (number < field->min || number > field->max)
        return refuse_range(field, (double)number, error);
    *(int64_t *)member = number;
    return json_integer(number);
}

static json_t *read_number(const struct pmc_field *field, json_t *value, void *member,
                           struct pmc_error *error)
{
    const char *text = json_string_value(value); /* YAML's .05 is no number to JSON */
    char *end = NULL;
    double number = text ? strtod(text, &end) : json_number_value(value);
    bool is_number = text ? end != text && !*end && !isnan(number) : json_is_number(value);

    if (!is_number)
        return pmc_field_mismatch(value, "a number", error);
    if (number < (double)field->min || number > (double)field->max)
        return refuse_range(field, number, error);
    *(double *)member = number;
    return json_real(number);
}

static json_t *read_duration(const struct pmc_field *field, json_t *text, void *member,
                             struct pmc_error *error)
{
    int64_t *duration = member;

    if (!pmc_duration_parse(json_string_value(text), duration, error))
        return NULL;
    if (*duration < field->min) {
        pmc_error_set(error, PMC_INVALID, NULL, "%s is too short", PMC_DURATION(*duration));
        pmc_error_hint(error, "give %s or more",
                       PMC_DURATION(PMC_MAX(field->min, PMC_MILLISECOND)));
        return NULL;
    }
    return json_string(PMC_DURATION(*duration));
}

static json_t *read_text(const struct pmc_field *field, json_t *text, void *member,
                         struct pmc_error *error)
{
    size_t limit = field->max ? field->max : PMC_TEXT_LIMIT;

    if (json_string_length(text) > limit)
        return refuse(error, "shorten it", "the text is longer than %zu bytes", limit);
    *(const char **)member = json_string_value(text);
    return json_incref(text);
}

static json_t *read_name(const struct pmc_field *field, json_t *text, void *member,
                         struct pmc_error *error)
{
    if (!pmc_name_check(json_string_value(text), error))
        return NULL;
    return read_text(field, text, member, error);
}

static json_t *read_cgroup(const struct pmc_field *field, json_t *text, void *member,
                           struct pmc_error *error)
{
    json_t *canonical, *read;
    char *path;

    /* Tidying may shorten it to the field's limit, but takes long on a very long one. */
    if (json_string_length(text) > PATH_MAX)
        return refuse(error, "shorten it", "the text is longer than %d bytes", PMC_TEXT_LIMIT);
    path = pmc_cgroup_canonical(json_string_value(text), error);
    canonical = json_string(path);
    read = canonical ? read_text(field, canonical, member, error) : NULL;
    json_decref(canonical);
    free(path);
    return read;
}

static json_t *read_choice(const struct pmc_field *field, json_t *text, void *member,
                           struct pmc_error *error)
{
    int choice = pmc_choice_find(field->choices, json_string_value(text), error);

    if (choice < 0)
        return NULL;
    memcpy(member, &choice, sizeof choice);
    return json_string(field->choices[choice]);
}

static json_t *read_choices(const struct pmc_field *field, json_t *list, void *member,
                            struct pmc_error *error)
{
    json_t *item, *chosen;
    unsigned bits = 0;
    size_t i;

    json_array_foreach(list, i, item) {
        int choice;

        if (!json_is_string(item))
            return pmc_field_mismatch(item, "a string", error);
        choice = pmc_choice_find(field->choices, json_string_value(item), error);
        if (choice < 0)
            return NULL;
        bits |= 1U << choice;
    }
    if (bits == 0)
        return refuse(error, "give a value, or leave it out", "the list is empty");

    *(unsigned *)member = bits;
    if (__builtin_popcount(bits) == 1)
        return json_string(field->choices[__builtin_ctz(bits)]);
    chosen = json_array();
    for (int choice = 0; field->choices[choice]; choice++)
        if (bits & 1U << choice)
            json_array_append_new(chosen, json_string(field->choices[choice]));
    return chosen;
}

/* "N" and "all" each cost a look at sysfs, and a stride costs a pass over its range. */
enum { MOST_CPU_SHORTHANDS = 64 };

static bool add_cpus(struct pmc_cpus *cpus, json_t *item, size_t *shorthands,
                     struct pmc_error *error)
{
    json_int_t number = json_is_integer(item) ? json_integer_value(item) : -1;
    struct pmc_cpus part;
    json_t *text;
    bool parsed;

    if (number >= 0 && number < PMC_MAX_CPUS) {
        pmc_cpus_add(cpus, (int)number);
        return true;
    }
    if (!(text = text_of(item, error)))
        return false;
    for (const char *at = json_string_value(text); (at = strpbrk(at, "NAa:")); at++)
        ++*shorthands;
    parsed = *shorthands <= MOST_CPU_SHORTHANDS
                 ? pmc_cpus_parse(json_string_value(text), &part, error)
                 : pmc_fail(error, PMC_INVALID, "write CPU numbers and ranges, as in 0-3,8",
                            "N, all and strides are used more than %d times", MOST_CPU_SHORTHANDS);
    json_decref(text);
    if (parsed)
        pmc_cpus_unite(cpus, &part);
    return parsed;
}

static json_t *read_cpus(PMC_UNUSED const struct pmc_field *field, json_t *list, void *member,
                         struct pmc_error *error)
{
    struct pmc_cpus *cpus = member;
    size_t i, shorthands = 0;
    json_t *item;

    if (json_array_size(list) == 0)
        return refuse(error, "name a CPU, or leave it out", "the list is empty");
    *cpus = (struct pmc_cpus){0};
    json_array_foreach(list, i, item)
        if (!add_cpus(cpus, item, &shorthands, error))
            return NULL;
    return pmc_cpus_json(cpus);
}

/* A new list of `min` to `max` items, each read as `inner` says. */
static json_t *read_items(const struct pmc_field *inner, int64_t min, int64_t max, json_t *list,
                          struct pmc_error *error)
{
    int64_t count = (int64_t)json_array_size(list);
    json_t *items, *item;
    size_t i;

    if (count < min || count > max) {
        pmc_error_set(error, PMC_INVALID, NULL, "the list has %" PRId64 " items", count);
        pmc_error_hint(error, "give %" PRId64 " to %" PRId64, min, max);
        return NULL;
    }
    items = json_array();
    json_array_foreach(list, i, item) {
        void *unused;

        if (json_array_append_new(items, pmc_field_read(inner, item, &unused, error)) != 0) {
            pmc_error_within(error, "[%zu]", i);
            json_decref(items);
            return NULL;
        }
    }
    return items;
}

static json_t *read_texts(const struct pmc_field *field, json_t *list, void *member,
                          struct pmc_error *error)
{
    const struct pmc_field text = {.type = PMC_FIELD_TEXT};

    return *(json_t **)member = read_items(&text, field->min, field->max, list, error);
}

static json_t *read_lists(const struct pmc_field *field, json_t *list, void *member,
                          struct pmc_error *error)
{
    const struct pmc_field texts = {.type = PMC_FIELD_TEXTS, .min = field->min, .max = field->max};

    return *(json_t **)member = read_items(&texts, 1, field->max, list, error);
}

static json_t *read_object(PMC_UNUSED const struct pmc_field *field, json_t *value, void *member,
                           struct pmc_error *error)
{
    /* The value is not quoted: this may be a section of passwords. */
    if (!json_is_object(value))
        return refuse(error, "write each entry as NAME: VALUE, with a space after the colon",
                      "this is not a mapping of names to values");
    return *(json_t **)member = json_incref(value);
}

static json_t *read_labels(const struct pmc_field *field, json_t *given, void *member,
                           struct pmc_error *error)
{
    const struct pmc_field text = {.type = PMC_FIELD_TEXT};
    json_t *labels, *value;
    const char *name;

    if (!json_is_object(given))
        return read_object(field, given, member, error);
    if (json_object_size(given) > PMC_LABEL_LIMIT)
        return refuse(error, "leave some out", "there are %zu labels, and the limit is %d",
                      json_object_size(given), PMC_LABEL_LIMIT);
    labels = json_object();
    json_object_foreach(given, name, value) {
        /* To Prometheus, a label with an empty value is no label. */
        bool absent = json_is_null(value) || (json_is_string(value) && !json_string_length(value));
        const char *unused;

        if (!pmc_label_name_check(name, error) ||
            (!absent &&
             json_object_set_new(labels, name, pmc_field_read(&text, value, &unused, error)))) {
            pmc_error_within(error, "%.80s", name);
            json_decref(labels);
            return NULL;
        }
    }
    if (!labels || json_object_size(labels))
        return *(json_t **)member = labels;
    json_decref(labels);
    return json_null();
}

json_t *pmc_field_read(const struct pmc_field *field, json_t *value, void *member,
                       struct pmc_error *error)
{
    static const struct type {
        reader *read;
        enum { AS_IS, AS_TEXT, AS_LIST } form;
    } types[] = {
        [PMC_FIELD_BOOL] = {read_bool, AS_IS},
        [PMC_FIELD_INTEGER] = {read_integer, AS_IS},
        [PMC_FIELD_NUMBER] = {read_number, AS_IS},
        [PMC_FIELD_DURATION] = {read_duration, AS_TEXT},
        [PMC_FIELD_TEXT] = {read_text, AS_TEXT},
        [PMC_FIELD_NAME] = {read_name, AS_TEXT},
        [PMC_FIELD_CGROUP] = {read_cgroup, AS_TEXT},
        [PMC_FIELD_CHOICE] = {read_choice, AS_TEXT},
        [PMC_FIELD_CHOICES] = {read_choices, AS_LIST},
        [PMC_FIELD_CPUS] = {read_cpus, AS_LIST},
        [PMC_FIELD_TEXTS] = {read_texts, AS_LIST},
        [PMC_FIELD_LISTS] = {read_lists, AS_LIST},
        [PMC_FIELD_OBJECT] = {read_object, AS_IS},
        [PMC_FIELD_LABELS] = {read_labels, AS_IS},
    };
    const struct type *type = &types[field->type];
    json_t *formed, *read;

    pmc_fail_memory(error); /* stands if jansson returns NULL, and nothing below says otherwise */
    if (type->form == AS_TEXT)
        formed = text_of(value, error);
    else if (type->form == AS_LIST)
        formed = list_of(value);
    else
        formed = json_incref(value);
    read = formed ? type->read(field, formed, member, error) : NULL;
    json_decref(formed);
    return read;
}
