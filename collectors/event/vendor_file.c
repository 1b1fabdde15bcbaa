#include "vendor_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"
#include "pmc/text.h"

enum { LONGEST_NAME = 160, TERMS_SIZE = 256 };

/* The fields that become terms, unless they are 0. */
static const struct {
    const char *key, *term;
} term_fields[] = {
    {"UMask", "umask"},
    {"CounterMask", "cmask"},
    {"EdgeDetect", "edge"},
    {"Invert", "inv"},
    {"AnyThread", "any"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"NodeType", "type"},
    {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
};

/* The tables number Intel's fixed counters; the kernel wants the codes of their events. */
static const char *const fixed_events[][2] = {
    {"inst_retired.any", "event=0xc0"},
    {"inst_retired.any_p", "event=0xc0"},
    {"cpu_clk_unhalted.thread", "event=0x3c"},
    {"cpu_clk_unhalted.core", "event=0x3c"},
    {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
    {"cpu_clk_unhalted.ref", "event=0,umask=3"},
};

/* Any other unit is its PMU's name, but for letter case and "uncore_". */
static const char *const unit_pmus[][2] = {
    {"CBO", "cbox"},   {"SBO", "sbox"},     {"QPI LL", "qpi"},   {"UPI LL", "upi"},
    {"iMPH-U", "arb"}, {"L3PMC", "amd_l3"}, {"DFPMC", "amd_df"}, {"UMCPMC", "amd_umc"},
};

static const char *translate(const char *const (*rows)[2], size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(rows[i][0], word) == 0)
            return rows[i][1];
    return NULL;
}

static const char *text_of(json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && *text ? text : fallback;
}

/* Of a list such as "0xB7, 0xBB", the first. An absent field is 0. */
static bool number_of(json_t *object, const char *key, uint64_t *number, struct pmc_error *error)
{
    json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    char first[32] = "";

    *number = 0;
    if (text)
        memcpy(first, text, PMC_MIN(strcspn(text, ", "), sizeof first - 1));
    return !value || pmc_parse_u64(first, number) ||
           pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES,
                    "an entry's %s is not a number in quotes", key);
}

static void add_term(char terms[TERMS_SIZE], const char *term, uint64_t value)
{
    size_t length = strlen(terms);

    snprintf(terms + length, TERMS_SIZE - length, "%s%s=%#" PRIx64, length ? "," : "", term, value);
}

/* Some events take a value in one more register, which the kernel knows by a term's name. */
static bool add_register(json_t *object, char terms[TERMS_SIZE], struct pmc_error *error)
{
    uint64_t index, value;

    if (!number_of(object, "MSRIndex", &index, error) ||
        !number_of(object, "MSRValue", &value, error))
        return false;

    if (index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3))
        add_term(terms, "offcore_rsp", value);
    else if (index == 0x3f6)
        add_term(terms, "ldlat", value);
    else if (index == 0x3f7)
        add_term(terms, "frontend", value);
    else if (index != 0)
        return pmc_fail(error, PMC_READ_ERROR, "upgrade pmc_exporter, or use older tables",
                        "an entry's MSRIndex %#" PRIx64 " is unknown", index);
    return true;
}

static bool write_terms(json_t *object, char terms[TERMS_SIZE], struct pmc_error *error)
{
    const char *key = "EventCode", *term = "event";
    const char *filter = text_of(object, "Filter", NULL);
    uint64_t code, extension, value;

    if (json_object_get(object, "ConfigCode")) {
        key = "ConfigCode";
        term = "config";
    } else if (json_object_get(object, "EventidCode")) {
        key = "EventidCode";
        term = "eventid";
    }
    if (!number_of(object, key, &code, error) || !number_of(object, "ExtSel", &extension, error))
        return false;
    add_term(terms, term, code | extension << 8);
    for (size_t i = 0; i < PMC_COUNT(term_fields); i++) {
        if (!number_of(object, term_fields[i].key, &value, error))
            return false;
        if (value)
            add_term(terms, term_fields[i].term, value);
    }
    if (filter)
        snprintf(strchr(terms, '\0'), TERMS_SIZE - strlen(terms), ",%s", filter);
    if (!add_register(object, terms, error))
        return false;
    if (strlen(terms) == TERMS_SIZE - 1)
        return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES, "an entry's terms are too long");
    return true;
}

