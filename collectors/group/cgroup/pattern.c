#include "pattern.h"

#include <stdlib.h>
#include <string.h>

#include "pmc/cgroup.h"
#include "pmc/spec.h"
#include "pmc/suggest.h"

static int role_of(const char *word)
{
    for (int role = 0; pmc_cgroup_words[role]; role++)
        if (strcasecmp(word, pmc_cgroup_words[role]) == 0)
            return role;
    return -1;
}

bool pmc_patterns_complete(json_t *patterns, struct pmc_error *error)
{
    json_t *item;
    size_t i;

    json_array_foreach(patterns, i, item) {
        const char *text = json_string_value(item);
        int role = role_of(text);
        char *path = role < 0 ? pmc_cgroup_canonical(text, error) : NULL;

        if (role < 0 && !path)
            return pmc_fail_within(error, "[%zu]", i);
        int failed =
            json_array_set_new(patterns, i, json_string(path ? path : pmc_cgroup_words[role]));
        free(path);
        if (failed)
            return pmc_fail_memory(error);
    }
    return true;
}

/* Adds the places that can be reached from those in `at` without taking a character. */
static void skip_stars(const char *pattern, size_t length, bool *at)
{
    for (size_t i = 0; i < length; i++) {
        if (at[i] && pattern[i] == '*')
            at[i + 1] = true;
        else if (at[i] && strncmp(pattern + i, "/**/", 4) == 0)
            at[i + 3] = true; /* no level at all */
    }
}

/* Follows every place in the pattern at once, so that no pattern takes more than quadratic time. */
static bool matches(const char *pattern, const char *path)
{
    size_t length = strlen(pattern);
    bool at[PMC_TEXT_LIMIT + 2] = {true};

    /* The root has no name for a star to match. */
    if (length > PMC_TEXT_LIMIT + 1 || !path[1])
        return strcmp(pattern, path) == 0;
    for (skip_stars(pattern, length, at); *path; path++) {
        at[length] = false;
        for (size_t i = length; i-- > 0;) {
            bool star = pattern[i] == '*';

            at[i + 1] |= at[i] && !star && pattern[i] == *path;
            at[i] &= star && (*path != '/' || pattern[i + 1] == '*');
        }
        skip_stars(pattern, length, at);
    }
    return at[length];
}

uint64_t pmc_patterns_match(json_t *patterns, const char *path,
                            const struct pmc_cgroup_layout *layout)
{
    uint64_t found = 0;
    json_t *item;
    size_t i;

    json_array_foreach(patterns, i, item) {
        const char *pattern = json_string_value(item);

        if (pattern[0] == '/' ? matches(pattern, path) : layout->roles >> role_of(pattern) & 1)
            found |= UINT64_C(1) << i;
    }
    return found;
}

void pmc_pattern_unmatched(const char *pattern, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = pattern + 1};

    pmc_error_set(error, PMC_OFFLINE,
                  "any that is made is counted; systemd-cgls shows those that exist",
                  "no cgroup matches %s", pattern);
    for (const char *const *word = pmc_cgroup_words; *word && pattern[0] == '/'; word++)
        pmc_suggestions_offer(&suggestions, *word);
    pmc_suggestions_hint(&suggestions, error);
}
