#include "lines.h"

#include <stdlib.h>
#include <string.h>

#include "exporter/expose/exposition.h"
#include "pmc/duration.h"
#include "pmc/json.h"

/* How long a context's device has to answer. */
#define READ_TIMEOUT (100 * PMC_MILLISECOND)

static const char *const kinds[] = {"groups", "slices", "contexts"};

/* Takes the value. */
static char *line_of(json_t *value)
{
    char *text = pmc_json_dump(value, JSON_COMPACT), *line;

    if (!text || asprintf(&line, "\n%s", text) < 0)
        line = NULL;
    free(text);
    json_decref(value);
    return line;
}

char *pmc_line_of_members(json_t *members)
{
    return line_of(json_pack("{s:o}", "members", members));
}

static json_t *describe_gap(const char *item, const struct pmc_error *cause)
{
    json_t *gap = json_pack("{s:s}", "item", item);

    json_object_update_new(gap, pmc_error_json(cause));
    return gap;
}

char *pmc_line_of_gap(const char *item, const struct pmc_error *cause)
{
    return line_of(json_pack("{s:o}", "gap", describe_gap(item, cause)));
}

char *pmc_line_of_no_room(const char *item)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LIMIT, "arm less for one job",
                  "%s is left out, because the report would be too large", item);
    return pmc_line_of_gap(item, &cause);
}

/* Passes the lines that are comments, or else those that are not. */
static const char *skip_lines(const char *at, const char *end, bool comments)
{
    while (at < end && (*at == '#') == comments) {
        const char *newline = memchr(at, '\n', end - at);

        at = newline ? newline + 1 : end;
    }
    return at;
}

/* Apart, because a family must stand in one piece when several objects' series are joined. */
static json_t *split_families(const char *page, size_t length)
{
    const char *end = page + length;
    json_t *families = json_object();

    while (families && page < end) {
        const char *series = skip_lines(page, end, true);
        const char *next = skip_lines(series, end, false);
        char *heading = strndup(page, series - page);

        if (json_object_set_new(families, heading, json_stringn(series, next - series)) != 0) {
            json_decref(families);
            families = NULL;
        }
        free(heading);
        page = next;
    }
    return families;
}

static json_t *families_of(struct pmc_entry *entry)
{
    struct pmc_exposition *exposition = pmc_exposition_new();
    json_t *families;
    size_t length;
    char *page;

    if (!exposition)
        return NULL;
    pmc_entry_collect(entry,
                      pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, pmc_now() + READ_TIMEOUT));
    page = pmc_exposition_finish(exposition, false, &length);
    families = page ? split_families(page, length) : NULL;
    free(page);
    pmc_exposition_free(exposition);
    return families;
}

char *pmc_line_of_entry(struct pmc_entry *entry)
{
    json_t *reading = pmc_entry_totals(entry);

    json_object_del(reading, "expires_in_seconds");
    return line_of(json_pack("{s:s, s:o, s:o}", "kind", entry->list->kind->plural, "reading",
                             reading, "families", families_of(entry)));
}

/* Takes the line. */
static bool put_line(FILE *out, char *line)
{
    bool done = line && fputs(line, out) >= 0;

    free(line);
    return done;
}

static bool put_entries(FILE *out, const struct pmc_job *job, size_t room)
{
    struct pmc_entry *entry;

    TAILQ_FOREACH(entry, &job->entries, job_link) {
        char *line;

        if (!entry->listed || entry->reported)
            continue;
        line = pmc_line_of_entry(entry);
        if (line && strlen(line) <= room) {
            room -= strlen(line);
        } else {
            free(line);
            line = pmc_line_of_no_room(entry->object->name);
        }
        if (!put_line(out, line))
            return false;
    }
    return true;
}

char *pmc_lines_of_job(const struct pmc_job *job, size_t room, bool running)
{
    double now = (double)pmc_wall_clock() / PMC_SECOND;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    bool whole;

    if (!out)
        return NULL;
    whole = (!job || put_entries(out, job, room)) &&
            put_line(out, pmc_line_of_members(json_pack("{s:b, s:f}", "running", running,
                                                        "end_time_seconds", now)));
    if (fclose(out) == 0 && whole)
        return text;
    free(text);
    return NULL;
}

