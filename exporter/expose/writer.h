/* What the formats share: a buffer for each family, and label sets that are rendered once. */
#pragma once

#include <string.h>

#include "pmc/series.h"

/* A family's address is its key, and families are mostly defined side by side. */
#define HASH_FUNCTION(key, length, hash)                                                           \
    ((hash) = (unsigned)((uintptr_t)(*(const void *const *)(key)) / sizeof(struct pmc_family)))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum pmc_label_syntax { PMC_LABELS_TEXT = 1, PMC_LABELS_PROTOBUF };

enum { PMC_HEAD_MARGIN = 48 }; /* what a family's head holds beside its name, twice, and its help */

/* A family must be contiguous, and collectors come in any order: each has its own buffer. */
struct pmc_family_buffer {
    const struct pmc_family *family;
    size_t name_length;
    char *bytes;
    size_t length, capacity;
    UT_hash_handle hh;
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
    struct pmc_family_buffer *buffers; /* in the order of their names */
    bool failed;
};

/* A series that is about to be written. */
struct pmc_series {
    struct pmc_family_buffer *buffer;
    struct pmc_labels *labels[3]; /* any may be NULL */
    size_t labels_length;
};

/* Starts an empty page. */
void pmc_writer_begin(struct pmc_writer *writer, const struct pmc_encoder *encoder);
/* The whole page, for the caller to free; NULL if memory ran out on the way. */
char *pmc_writer_join(const struct pmc_writer *writer, size_t *length);
void pmc_writer_release(struct pmc_writer *writer);

/*
 * Fills `series`, and returns where to write it: there is room for its family's name, its labels
 * and `margin` bytes. NULL if memory ran out.
 */
char *pmc_series_open(struct pmc_series *series, struct pmc_scrape *scrape,
                      const struct pmc_family *family, struct pmc_labels *outer,
                      struct pmc_labels *inner, size_t margin);

static inline char *pmc_series_put_labels(const struct pmc_series *series, char *at)
{
    for (size_t i = 0; i < PMC_COUNT(series->labels); i++)
        if (series->labels[i])
            at = mempcpy(at, series->labels[i]->rendered, series->labels[i]->rendered_length);
    return at;
}

static inline void pmc_series_close(const struct pmc_series *series, const char *end)
{
    series->buffer->length = end - series->buffer->bytes;
}

enum { PMC_CLASSIC_BUCKETS = PMC_NATIVE_SERIES - 3 }; /* less +Inf, the sum and the count */

/* A native histogram in a few classic buckets. What it returns borrows `counts`. */
struct pmc_histogram pmc_classic_histogram(const struct pmc_native_histogram *native,
                                           uint64_t counts[PMC_CLASSIC_BUCKETS + 1]);
