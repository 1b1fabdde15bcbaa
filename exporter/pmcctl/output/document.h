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
