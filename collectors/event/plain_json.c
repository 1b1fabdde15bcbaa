#include "plain_json.h"

#include <string.h>

bool pmc_json_take(const char **at, char character)
{
    *at += strspn(*at, " \t\r\n");
    return **at == character && ++*at;
}

/* What stands between the quotes, or NULL. */
static const char *take_text(const char **at, size_t *length)
{
    if (!pmc_json_take(at, '"'))
        return NULL;

    const char *start = *at, *end = start;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    *length = end - start;
    *at = end + (*end == '"');
    return *end == '"' ? start : NULL;
}

static bool take_member(const char **at, json_t *object)
{
    size_t key_length, length;
    const char *key = take_text(at, &key_length);
    const char *value = key && pmc_json_take(at, ':') ? take_text(at, &length) : NULL;

    return value && json_object_setn_new_nocheck(object, key, key_length,
                                                 json_stringn_nocheck(value, length)) == 0;
}

json_t *pmc_json_take_plain_object(const char **at)
{
    const char *next = *at;
    json_t *object = pmc_json_take(&next, '{') ? json_object() : NULL;

    while (object && take_member(&next, object)) {
        if (pmc_json_take(&next, '}')) {
            *at = next;
            return object;
        }
        if (!pmc_json_take(&next, ','))
            break;
    }
    json_decref(object);
    return NULL;
}