/* "hisi_sccl,l3c" stands for PMUs such as hisi_sccl3_l3c7. */
static const char *pmu_of(const char *unit, char *out, size_t size)
{
    const char *comma = strchr(unit, ',');

    if (comma)
        snprintf(out, size, "%.*s*_%s*", (int)(comma - unit), unit, comma + 1);
    else
        snprintf(out, size, "%s", translate(unit_pmus, PMC_COUNT(unit_pmus), unit) ?: unit);
    for (char *at = out; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return out;
}

/* Copies the entry with its texts into one block. */
static bool append(struct pmc_vendor_list *list, const struct pmc_vendor_entry *entry,
                   struct pmc_error *error)
{
    struct pmc_vendor_entry fields = *entry, *copy;
    const char **texts[] = {&fields.name,   &fields.description, &fields.definition,
                            &fields.pmu,    &fields.compat,      &fields.scale_unit,
                            &fields.groups, &fields.threshold,   &fields.sample_with};
    size_t size = sizeof fields;

    if ((list->count & (list->count - 1)) == 0) { /* full at each power of two */
        void *grown = reallocarray(list->entries, 2 * list->count + 1, sizeof *list->entries);

        if (!grown)
            return pmc_fail_memory(error);
        list->entries = grown;
    }
    for (size_t i = 0; i < PMC_COUNT(texts); i++)
        size += strlen(*texts[i] ?: "") + 1;
    if (!(copy = malloc(size)))
        return pmc_fail_memory(error);

    char *end = copy->texts;
    for (size_t i = 0; i < PMC_COUNT(texts); i++) {
        const char *text = *texts[i] ?: "";

        *texts[i] = end;
        end = stpcpy(end, text) + 1;
    }
    memcpy(copy, &fields, offsetof(struct pmc_vendor_entry, texts));
    list->entries[list->count++] = copy;
    return true;
}

size_t pmc_vendor_find(const struct pmc_vendor_list *list, const char *name, size_t *first)
{
    size_t end = list->count;

    for (*first = 0; *first < end;) {
        size_t middle = (*first + end) / 2;

        if (strcasecmp(list->entries[middle]->name, name) < 0)
            *first = middle + 1;
        else
            end = middle;
    }
    while (end < list->count && strcasecmp(list->entries[end]->name, name) == 0)
        end++;
    return end - *first;
}

bool pmc_vendor_next_group(const char **rest, char name[PMC_GROUP_NAME_SIZE])
{
    *rest += strspn(*rest, "; ");

    size_t length = strcspn(*rest, ";");
    snprintf(name, PMC_GROUP_NAME_SIZE, "%.*s", (int)length, *rest);
    *rest += length;
    return length > 0;
}

/* Fills the entry from the architecture's own of that name, and says whether that is a metric. */
static bool inherit(const struct pmc_vendor_tables *standard, const char *name,
                    struct pmc_vendor_entry *entry, bool *is_metric, struct pmc_error *error)
{
    size_t at;

    if (standard && pmc_vendor_find(&standard->metrics, name, &at)) {
        *entry = *standard->metrics.entries[at];
        *is_metric = true;
    } else if (standard && pmc_vendor_find(&standard->events, name, &at)) {
        *entry = *standard->events.entries[at];
    } else {
        return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES,
                        "the architecture has no standard event called %.64s", name);
    }
    return true;
}

static bool is_name(const char *name)
{
    size_t length = 0;

    while (isprint((unsigned char)name[length]))
        length++;
    return !name[length] && length <= LONGEST_NAME;
}

