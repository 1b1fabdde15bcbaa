/*
 * Terms to configs, by a PMU's format/ and events/ folders. Drivers differ from host to host, so
 * what a PMU lacks is the host's error. A user's word reaches a path only as a folder's entry.
 */
#include "sysfs_pmu.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "generic.h"
#include "pmc/file.h"
#include "pmc/text.h"
#include "vendor_tables.h"

#define HINT_DRIVER "give the whole encoding instead, as in PMU/config=0x1c0/"

/* One PMU's share of the event. */
struct pmu_encoder {
    struct pmc_builder *builder;
    const char *sysfs;
    const struct pmc_pmu *pmu;
    struct perf_event_attr attr;
    char alias[NAME_MAX + 1];              /* as sysfs spells it; empty if there is none */
    const struct pmc_vendor_entry *vendor; /* in place of an alias; or NULL */
    bool lacks_term;
};

bool pmc_terms_split(const char *text, struct pmc_terms *terms)
{
    char *rest = terms->text;

    terms->count = 0;
    snprintf(terms->text, sizeof terms->text, "%s", text);
    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");

        if (terms->count == PMC_MOST_TERMS || !*name || (value && !*value))
            return false;
        terms->list[terms->count++] = (struct pmc_term){name, value};
    }
    return true;
}

static const struct pmc_term *find_term(const struct pmc_terms *terms, const char *name)
{
    for (size_t i = 0; i < terms->count; i++)
        if (strcasecmp(terms->list[i].name, name) == 0)
            return &terms->list[i];
    return NULL;
}

/* These name the event, or set its sampling or its display, and leave the count alone. */
static bool is_ignored(const struct pmc_term *term)
{
    static const char *const names[] = {"name",       "metric-id",  "period",   "freq",
                                        "call-graph", "stack-size", "max-stack"};

    for (size_t i = 0; term->value && i < PMC_COUNT(names); i++)
        if (strcmp(term->name, names[i]) == 0)
            return true;
    return strcmp(term->name, "percore") == 0;
}

const struct pmc_term *pmc_terms_first_effective(const struct pmc_terms *terms)
{
    for (size_t i = 0; i < terms->count; i++)
        if (!is_ignored(&terms->list[i]))
            return &terms->list[i];
    return NULL;
}

bool pmc_terms_check(const struct pmc_builder *builder, const struct pmc_terms *terms,
                     struct pmc_error *error)
{
    uint64_t number;

    for (const struct pmc_term *term = terms->list; term < terms->list + terms->count; term++) {
        if (find_term(terms, term->name) != term)
            return pmc_fail(error, PMC_INVALID, "keep one of them", "%s gives %s twice",
                            builder->name, term->name);
        if (term->value && !is_ignored(term) && !pmc_parse_u64(term->value, &number))
            return pmc_fail(
                error, PMC_INVALID, "write a decimal number, or a hexadecimal one after 0x",
                "%s: the value of %s is not a 64-bit number", builder->name, term->name);
    }
    return true;
}

static DIR *open_folder(const char *sysfs, const struct pmc_pmu *pmu, const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, PMC_PMU_PATH "/%s", sysfs, pmu->name, folder);
    return opendir(path);
}

/* Names with a dot are "..", or notes on an event such as its ".scale". */
static int is_word(const struct dirent *entry)
{
    return !strchr(entry->d_name, '.');
}

/* Finds a word in a folder, in any letter case. If it is merely absent, errno is ENOENT. */
static bool look_up(const struct pmu_encoder *encoder, const char *folder, const char *word,
                    char found[NAME_MAX + 1])
{
    const struct dirent *entry;

    errno = ENOENT;

    DIR *listing = strpbrk(word, ".:") ? NULL : open_folder(encoder->sysfs, encoder->pmu, folder);
    if (!listing)
        return false;
    while ((entry = readdir(listing)) && (!is_word(entry) || strcasecmp(entry->d_name, word) != 0))
        continue;
    if (entry)
        snprintf(found, NAME_MAX + 1, "%s", entry->d_name);
    closedir(listing);
    errno = ENOENT;
    return entry != NULL;
}

static bool cannot_read(const struct pmu_encoder *encoder, struct pmc_error *error)
{
    return pmc_fail(
        error, pmc_errno_kind(errno), "check --path.sysfs, and the limit on open files (ulimit -n)",
        "cannot read the %s PMU's files for %s: %m", encoder->pmu->name, encoder->builder->name);
}

