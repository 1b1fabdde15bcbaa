/* What the formats share: a buffer for each family, and label sets that are rendered once. */
#pragma once

#include <string.h>

#include "pmc/series.h"

enum pmc_label_syntax { PMC_LABELS_TEXT = 1, PMC_LABELS_PROTOBUF };

enum {
    PMC_HEAD_MARGIN = 48, /* what a family's head holds beside its name, twice, and its help */
    PMC_FAMILY_CHAINS = 128,
};

/* A family must be contiguous, and collectors come in any order: each has its own buffer. */
struct pmc_family_buffer {
    const struct pmc_family *family;
    struct pmc_family_buffer *next_in_chain, *next_by_name;
    char *bytes;
    size_t length, capacity;
    size_t name_length, help_length;
};

/* One format. The functions that put something return where it ends. */
struct pmc_encoder {
    const char *content_type;
    struct pmc_scrape scrape;
    enum pmc_label_syntax syntax;
    /* Takes valid UTF-8, and writes at most the name, twice the value, and 16 bytes. */
    char *(*put_label)(char *at, const char *name, const char *value);
    /* What goes before the family's series. */
    char *(*put_head)(char *at, const struct pmc_family_buffer *buffer);
    const char *ending;
};

/* Starts zeroed. */
struct pmc_writer {
    struct pmc_scrape scrape; /* first, so that the callbacks find the rest */
    const struct pmc_encoder *encoder;
    bool failed;
    /* The last creation time that was encoded, since many series in a row share one. */
    struct pmc_encoded_time {
        int64_t time;
        size_t length;
        char bytes[24];
    } created;
    struct pmc_family_buffer *first_by_name;
    /* By the family's address. Every series looks here, so it is plainer than uthash. */
    struct pmc_family_buffer *chains[PMC_FAMILY_CHAINS];
};

/* A label set in the page's syntax. */
struct pmc_rendered {
    const char *bytes;
    size_t length;
};

/* A series that is being written. */
struct pmc_series {
    char *at; /* where it begins; NULL if memory ran out */
    struct pmc_family_buffer *buffer;
    struct pmc_rendered outer, inner, object;
};

/* Starts an empty page. */
void pmc_writer_begin(struct pmc_writer *writer, const struct pmc_encoder *encoder);
/* The whole page, for the caller to free; NULL if memory ran out on the way. */
char *pmc_writer_join(const struct pmc_writer *writer, size_t *length);
void pmc_writer_release(struct pmc_writer *writer);

/* The rare cases of pmc_series_open. Each sets `failed` if memory runs out. */
struct pmc_family_buffer *pmc_writer_make_room(struct pmc_writer *writer,
                                               const struct pmc_family *family, size_t size);
struct pmc_rendered pmc_writer_render(struct pmc_writer *writer, struct pmc_labels *labels);

static inline struct pmc_family_buffer **pmc_writer_find(struct pmc_writer *writer,
                                                         const struct pmc_family *family)
{
    struct pmc_family_buffer **link =
        &writer->chains[(uintptr_t)family / sizeof(void *) % PMC_FAMILY_CHAINS];

    while (*link && (*link)->family != family)
        link = &(*link)->next_in_chain;
    return link;
}

static inline struct pmc_rendered pmc_labels_rendered(struct pmc_writer *writer,
                                                      struct pmc_labels *labels)
{
    if (!labels)
        return (struct pmc_rendered){0};
    if (labels->syntax == (int)writer->encoder->syntax)
        return (struct pmc_rendered){labels->room, labels->length};
    return pmc_writer_render(writer, labels);
}

/* Makes room for the family's name, the labels and `margin` bytes. */
static inline __attribute__((always_inline)) struct pmc_series
pmc_series_open(struct pmc_scrape *scrape, const struct pmc_family *family,
                struct pmc_labels *outer, struct pmc_labels *inner, size_t margin)
{
    struct pmc_writer *writer = (struct pmc_writer *)scrape;
    struct pmc_family_buffer *buffer = *pmc_writer_find(writer, family);
    struct pmc_series series = {
        .outer = pmc_labels_rendered(writer, outer),
        .inner = pmc_labels_rendered(writer, inner),
        .object = pmc_labels_rendered(writer, scrape->object_labels),
    };
    size_t size = margin + series.outer.length + series.inner.length + series.object.length;

    if (!buffer || buffer->length + buffer->name_length + size > buffer->capacity)
        buffer = pmc_writer_make_room(writer, family, size);
    if (buffer && !writer->failed) {
        series.buffer = buffer;
        series.at = buffer->bytes + buffer->length;
    }
    return series;
}

static inline char *pmc_rendered_put(char *at, struct pmc_rendered labels)
{
    return labels.length ? mempcpy(at, labels.bytes, labels.length) : at;
}

static inline char *pmc_series_put_labels(const struct pmc_series *series, char *at)
{
    at = pmc_rendered_put(at, series->outer);
    at = pmc_rendered_put(at, series->inner);
    return pmc_rendered_put(at, series->object);
}

static inline void pmc_series_close(const struct pmc_series *series, const char *end)
{
    series->buffer->length = end - series->buffer->bytes;
}

enum { PMC_CLASSIC_BUCKETS = PMC_NATIVE_SERIES - 3 }; /* less +Inf, the sum and the count */

/* A native histogram in a few classic buckets. What it returns borrows `counts`. */
struct pmc_histogram pmc_classic_histogram(const struct pmc_native_histogram *native,
                                           uint64_t counts[PMC_CLASSIC_BUCKETS + 1]);
