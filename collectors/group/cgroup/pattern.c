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

bool pmc_patterns_complete(json_t *texts, struct pmc_error *error)
{
    json_t *item;
    size_t i;

    json_array_foreach(texts, i, item) {
        const char *text = json_string_value(item);
        int role = role_of(text);
        char *path = role < 0 ? pmc_cgroup_canonical(text, error) : NULL;

        if (role < 0 && !path)
            return pmc_fail_within(error, "[%zu]", i);
        int failed =
            json_array_set_new(texts, i, json_string(path ? path : pmc_cgroup_words[role]));
        free(path);
        if (failed)
            return pmc_fail_memory(error);
    }
    return true;
}

static void compile(struct pmc_pattern_item *item, const char *text)
{
    const char *first_star = strchrnul(text, '*'), *last_star = strrchr(text, '*');
    int role = role_of(text);

    *item = (struct pmc_pattern_item){text, strlen(text), .head = first_star - text, .piece = ""};
    if (role >= 0)
        item->role = 1U << role;
    if (last_star)
        item->tail = strlen(last_star + 1);

    for (const char *piece = text; *piece; piece += strspn(piece, "*")) {
        size_t length = strcspn(piece, "*");
        bool is_inner = piece > first_star && piece < last_star;

        /* Two stars between slashes can stand for no level, and then one slash is enough. */
        item->shortest += piece > text && piece[0] == '/' ? length - 1 : length;
        if (is_inner && length > item->piece_length) {
            item->piece = piece;
            item->piece_length = length;
        }
        piece += length;
    }
}

static bool can_match_length(const struct pmc_pattern_item *item, size_t length)
{
    bool has_star = item->head < item->length;

    if (item->role || length == PMC_PATTERN_LENGTHS - 1)
        return true;
    return has_star ? length >= item->shortest : length == item->length;
}

void pmc_patterns_compile(struct pmc_patterns *patterns, json_t *texts)
{
    *patterns = (struct pmc_patterns){.count = json_array_size(texts)};
    for (size_t i = 0; i < patterns->count; i++) {
        compile(&patterns->items[i], json_string_value(json_array_get(texts, i)));
        for (size_t length = 0; length < PMC_PATTERN_LENGTHS; length++)
            if (can_match_length(&patterns->items[i], length))
                patterns->by_length[length] |= UINT64_C(1) << i;
    }
}

/* The places in a pattern that the path so far can have led to. None lies outside the range. */
struct places {
    bool at[PMC_TEXT_LIMIT + 2];
    size_t first, last;
};

static void add_place(struct places *places, size_t place)
{
    places->at[place] = true;
    places->last = PMC_MAX(places->last, place);
}

/* Adds the places that can be reached without taking a character. */
static void skip_stars(const char *pattern, struct places *places)
{
    for (size_t i = places->first; i <= places->last; i++) {
        if (places->at[i] && pattern[i] == '*')
            add_place(places, i + 1);
        else if (places->at[i] && strncmp(pattern + i, "/**/", 4) == 0)
            add_place(places, i + 3); /* no level at all */
        /* Two stars take anything, so the places before them can lead nowhere that they do not. */
        if (places->at[i] && pattern[i] == '*' && pattern[i + 1] == '*')
            places->first = i;
    }
}

/* False if no place is left. */
static bool take_character(const char *pattern, struct places *places, char character)
{
    for (size_t i = places->last + 1; i-- > places->first;) {
        if (!places->at[i])
            continue;
        if (pattern[i] == '*') {
            places->at[i] = character != '/' || pattern[i + 1] == '*';
            continue;
        }
        places->at[i] = false;
        if (pattern[i] == character)
            add_place(places, i + 1);
    }
    while (places->first <= places->last && !places->at[places->first])
        places->first++;
    return places->first <= places->last;
}

/* Follows every place in the pattern at once, so that no pattern takes more than quadratic time. */
static bool follow(const struct pmc_pattern_item *item, const char *path)
{
    size_t start = item->head - 1; /* the last byte of the head may be the slash before two stars */
    struct places places;

    memset(places.at, 0, item->length + 1);
    places.first = places.last = start;
    places.at[start] = true;
    for (path += start; *path; path++) {
        skip_stars(item->text, &places);
        if (!take_character(item->text, &places, *path))
            return false;
    }
    skip_stars(item->text, &places);
    return places.at[item->length];
}

static bool matches(const struct pmc_pattern_item *item, const char *path, size_t length)
{
    bool has_star = item->head < item->length;

    /* The root has no name for a star to match. */
    if (!has_star || length == 1 || item->length > PMC_TEXT_LIMIT + 1)
        return length == item->length && memcmp(item->text, path, length) == 0;
    return length >= PMC_MAX(item->shortest, item->tail) &&
           memcmp(path, item->text, item->head) == 0 &&
           memcmp(path + length - item->tail, item->text + item->length - item->tail, item->tail) ==
               0 &&
           memmem(path, length, item->piece, item->piece_length) && follow(item, path);
}

uint64_t pmc_patterns_match(const struct pmc_patterns *patterns, const char *path, unsigned roles)
{
    size_t length = strlen(path);
    uint64_t found = 0, rest = patterns->by_length[PMC_MIN(length, PMC_PATTERN_LENGTHS - 1)];

    for (; rest; rest &= rest - 1) {
        int i = __builtin_ctzll(rest);
        const struct pmc_pattern_item *item = &patterns->items[i];

        if (item->role ? roles & item->role : matches(item, path, length))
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
    if (strpbrk(pattern, "[]?{}()|^$+") || strstr(pattern, ".*")) {
        pmc_error_hint(error, "only * and ** are special; any other character, such as [, ? or a "
                              "dot, stands for itself");
        return;
    }
    /* A word that is misspelt has become a path of one level. */
    if (strrchr(pattern, '/') != pattern)
        return;
    for (const char *const *word = pmc_cgroup_words; *word; word++)
        pmc_suggestions_offer(&suggestions, *word);
    pmc_suggestions_hint(&suggestions, error);
}
