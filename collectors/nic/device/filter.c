#include "filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/log.h"
#include "pmc/spec.h"

enum { PATTERN_LIMIT = 256 };

struct pmc_nic_filter {
    atomic_uint references;
    json_t *parts; /* in one spelling, so that equal ones compare equal */
};

struct filter_parts {
    json_t *devices, *drivers, *stats;
};

struct filter_globs {
    json_t *include, *exclude;
};

static const struct pmc_field part_fields[] = {
    {PMC_FIELD(struct filter_parts, devices, OBJECT), .fallback = "{}",
     .help = "Globs over devices."},
    {PMC_FIELD(struct filter_parts, drivers, OBJECT), .fallback = "{}",
     .help = "Globs over the drivers of devices."},
    {PMC_FIELD(struct filter_parts, stats, OBJECT), .fallback = "{}",
     .help = "Globs over statistics."},
    {0},
};

static const struct pmc_field pattern_fields[] = {
    {PMC_FIELD(struct filter_globs, include, TEXTS), .min = 1, .max = PATTERN_LIMIT,
     .fallback = "[\"*\"]", .help = "What to take."},
    {PMC_FIELD(struct filter_globs, exclude, TEXTS), .max = PATTERN_LIMIT, .fallback = "[]",
     .help = "What to leave, of that."},
    {0},
};

static json_t *parse(json_t *section, struct pmc_error *error)
{
    json_t *filter = pmc_spec_parse(part_fields, section, &(struct filter_parts){0}, error);
    for (const struct pmc_field *part = part_fields; filter && part->name; part++) {
        json_t *given = json_object_get(filter, part->name);
        json_t *patterns = pmc_spec_parse(pattern_fields, given, &(struct filter_globs){0}, error);
        if (json_object_set_new(filter, part->name, patterns) != 0) {
            pmc_error_within(error, "%s", part->name);
            json_decref(filter);
            return NULL;
        }
    }
    return filter;
}

struct pmc_nic_filter *pmc_nic_filter_new(json_t *section, struct pmc_error *error)
{
    json_t *parts = parse(section, error);
    if (!parts)
        return NULL;
    struct pmc_nic_filter *filter = malloc(sizeof *filter);
    if (!filter) {
        json_decref(parts);
        pmc_fail_memory(error);
        return NULL;
    }
    *filter = (struct pmc_nic_filter){.references = 1, .parts = parts};
    return filter;
}

void pmc_nic_filter_assign(struct pmc_nic_filter **place, struct pmc_nic_filter *filter)
{
    struct pmc_nic_filter *old = *place;
    if (filter)
        filter->references++;
    *place = filter;
    if (old && --old->references == 0) {
        json_decref(old->parts);
        free(old);
    }
}

bool pmc_nic_filter_equals(const struct pmc_nic_filter *a, const struct pmc_nic_filter *b)
{
    return a && b && json_equal(a->parts, b->parts);
}

/* A dot after a number is left alone, as in the VLANs of "eth0.*" or the counters of "port1.*". */
static bool is_like_a_regex(const char *glob)
{
    for (const char *dot = strchr(glob, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (dot[1] != '*' && dot[1] != '+')
            continue;
        if (dot == glob || isalpha((unsigned char)dot[-1]) || dot[-1] == '_' || dot[-1] == '-')
            return true;
    }
    return glob[0] == '^' || strpbrk(glob, "$|({+") || strstr(glob, "\\d");
}

static void warn_of_list(const char *part, const char *list, const json_t *globs)
{
    for (size_t i = 0; i < json_array_size(globs); i++) {
        const char *glob = json_string_value(json_array_get(globs, i));
        if (!is_like_a_regex(glob))
            continue;
        struct pmc_error doubt;
        pmc_error_set(&doubt, PMC_INVALID, "write a list of globs, such as [\"veth*\", \"tap*\"]",
                      "%.200s looks like a regular expression, but this field takes globs", glob);
        pmc_error_within(&doubt, "nics.%s.%s[%zu]", part, list, i);
        pmc_log_error(PMC_WARN, &doubt, "valid, but perhaps a mistake");
    }
}

void pmc_nic_filter_warn(const struct pmc_nic_filter *filter)
{
    for (const struct pmc_field *part = part_fields; part->name; part++)
        for (const struct pmc_field *list = pattern_fields; list->name; list++)
            warn_of_list(part->name, list->name,
                         json_object_get(json_object_get(filter->parts, part->name), list->name));
}

static bool matches(const json_t *globs, const char *name, const char *alias)
{
    for (size_t i = 0; i < json_array_size(globs); i++) {
        const char *glob = json_string_value(json_array_get(globs, i));
        if (fnmatch(glob, name, 0) == 0 || fnmatch(glob, alias, 0) == 0)
            return true;
    }
    return false;
}

bool pmc_nic_filter_admits(const struct pmc_nic_filter *filter, const char *part, const char *name,
                           const char *alias)
{
    if (!filter)
        return true;
    const json_t *patterns = json_object_get(filter->parts, part);
    return matches(json_object_get(patterns, "include"), name, alias) &&
           !matches(json_object_get(patterns, "exclude"), name, alias);
}

bool pmc_nic_filter_narrows(const struct pmc_nic_filter *filter, const char *part)
{
    if (!filter)
        return false;
    const json_t *patterns = json_object_get(filter->parts, part);
    const char *first = json_string_value(json_array_get(json_object_get(patterns, "include"), 0));
    return strcmp(first, "*") != 0 || json_array_size(json_object_get(patterns, "exclude")) > 0;
}
