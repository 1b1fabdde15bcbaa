/* Reading the members of the daemon's JSON documents. Any argument may be absent. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static inline const char *pmc_member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline bool pmc_member_is(const json_t *object, const char *key, const char *text)
{
    const char *member = pmc_member_text(object, key);

    return member && text && !strcmp(member, text);
}

/* 0 if there is none. */
static inline double pmc_member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool pmc_member_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* The object under `key`, which is made if need be. */
static inline json_t *pmc_member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* The same for a list. */
static inline json_t *pmc_member_list(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* The first object in a list whose member is that text, or NULL. */
static inline json_t *pmc_list_find(const json_t *list, const char *key, const char *text)
{
    json_t *item;
    size_t index;

    json_array_foreach(list, index, item)
        if (pmc_member_is(item, key, text))
            return item;
    return NULL;
}