static bool add_event(const struct pmc_vendor_reader *reader, json_t *object,
                      const struct pmc_vendor_entry *entry, struct pmc_error *error)
{
    struct pmc_vendor_entry event = *entry;
    char terms[TERMS_SIZE] = "";

    event.latency = json_number_value(json_object_get(object, "RetirementLatencyMean"));
    if (!event.definition && !write_terms(object, terms, error))
        return false;
    if (!event.definition)
        event.definition = translate(fixed_events, PMC_COUNT(fixed_events), entry->name) ?: terms;
    return append(&reader->into->events, &event, error);
}

/* The sentence "Sample with: A;B" of a description, which newer tables write as "A, B". */
static void read_sample_events(const char *description, char *events, size_t size)
{
    static const char opening[] = "Sample with:";
    const char *start = strstr(description, opening);

    snprintf(events, size, "%s", start ? start + strlen(opening) : "");
    for (char *at = events; *at; at++) {
        if (*at == '.' && (!at[1] || isspace((unsigned char)at[1]))) {
            *at = '\0';
            return;
        }
        if (*at == ',')
            *at = ';';
    }
}

static bool add_metric(const struct pmc_vendor_reader *reader, json_t *object,
                       const struct pmc_vendor_entry *entry, struct pmc_error *error)
{
    struct pmc_vendor_entry metric = *entry;
    char sample_with[512];

    read_sample_events(text_of(object, "PublicDescription", ""), sample_with, sizeof sample_with);
    metric.sample_with = sample_with;
    metric.threshold = text_of(object, "MetricThreshold", entry->threshold);
    metric.definition = text_of(object, "MetricExpr", entry->definition);
    metric.groups = text_of(object, "MetricGroup", entry->groups);
    /* The other constraints say that the watchdog or a sibling thread takes a counter. */
    metric.ungrouped = strcmp(text_of(object, "MetricConstraint", ""), "NO_GROUP_EVENTS") == 0;
    metric.per_core = strcmp(text_of(object, "AggregationMode", ""), "PerCore") == 0;
    if (!metric.definition)
        return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES, "a metric has no MetricExpr");
    return append(&reader->into->metrics, &metric, error);
}

/* An object is an event, a metric, both, or neither, as the numbers of counters are. */
static bool read_entry(const struct pmc_vendor_reader *reader, json_t *object,
                       struct pmc_error *error)
{
    const char *standard = text_of(object, "ArchStdEvent", NULL),
               *unit = text_of(object, "Unit", NULL);
    struct pmc_vendor_entry entry = {0};
    bool is_metric = false;
    char pmu[64];

    if (!json_is_object(object))
        return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES, "an entry is not an object");
    if (standard && !inherit(reader->standard, standard, &entry, &is_metric, error))
        return false;
    entry.description = text_of(object, "BriefDescription",
                                entry.description ?: text_of(object, "PublicDescription", NULL));
    entry.pmu = unit ? pmu_of(unit, pmu, sizeof pmu) : reader->core;
    entry.compat = text_of(object, "Compat", entry.compat);
    entry.scale_unit = text_of(object, "ScaleUnit", entry.scale_unit);

    const char *event = text_of(object, "EventName", is_metric ? NULL : entry.name);
    const char *metric = text_of(object, "MetricName", is_metric ? entry.name : NULL);
    if (!is_name(event ?: "") || !is_name(metric ?: ""))
        return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES,
                        "an entry's name is not a short text in ASCII");
    entry.name = event;
    if (event && !add_event(reader, object, &entry, error))
        return false;
    entry.name = metric;
    return !metric || add_metric(reader, object, &entry, error);
}

/* metricgroups.json has a description for each name. */
static bool read_groups(const struct pmc_vendor_reader *reader, json_t *object,
                        struct pmc_error *error)
{
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value) {
        struct pmc_vendor_entry entry = {.name = name, .description = json_string_value(value)};

        if (!entry.description)
            return pmc_fail(error, PMC_READ_ERROR, PMC_HINT_TABLES, "it is not a list of entries");
        if (!append(&reader->into->metric_groups, &entry, error))
            return false;
    }
    return true;
}