static bool lack(struct pmu_encoder *encoder, const struct pmc_term *term, struct pmc_error *error)
{
    DIR *listing = open_folder(encoder->sysfs, encoder->pmu, term->value ? "format" : "events");
    struct pmc_suggestions suggestions = {.wanted = term->name};
    struct pmc_error tables;

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_word(entry))
            pmc_suggestions_offer(&suggestions, entry->d_name);
    if (listing)
        closedir(listing);
    encoder->lacks_term = true;
    pmc_error_set(error, PMC_UNSUPPORTED, "", "%s: this host's %s PMU has no %s called %s",
                  encoder->builder->name, encoder->pmu->name, term->value ? "term" : "event",
                  term->name);
    pmc_error_hint(error, "see what it has in " PMC_PMU_PATH "/%s", "/sys", encoder->pmu->name,
                   term->value ? "format" : "events");
    if (!term->value && strpbrk(term->name, "._") &&
        !pmc_vendor_tables(encoder->builder->catalogue, &tables))
        pmc_error_hint(error, "%s", tables.hint);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

static __u64 *config_called(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static bool deposit(struct pmu_encoder *encoder, const char *term, char *format, uint64_t value,
                    struct pmc_error *error)
{
    __u64 *config = config_called(&encoder->attr, strsep(&format, ":"));
    struct pmc_cpus bits;

    if (!config || !format || !pmc_cpus_parse(format, &bits, error) ||
        pmc_cpus_next(&bits, 64) >= 0)
        return pmc_fail(error, PMC_UNSUPPORTED, HINT_DRIVER,
                        "%s: the format of %s is not bits of config, config1 or config2",
                        encoder->builder->name, term);
    pmc_cpus_foreach(bit, &bits) {
        *config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (value != 0)
        return pmc_fail(error, PMC_UNSUPPORTED, "look the value up in this CPU's manual",
                        "%s: the value of %s does not fit its %zu bits on this host's %s PMU",
                        encoder->builder->name, term, pmc_cpus_count(&bits), encoder->pmu->name);
    return true;
}

static bool apply_term(struct pmu_encoder *encoder, const struct pmc_term *term,
                       struct pmc_error *error)
{
    __u64 *config = config_called(&encoder->attr, term->name);
    char file[NAME_MAX + 1], format[128];
    uint64_t value = 1;

    if (is_ignored(term))
        return true;
    if (term->value && !pmc_parse_u64(term->value, &value))
        return pmc_fail(error, PMC_UNSUPPORTED, HINT_DRIVER, "%s: %s=%s is not a number",
                        encoder->builder->name, term->name, term->value);
    if (config) {
        *config = value;
        return true;
    }
    if (!look_up(encoder, "format", term->name, file))
        return errno == ENOENT ? lack(encoder, term, error) : cannot_read(encoder, error);
    if (!pmc_read_text(format, sizeof format, PMC_PMU_PATH "/format/%s", encoder->sysfs,
                       encoder->pmu->name, file))
        return cannot_read(encoder, error);
    return deposit(encoder, term->name, format, value, error);
}

/* An event is a list of terms too. Where it says "core=?", the user must give the value. */
static bool apply_event(struct pmu_encoder *encoder, const char *text,
                        const struct pmc_terms *given, struct pmc_error *error)
{
    struct pmc_terms terms;

    if (strlen(text) >= sizeof terms.text - 1 || !pmc_terms_split(text, &terms))
        return pmc_fail(error, PMC_UNSUPPORTED, HINT_DRIVER,
                        "%s is defined as \"%.64s\", which is not a list of terms",
                        encoder->builder->name, text);
    for (const struct pmc_term *term = terms.list; term < terms.list + terms.count; term++) {
        bool open = term->value && strcmp(term->value, "?") == 0;

        if (open && !find_term(given, term->name))
            return pmc_fail(error, PMC_UNSUPPORTED,
                            "add the term after the event: PMU/EVENT,TERM=1/",
                            "%s needs a value for %s", encoder->builder->name, term->name);
        if (!open && !apply_term(encoder, term, error))
            return false;
    }
    return true;
}

/* A generic or raw name between the slashes, as in cpu_atom/cycles/ or cpu/r00c0/. */
static bool find_generic(struct pmu_encoder *encoder, const char *word)
{
    struct perf_event_attr attr;

    if (!pmc_generic_find(word, &attr))
        return false;

    enum pmc_pmu_class class = attr.type == PERF_TYPE_SOFTWARE ? PMC_PMU_SOFTWARE : PMC_PMU_CORE;
    if (attr.type != PERF_TYPE_RAW && class != encoder->pmu->class)
        return false;
    encoder->attr = attr;
    return true;
}

/* Applies a word if it names an event, in sysfs, generically or in the vendor's tables. */
static bool apply_word(struct pmu_encoder *encoder, const char *word, const struct pmc_terms *given,
                       bool *is_event, struct pmc_error *error)
{
    /* The aliases of these two generic events would escape pmc_generic_aim's correction. */
    bool stalls = strncasecmp(word, "stalled-cycles-", strlen("stalled-cycles-")) == 0;
    char text[PMC_EVENT_NAME_SIZE];

    *is_event = true;
    if (!stalls && look_up(encoder, "events", word, encoder->alias)) {
        if (!pmc_read_text(text, sizeof text, PMC_PMU_PATH "/events/%s", encoder->sysfs,
                           encoder->pmu->name, encoder->alias))
            return cannot_read(encoder, error);
        return apply_event(encoder, text, given, error);
    }
    if (!stalls && errno != ENOENT)
        return cannot_read(encoder, error);
    if (find_generic(encoder, word))
        return pmc_generic_aim(encoder->builder, encoder->pmu, &encoder->attr, error);
    if (!look_up(encoder, "format", word, text))
        encoder->vendor = pmc_vendor_event(encoder->builder->catalogue, encoder->pmu, word);
    *is_event = encoder->vendor;
    return !encoder->vendor || apply_event(encoder, encoder->vendor->definition, given, error);
}

/* The one word that names an event goes first, so that the other terms can amend it. */
static bool encode(struct pmu_encoder *encoder, const struct pmc_terms *terms,
                   struct pmc_error *error)
{
    const struct pmc_term *end = terms->list + terms->count, *event = NULL;
    bool is_event = false;

    for (const struct pmc_term *term = terms->list; term < end && !event; term++) {
        if (!term->value && !is_ignored(term) &&
            !apply_word(encoder, term->name, terms, &is_event, error))
            return false;
        event = is_event ? term : NULL;
    }
    for (const struct pmc_term *term = terms->list; term < end; term++)
        if (term != event && !apply_term(encoder, term, error))
            return false;
    return true;
}

static bool read_note(const struct pmu_encoder *encoder, const char *note, char *out, size_t size)
{
    return !encoder->alias[0] ||
           pmc_read_text(out, size, PMC_PMU_PATH "/events/%s.%s", encoder->sysfs,
                         encoder->pmu->name, encoder->alias, note) ||
           errno == ENOENT;
}

static bool add_scaled(struct pmu_encoder *encoder, struct pmc_error *error)
{
    struct pmc_builder *builder = encoder->builder;
    char number[64] = "", unit[sizeof builder->event->unit] = "", snapshot[8] = "";
    char *end = number;

    if (!read_note(encoder, "scale", number, sizeof number) ||
        !read_note(encoder, "unit", unit, sizeof unit) ||
        !read_note(encoder, "snapshot", snapshot, sizeof snapshot))
        return cannot_read(encoder, error);

    double scale = number[0] ? strtod(number, &end) : 1;
    if (encoder->vendor && *encoder->vendor->scale_unit) {
        scale = strtod(encoder->vendor->scale_unit, &end);
        snprintf(unit, sizeof unit, "%s", end);
        end = strchr(end, '\0');
    }
    if (*end || !isfinite(scale) || scale <= 0)
        return pmc_fail(error, PMC_UNSUPPORTED, HINT_DRIVER,
                        "the scale of %s is not a positive number", builder->name);
    if (builder->event &&
        (builder->event->scale != scale || strcmp(builder->event->unit, unit) != 0 ||
         builder->event->encodings[0].pmu->class != encoder->pmu->class))
        return pmc_fail(error, PMC_UNSUPPORTED, "name each PMU in an event of its own",
                        "%s covers %s and %s, whose counts do not add up", builder->name,
                        builder->event->encodings[0].pmu->name, encoder->pmu->name);
    if (!pmc_builder_add(builder, encoder->pmu, &encoder->attr, error))
        return false;
    builder->event->scale = scale;
    builder->event->snapshot = snapshot[0] && snapshot[0] != '0';
    memcpy(builder->event->unit, unit, sizeof unit);
    return true;
}

bool pmc_sysfs_pmu_add(struct pmc_builder *builder, const struct pmc_pmu *pmu,
                       const struct pmc_terms *terms, struct pmc_error *error)
{
    struct pmu_encoder encoder = {builder, builder->catalogue->host->sysfs, pmu,
                                  .attr.type = pmu->type};

    if (!encode(&encoder, terms, error))
        return encoder.lacks_term;
    return add_scaled(&encoder, error);
}

bool pmc_sysfs_pmu_has_event(struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                             const char *name)
{
    struct pmu_encoder encoder = {.sysfs = catalogue->host->sysfs, .pmu = pmu};

    return look_up(&encoder, "events", name, encoder.alias) ||
           pmc_vendor_event(catalogue, pmu, name);
}

void pmc_aliases_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                      struct pmc_walk *walk)
{
    char path[PATH_MAX], name[2 * NAME_MAX + 3];
    struct dirent **entries = NULL;

    snprintf(path, sizeof path, PMC_PMU_PATH "/events", catalogue->host->sysfs, pmu->name);
    int count = scandir(path, &entries, is_word, versionsort);
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s/%s/", pmu->name, entries[i]->d_name);
        walk->visit(walk,
                    &(struct pmc_event_entry){name, pmu->name, "Named by the kernel driver", NULL});
        free(entries[i]);
    }
    free(entries);
}
