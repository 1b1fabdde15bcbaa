#include "exposition.h"

#include <libdeflate.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/duration.h"
#include "pmc/text.h"

enum {
    SLOTS = 127,      /* a prime, and far more than there are families */
    LINE_MARGIN = 96, /* a suffix, punctuation, an `le` label and a value */
    HEAD_MARGIN = 48, /* what HELP and TYPE lines hold beside the family's own words */
};

/* A family must be contiguous, and collectors come in any order: each has its own buffer. */
struct block {
    const struct pmc_family *family;
    struct block *next; /* by name */
    size_t name_length;
    char *text;
    size_t length, capacity;
};

struct pmc_exposition {
    struct pmc_scrape scrape; /* first, so that the callbacks find the rest */
    struct block blocks[SLOTS], *first;
    struct libdeflate_compressor *compressor;
    bool failed;
};

static struct block *find_block(struct pmc_exposition *exposition, const struct pmc_family *family)
{
    size_t slot = (uintptr_t)family % SLOTS;
    struct block *block, **link = &exposition->first;

    while ((block = &exposition->blocks[slot])->family) {
        if (block->family == family)
            return block;
        slot = (slot + 1) % SLOTS;
    }
    while (*link && strcmp((*link)->family->name, family->name) < 0)
        link = &(*link)->next;
    *block = (struct block){.family = family, .next = *link, .name_length = strlen(family->name)};
    return *link = block;
}

static bool resize(struct block *block, size_t capacity)
{
    char *text = realloc(block->text, capacity);

    if (text) {
        block->text = text;
        block->capacity = capacity;
    }
    return text;
}

/* Caches `a="1",b="2",` in the labels. */
static bool render(struct pmc_labels *labels)
{
    FILE *out = open_memstream(&labels->rendered, &labels->rendered_length);
    bool done = out;

    for (const char *const *pair = labels->pairs; done && pair[0]; pair += 2) {
        char *value = pmc_text_clean(pair[1]);

        fprintf(out, "%s=\"", pair[0]);
        for (const char *at = value; at && *at; at++) {
            if (strchr("\"\\\n", *at))
                putc_unlocked('\\', out);
            putc_unlocked(*at == '\n' ? 'n' : *at, out);
        }
        done = fputs("\",", out) >= 0 && value;
        free(value);
    }
    if (out && (fclose(out) != 0 || !done)) {
        free(labels->rendered);
        labels->rendered = NULL;
    } else if (out && labels->rendered_length <= labels->room_size) {
        memcpy(labels->room, labels->rendered, labels->rendered_length);
        free(labels->rendered);
        labels->rendered = labels->room;
    }
    return labels->rendered;
}

static char *put_labels(char *at, const struct pmc_labels *labels)
{
    return labels ? mempcpy(at, labels->rendered, labels->rendered_length) : at;
}

/* A line under way: its name and labels are written, each label with a comma after it. */
struct line {
    struct block *block;
    char *at;
};

static struct line open_line(struct pmc_scrape *scrape, const struct pmc_family *family,
                             const char *suffix, struct pmc_labels *outer, struct pmc_labels *inner)
{
    struct pmc_exposition *exposition = (struct pmc_exposition *)scrape;
    struct block *block = find_block(exposition, family);
    size_t need = block->length + block->name_length + LINE_MARGIN;
    struct pmc_labels *sets[] = {outer, inner, scrape->object_labels};
    char *at;

    for (size_t i = 0; i < PMC_COUNT(sets); i++) {
        if (sets[i] && !sets[i]->rendered && !render(sets[i]))
            goto fail;
        need += sets[i] ? sets[i]->rendered_length : 0;
    }
    if ((!block->text || need > block->capacity) && !resize(block, need + need / 2))
        goto fail;

    at = mempcpy(block->text + block->length, family->name, block->name_length);
    if (suffix)
        at = stpcpy(at, suffix);
    *at++ = '{';
    return (struct line){block, put_labels(put_labels(put_labels(at, outer), inner), sets[2])};
fail:
    exposition->failed = true;
    return (struct line){0};
}

/* Turns the last comma into a brace, or takes back the brace of a series with no labels. */
static char *close_labels(char *at)
{
    if (at[-1] == '{')
        at--;
    else
        at[-1] = '}';
    *at++ = ' ';
    return at;
}

static void close_line(struct block *block, char *at)
{
    *at++ = '\n';
    block->length = at - block->text;
}

/* The shortest of the two precisions that reads back as the same number. */
static char *put_real(char *at, double value)
{
    int length;

    if (value >= 0 && value < 0x1p53 && value == floor(value))
        return pmc_put_decimal(at, (uint64_t)value);
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    length = sprintf(at, "%.15g", value);
    return at + (strtod(at, NULL) == value ? length : sprintf(at, "%.17g", value));
}

static void add_count(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count)
{
    struct line line = open_line(scrape, family, NULL, outer, inner);

    if (line.at)
        close_line(line.block, pmc_put_decimal(close_labels(line.at), count));
}

static void add_seconds(struct pmc_scrape *scrape, const struct pmc_family *family,
                        struct pmc_labels *outer, struct pmc_labels *inner, uint64_t nanoseconds)
{
    struct line line = open_line(scrape, family, NULL, outer, inner);
    char *point, *end;

