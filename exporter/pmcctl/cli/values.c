/* From what the user typed to the JSON that the daemon takes. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "pmc/duration.h"
#include "pmc/event.h"
#include "pmc/spec.h"
#include "pmc/text.h"

#define SPACES " \t\r\n"

static bool append(json_t *list, const char *text, size_t length, struct pmc_error *error)
{
    return !json_array_append_new(list, json_stringn(text, length)) ||
           pmc_fail(error, PMC_INVALID, "type it in UTF-8", "is not valid text");
}

static bool split(const char *text, bool of_paths, json_t *list, struct pmc_error *error)
{
    size_t before = json_array_size(list);

    text += strspn(text, "," SPACES);
    while (*text) {
        size_t length = of_paths ? strcspn(text, ",") : pmc_event_item_length(text);
        size_t trimmed = length;

        while (strchr(SPACES, text[trimmed - 1]))
            trimmed--;
        if (!append(list, text, trimmed, error))
            return false;
        text += length;
        text += strspn(text, "," SPACES);
    }
    return json_array_size(list) > before ||
           pmc_fail(error, PMC_INVALID, "give names, with commas between them", "is empty");
}

static bool add_pair(const char *text, json_t *pairs, struct pmc_error *error)
{
    size_t length = strcspn(text, "=");
    bool added = true;
    char *name;

    if (!length || !text[length])
        return pmc_fail(error, PMC_INVALID, "write it as NAME=VALUE", "\"%s\" is no pair", text);
    if (!(name = strndup(text, length)))
        return pmc_fail_memory(error);
    if (json_object_get(pairs, name))
        added = pmc_fail(error, PMC_INVALID, "give it once", "%s is given twice", name);
    else if (json_object_set_new(pairs, name, pmc_json_text(text + length + 1)))
        added = pmc_fail(error, PMC_INVALID, "type it in UTF-8", "is not valid text");
    free(name);
    return added;
}

static bool accumulate(const struct pmc_option *option, const char *text, json_t *place,
                       struct pmc_error *error)
{
    json_t *all = json_object_get(place, option->key), *set;

    if (!all) {
        all = option->value == PMC_VALUE_PAIR ? json_object() : json_array();
        if (json_object_set_new(place, option->key, all))
            return pmc_fail_memory(error);
    }
    if (option->value == PMC_VALUE_PAIR)
        return add_pair(text, all, error);
    if (option->value == PMC_VALUE_TEXTS)
        return append(all, text, strlen(text), error);
    if (option->value != PMC_VALUE_LISTS)
        return split(text, option->value == PMC_VALUE_PATHS, all, error);
    if (json_array_append_new(all, set = json_array()))
        return pmc_fail_memory(error);
    return split(text, false, set, error);
}

static bool check_text(enum pmc_value type, const char *text, struct pmc_error *error)
{
    int64_t duration;
    const char *slash = strchr(text, '/');

    switch (type) {
    case PMC_VALUE_NAME:
        return pmc_name_check(text, error);
    case PMC_VALUE_DEVICE:
        return (slash && slash != text && slash[1]) ||
               pmc_fail(error, PMC_INVALID, "write SOURCE/DEVICE, as `pmcctl devices` does",
                        "\"%s\" is no device", text);
    case PMC_VALUE_ROUTE:
        return slash == text ||
               pmc_fail(error, PMC_INVALID, "start it with a slash", "\"%s\" is no route", text);
    case PMC_VALUE_DURATION:
        return pmc_duration_parse(text, &duration, error) &&
               (duration || pmc_fail(error, PMC_INVALID, "give a time such as 10s", "is zero"));
    default:
        return *text || pmc_fail(error, PMC_INVALID, "give it a value", "is empty");
    }
}

static bool convert(enum pmc_value type, const char *text, json_t **value, struct pmc_error *error)
{
    const struct passwd *user;
    uint64_t number;

    switch (type) {
    case PMC_VALUE_TRUE:
    case PMC_VALUE_FALSE:
        *value = json_boolean(type == PMC_VALUE_TRUE);
        return true;
    case PMC_VALUE_SWITCH:
        *value = json_boolean(!strcasecmp(text, "on"));
        return json_is_true(*value) || !strcasecmp(text, "off") ||
               pmc_fail(error, PMC_INVALID, "say on or off", "\"%s\" is neither", text);
    case PMC_VALUE_USER:
    case PMC_VALUE_NUMBER:
        if (pmc_parse_u64(text, &number) && number <= INT64_MAX)
            *value = json_integer(number);
        else if (type == PMC_VALUE_NUMBER)
            return pmc_fail(error, PMC_INVALID, "give a whole number, in decimal or after 0x",
                            "\"%s\" is not a number", text);
        else if ((user = getpwnam(text)))
            *value = json_integer(user->pw_uid);
        else
            return pmc_fail(error, PMC_INVALID, "give a login name or a uid",
                            "no user is called \"%s\"", text);
        return true;
    default:
        if (!check_text(type, text, error))
            return false;
        /* Unchecked, because a file's name need not be UTF-8. Requests are checked when sent. */
        *value = json_string_nocheck(text);
        return true;
    }
}

bool pmc_option_store(const struct pmc_option *option, const char *text, json_t *place,
                      struct pmc_error *error)
{
    json_t *value;

    if (option->value >= PMC_VALUE_LIST)
        return accumulate(option, text, place, error);
    if (option->argument && json_object_get(place, option->key))
        return pmc_fail(error, PMC_INVALID, "give it once", "is given twice");
    if (option->value == PMC_VALUE_COUNT)
        value = json_integer(json_integer_value(json_object_get(place, option->key)) + 1);
    else if (!convert(option->value, text, &value, error))
        return false;
    if (option->most &&
        (json_integer_value(value) < 1 || json_integer_value(value) > option->most)) {
        json_decref(value);
        return pmc_fail(error, PMC_INVALID, "choose a number in that range", "must be from 1 to %d",
                        option->most);
    }
    return !json_object_set_new(place, option->key, value) || pmc_fail_memory(error);
}

int64_t pmc_setting_duration(const struct pmc_invocation *invocation, const char *key,
                             int64_t fallback)
{
    const char *text = pmc_setting_text(invocation, key);
    struct pmc_error ignored;
    int64_t duration;

    return text && pmc_duration_parse(text, &duration, &ignored) ? duration : fallback;
}