/* Puts the line into an error that is filled already. */
static bool fail_at(const char *text, const char *at, struct pmc_error *error)
{
    size_t line = 1;

    for (; text < at; text++)
        line += *text == '\n';
    return pmc_fail(error, error->kind, error->hint, "line %zu: %.400s", line, error->detail);
}

static char peek(const char **at)
{
    *at += strspn(*at, " \t\r\n");
    return **at;
}

/* Steps over the character if it is the next that is not white space. */
static bool take(const char **at, char character)
{
    if (peek(at) != character)
        return false;
    (*at)++;
    return true;
}

static json_t *take_value(const char **at, const char *end, size_t flags, struct pmc_error *error)
{
    json_error_t where;
    json_t *value = json_loadb(*at, end - *at, JSON_DISABLE_EOF_CHECK | flags, &where);

    *at += where.position;
    if (!value)
        pmc_error_set(error, PMC_READ_ERROR, PMC_HINT_TABLES, "%s", where.text);
    return value;
}

/*
 * Parses an entry at a time, which takes a fraction of the memory. One that is wrong costs only
 * itself, and the error is the first one's.
 */
static bool read_list(const struct pmc_vendor_reader *reader, const char *text, const char **at,
                      const char *end, struct pmc_error *error)
{
    struct pmc_error later;
    bool whole = true;

    for (bool more = peek(at) != ']'; more; more = take(at, ',')) {
        struct pmc_error *cause = whole ? error : &later;
        json_t *value = take_value(at, end, JSON_DECODE_ANY, cause);

        if (!value)
            return whole && fail_at(text, *at, error);
        if (!read_entry(reader, value, cause) && whole)
            whole = fail_at(text, *at, error);
        json_decref(value);
    }
    if (!whole || take(at, ']'))
        return whole;
    pmc_error_set(error, PMC_READ_ERROR, PMC_HINT_TABLES, "expected , or ]");
    return fail_at(text, *at, error);
}

bool pmc_vendor_read(const struct pmc_vendor_reader *reader, const char *text, size_t length,
                     struct pmc_error *error)
{
    const char *at = text + pmc_byte_order_mark(text), *end = text + length;

    if (take(&at, '[')) {
        if (!read_list(reader, text, &at, end, error))
            return false;
    } else {
        json_t *groups = take_value(&at, end, 0, error);
        bool ok = groups && read_groups(reader, groups, error);

        json_decref(groups);
        if (!ok)
            return fail_at(text, at, error);
    }
    peek(&at);
    if (at == end)
        return true;
    pmc_error_set(error, PMC_READ_ERROR, PMC_HINT_TABLES, "expected the end of the file");
    return fail_at(text, at, error);
}

static int compare(const void *left, const void *right)
{
    const struct pmc_vendor_entry *a = *(void *const *)left, *b = *(void *const *)right;

    return strcasecmp(a->name, b->name) ?: strcmp(a->pmu, b->pmu) ?: strcmp(a->compat, b->compat);
}

static void sort(struct pmc_vendor_list *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->entries, list->count, sizeof *list->entries, compare);
    for (size_t i = 0; i < list->count; i++) {
        if (kept && compare(&list->entries[kept - 1], &list->entries[i]) == 0)
            free(list->entries[i]);
        else
            list->entries[kept++] = list->entries[i];
    }
    list->count = kept;
}

void pmc_vendor_sort(struct pmc_vendor_tables *tables)
{
    sort(&tables->events);
    sort(&tables->metrics);
    sort(&tables->metric_groups);
}

static void clear(struct pmc_vendor_list *list)
{
    while (list->count)
        free(list->entries[--list->count]);
    free(list->entries);
    list->entries = NULL;
}

void pmc_vendor_clear(struct pmc_vendor_tables *tables)
{
    clear(&tables->events);
    clear(&tables->metrics);
    clear(&tables->metric_groups);
}