struct merger {
    json_t *report;
    json_t *objects[PMC_COUNT(kinds)]; /* each name to its line */
    json_t *gaps;                      /* by item */
};

static void take_line(struct merger *merger, json_t *line)
{
    const char *kind, *name, *item;

    json_object_update(merger->report, json_object_get(line, "members"));
    if (json_unpack(line, "{s:{s:s}}", "gap", "item", &item) == 0)
        json_object_set(merger->gaps, item, json_object_get(line, "gap"));
    if (json_unpack(line, "{s:s, s:{s:s}}", "kind", &kind, "reading", "name", &name) != 0)
        return;
    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        if (strcmp(kinds[i], kind) == 0)
            json_object_set(merger->objects[i], name, line);
}

/* `families` has each heading's list of pieces of text. */
static void gather_families(json_t *families, json_t *line)
{
    const char *heading;
    json_t *series;

    json_object_foreach(json_object_get(line, "families"), heading, series) {
        if (!json_is_string(series))
            continue;
        if (!json_object_get(families, heading))
            json_object_set_new(families, heading, json_array());
        json_array_append(json_object_get(families, heading), series);
    }
}

static json_t *join_families(json_t *families)
{
    json_t *pieces, *piece, *joined = NULL;
    size_t length = 0, i;
    char *text = NULL;
    FILE *out = open_memstream(&text, &length);
    const char *heading;

    if (!out)
        return NULL;
    json_object_foreach(families, heading, pieces) {
        fputs(heading, out);
        json_array_foreach(pieces, i, piece)
            fputs(json_string_value(piece), out);
    }
    if (fclose(out) == 0)
        joined = json_stringn(text, length);
    free(text);
    return joined;
}

static bool add_objects(const struct merger *merger)
{
    json_t *families = json_object(), *line;
    const char *name;
    bool whole = true;

    for (size_t i = 0; i < PMC_COUNT(kinds); i++) {
        json_t *readings = json_array();

        json_object_foreach(merger->objects[i], name, line) {
            whole &= json_array_append(readings, json_object_get(line, "reading")) == 0;
            gather_families(families, line);
        }
        whole &= json_object_set_new(merger->report, kinds[i], readings) == 0;
    }
    whole &= json_object_set_new(merger->report, "series", join_families(families)) == 0;
    json_decref(families);
    return whole;
}

static void mark_cut_short(const struct merger *merger, int64_t last_written)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST, "take its times and totals as lower bounds",
                  "the job ended while the daemon was down, as in a reboot");
    json_object_set_new(merger->gaps, "totals", describe_gap("totals", &cause));
    json_object_set_new(merger->report, "running", json_false());
    json_object_set_new(merger->report, "end_time_seconds",
                        json_real((double)last_written / PMC_SECOND));
}

static bool add_gaps(const struct merger *merger)
{
    json_t *gaps = json_array(), *gap;
    const char *item;

    json_object_foreach(merger->gaps, item, gap)
        json_array_append(gaps, gap);
    return json_object_set_new(merger->report, "unavailable", gaps) == 0;
}

json_t *pmc_lines_merge(const char *text, size_t length, int64_t last_written)
{
    struct merger merger = {.report = json_object(), .gaps = json_object()};
    const char *end = text + length;
    bool whole;

    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        merger.objects[i] = json_object();
    while (text < end) {
        const char *newline = memchr(text, '\n', end - text);
        const char *stop = newline ? newline + 1 : end;
        json_t *line = json_loadb(text, stop - text, 0, NULL);

        take_line(&merger, line);
        json_decref(line);
        text = stop;
    }
    if (!json_object_get(merger.report, "end_time_seconds"))
        mark_cut_short(&merger, last_written);
    whole = add_objects(&merger) && add_gaps(&merger);

    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        json_decref(merger.objects[i]);
    json_decref(merger.gaps);
    if (whole)
        return merger.report;
    json_decref(merger.report);
    return NULL;
}