    if (!line.at)
        return;
    /* Adding a second pads the fraction with zeros, and its leading 1 makes room for the point. */
    point = pmc_put_decimal(close_labels(line.at), nanoseconds / PMC_SECOND);
    end = pmc_put_decimal(point, nanoseconds % PMC_SECOND + PMC_SECOND);
    *point = '.';
    close_line(line.block, end);
}

static void add_real(struct pmc_scrape *scrape, const struct pmc_family *family,
                     struct pmc_labels *outer, struct pmc_labels *inner, double value)
{
    struct line line = open_line(scrape, family, NULL, outer, inner);

    if (line.at)
        close_line(line.block, put_real(close_labels(line.at), value));
}

/* With ".0" on whole numbers, which OpenMetrics asks for and Prometheus 3 stores in any case. */
static char *put_bound(char *at, double bound)
{
    at = put_real(stpcpy(at, "le=\""), bound);
    return stpcpy(at, bound < 1e15 && bound == floor(bound) ? ".0\"," : "\",");
}

static void add_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                          struct pmc_labels *labels, const struct pmc_histogram *histogram)
{
    uint64_t count = 0;
    struct line line;

    for (size_t i = 0; i <= histogram->buckets; i++) {
        count += histogram->counts[i];
        if (!(line = open_line(scrape, family, "_bucket", labels, NULL)).at)
            return;
        line.at = put_bound(line.at, i < histogram->buckets ? histogram->bounds[i] : INFINITY);
        close_line(line.block, pmc_put_decimal(close_labels(line.at), count));
    }
    if ((line = open_line(scrape, family, "_sum", labels, NULL)).at)
        close_line(line.block, put_real(close_labels(line.at), histogram->sum));
    if ((line = open_line(scrape, family, "_count", labels, NULL)).at)
        close_line(line.block, pmc_put_decimal(close_labels(line.at), count));
}

struct pmc_exposition *pmc_exposition_new(void)
{
    struct pmc_exposition *exposition = calloc(1, sizeof *exposition);

    if (exposition)
        exposition->scrape = (struct pmc_scrape){
            .count = add_count,
            .seconds = add_seconds,
            .real = add_real,
            .histogram = add_histogram,
        };
    return exposition;
}

void pmc_exposition_free(struct pmc_exposition *exposition)
{
    if (!exposition)
        return;
    for (struct block *block = exposition->first; block; block = block->next)
        free(block->text);
    libdeflate_free_compressor(exposition->compressor);
    free(exposition);
}

struct pmc_scrape *pmc_exposition_begin(struct pmc_exposition *exposition, int64_t deadline)
{
    for (struct block *block = exposition->first; block; block = block->next) {
        /* Give back what a large object left behind. */
        if (block->capacity > 8 * block->length + 65536)
            resize(block, block->capacity / 2);
        block->length = 0;
    }
    exposition->failed = false;
    exposition->scrape.deadline = deadline;
    return &exposition->scrape;
}

static char *put_head(char *at, const struct block *block, enum pmc_format format)
{
    static const char *const types[][2] = {
        [PMC_COUNTER] = {" counter\n", " counter\n"},
        [PMC_GAUGE] = {" gauge\n", " gauge\n"},
        [PMC_UNTYPED] = {" untyped\n", " unknown\n"},
        [PMC_HISTOGRAM] = {" histogram\n", " histogram\n"},
    };
    const struct pmc_family *family = block->family;
    size_t length = block->name_length;

    if (format == PMC_FORMAT_OPENMETRICS && family->type == PMC_COUNTER)
        length -= strlen("_total");
    at = mempcpy(stpcpy(at, "# HELP "), family->name, length);
    at = stpcpy(stpcpy(at, " "), family->help);
    at = mempcpy(stpcpy(at, "\n# TYPE "), family->name, length);
    return stpcpy(at, types[family->type][format]);
}

static char *join(const struct pmc_exposition *exposition, enum pmc_format format, size_t *length)
{
    size_t size = sizeof "# EOF\n";
    char *page, *at;

    for (const struct block *block = exposition->first; block; block = block->next)
        size += 2 * block->name_length + strlen(block->family->help) + HEAD_MARGIN + block->length;
    at = page = malloc(size);
    if (!page)
        return NULL;
    for (const struct block *block = exposition->first; block; block = block->next)
        if (block->length)
            at = mempcpy(put_head(at, block, format), block->text, block->length);
    if (format == PMC_FORMAT_OPENMETRICS)
        at = stpcpy(at, "# EOF\n");
    *length = at - page;
    return page;
}

static char *compress(struct pmc_exposition *exposition, const char *page, size_t *length)
{
    size_t bound = libdeflate_gzip_compress_bound(NULL, *length);
    char *packed;

    /* The fastest level: these pages repeat themselves so much that others gain little. */
    if (!exposition->compressor && !(exposition->compressor = libdeflate_alloc_compressor(1)))
        return NULL;
    packed = malloc(bound);
    if (packed)
        *length = libdeflate_gzip_compress(exposition->compressor, page, *length, packed, bound);
    return packed;
}

char *pmc_exposition_finish(struct pmc_exposition *exposition, enum pmc_format format, bool gzip,
                            size_t *length)
{
    char *page = exposition->failed ? NULL : join(exposition, format, length), *packed;

    if (!page || !gzip)
        return page;
    packed = compress(exposition, page, length);
    free(page);
    return packed;
}

const char *pmc_format_content_type(enum pmc_format format)
{
    return format == PMC_FORMAT_OPENMETRICS
               ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
               : "text/plain; version=0.0.4; charset=utf-8";
}
