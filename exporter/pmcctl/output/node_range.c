#include "node_range.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "exporter/pmcctl/reading/document.h"

/* The number that varies is looked for among a name's last few: rack2n07:10762 has three. */
enum { PLACES = 5, MAX_DIGITS = 18 };

/* Finds the number that has `place` others after it. */
static bool find_number(const char *name, int place, size_t *start, size_t *end)
{
    *start = strlen(name);
    for (int i = 0; i <= place; i++) {
        for (*end = *start; *end && !isdigit((unsigned char)name[*end - 1]);)
            --*end;
        for (*start = *end; *start && isdigit((unsigned char)name[*start - 1]);)
            --*start;
    }
    /* Brackets do not nest, and an IPv6 address has a pair already. */
    return *start < *end && *end - *start <= MAX_DIGITS && !strchr(name + *end, ']');
}

/* Files a name under what stands around its number: {"before", "after", "numbers"}. */
static void file_name(json_t *families, const char *name, int place)
{
    size_t start, end;
    json_t *key, *family;

    if (!find_number(name, place, &start, &end))
        start = end = strlen(name);
    key = json_sprintf("%.*s%s%s", (int)start, name, start < end ? "\n" : "", name + end);
    family = pmc_member_object(families, json_string_value(key));
    json_object_set_new(family, "before", json_stringn(name, start));
    json_object_set_new(family, "after", json_string(name + end));
    json_array_append_new(pmc_member_list(family, "numbers"),
                          json_stringn(name + start, end - start));
    json_decref(key);
}

static const char *number_at(const json_t *numbers, size_t index)
{
    return json_string_value(json_array_get(numbers, index)) ?: "";
}

/* The index of the last number of the range that starts at `first`, whose width pads them all. */
static size_t end_of_range(const json_t *numbers, size_t first)
{
    const char *start = number_at(numbers, first);
    unsigned long long value = strtoull(start, NULL, 10);
    char next[MAX_DIGITS + 3];
    size_t last = first;

    for (;; last++) {
        snprintf(next, sizeof next, "%0*llu", (int)strlen(start), ++value);
        if (strcmp(number_at(numbers, last + 1), next) != 0)
            return last;
    }
}

static void put_family(FILE *out, const json_t *family)
{
    const json_t *numbers = json_object_get(family, "numbers");
    size_t count = json_array_size(numbers);

    fprintf(out, "%s%s", pmc_member_text(family, "before") ?: "", count > 1 ? "[" : "");
    for (size_t first = 0; first < count;) {
        size_t last = end_of_range(numbers, first);

        fprintf(out, "%s%s", first ? "," : "", number_at(numbers, first));
        if (last > first)
            fprintf(out, "-%s", number_at(numbers, last));
        first = last + 1;
    }
    fprintf(out, "%s%s", count > 1 ? "]" : "", pmc_member_text(family, "after") ?: "");
}

static json_t *range_at(const json_t *names, int place)
{
    json_t *families = json_object(), *range = NULL, *item;
    const char *key, *separator = "";
    size_t index, length;
    char *text = NULL;
    FILE *out = open_memstream(&text, &length);

    json_array_foreach(names, index, item)
        file_name(families, json_string_value(item) ?: "", place);
    if (out) {
        json_object_foreach(families, key, item) {
            fputs(separator, out);
            put_family(out, item);
            separator = ",";
        }
        if (fclose(out) == 0)
            range = json_string(text);
    }
    free(text);
    json_decref(families);
    return range;
}

json_t *pmc_node_range(const json_t *names)
{
    json_t *shortest;

    if (json_array_size(names) == 1)
        return json_incref(json_array_get(names, 0));
    shortest = range_at(names, 0);
    for (int place = 1; place < PLACES; place++) {
        json_t *range = range_at(names, place);

        if (range && json_string_length(range) < json_string_length(shortest)) {
            json_decref(shortest);
            shortest = range;
        } else {
            json_decref(range);
        }
    }
    return shortest;
}
