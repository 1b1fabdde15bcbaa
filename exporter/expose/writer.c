#include "writer.h"

#include <stdlib.h>

#include "pmc/text.h"

static int compare_names(const struct pmc_family_buffer *a, const struct pmc_family_buffer *b)
{
    return strcmp(a->family->name, b->family->name);
}

static struct pmc_family_buffer *add_buffer(struct pmc_writer *writer,
                                            const struct pmc_family *family)
{
    struct pmc_family_buffer *buffer = malloc(sizeof *buffer);

    if (!buffer)
        return NULL;
    *buffer = (struct pmc_family_buffer){.family = family, .name_length = strlen(family->name)};
    HASH_ADD_INORDER(hh, writer->buffers, family, sizeof(void *), buffer, compare_names);
    if (buffer->hh.tbl)
        return buffer;
    free(buffer);
    return NULL;
}

static bool resize(struct pmc_family_buffer *buffer, size_t capacity)
{
    char *bytes = realloc(buffer->bytes, capacity);

    if (bytes) {
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return bytes;
}

static bool render(struct pmc_labels *labels, const struct pmc_encoder *encoder)
{
    size_t most = 1;
    char *rendered, *at;

    /* Cleaning can make four bytes of one. */
    for (const char *const *pair = labels->pairs; pair[0]; pair += 2)
        most += strlen(pair[0]) + strlen(pair[1]) * 4 * 2 + 16;
    at = rendered = malloc(most);
    for (const char *const *pair = labels->pairs; at && pair[0]; pair += 2) {
        char *value = pmc_text_clean(pair[1]);

        at = value ? encoder->put_label(at, pair[0], value) : NULL;
        free(value);
    }
    if (!at) {
        free(rendered);
        return false;
    }

    if (labels->rendered != labels->room)
        free(labels->rendered);
    labels->syntax = encoder->syntax;
    labels->rendered = rendered;
    labels->rendered_length = at - rendered;
    if (labels->rendered_length <= labels->room_size) {
        labels->rendered = memcpy(labels->room, rendered, labels->rendered_length);
        free(rendered);
    }
    return true;
}

char *pmc_series_open(struct pmc_series *series, struct pmc_scrape *scrape,
                      const struct pmc_family *family, struct pmc_labels *outer,
                      struct pmc_labels *inner, size_t margin)
{
    struct pmc_writer *writer = (struct pmc_writer *)scrape;
    struct pmc_family_buffer *buffer;
    size_t need;

    HASH_FIND_PTR(writer->buffers, &family, buffer);
    if (!buffer && !(buffer = add_buffer(writer, family)))
        goto fail;
    *series = (struct pmc_series){buffer, {outer, inner, scrape->object_labels}, 0};
    for (size_t i = 0; i < PMC_COUNT(series->labels); i++) {
        struct pmc_labels *labels = series->labels[i];

        if (!labels)
            continue;
        if (labels->syntax != (int)writer->encoder->syntax && !render(labels, writer->encoder))
            goto fail;
        series->labels_length += labels->rendered_length;
    }
    need = buffer->length + buffer->name_length + series->labels_length + margin;
    if (need <= buffer->capacity || resize(buffer, need + need / 2))
        return buffer->bytes + buffer->length;
fail:
    writer->failed = true;
    return NULL;
}

void pmc_writer_begin(struct pmc_writer *writer, const struct pmc_encoder *encoder)
{
    for (struct pmc_family_buffer *buffer = writer->buffers; buffer; buffer = buffer->hh.next) {
        /* Give back what a large object left behind. */
        if (buffer->capacity > 8 * buffer->length + 65536)
            resize(buffer, buffer->capacity / 2);
        buffer->length = 0;
    }
    writer->scrape = encoder->scrape;
    writer->encoder = encoder;
    writer->failed = false;
}

char *pmc_writer_join(const struct pmc_writer *writer, size_t *length)
{
    const struct pmc_encoder *encoder = writer->encoder;
    const struct pmc_family_buffer *buffer;
    size_t size = strlen(encoder->ending) + 1;
    char *page, *at;

    for (buffer = writer->buffers; buffer; buffer = buffer->hh.next)
        size += 2 * buffer->name_length + strlen(buffer->family->help) + PMC_HEAD_MARGIN +
                buffer->length;
    if (writer->failed || !(at = page = malloc(size)))
        return NULL;
    for (buffer = writer->buffers; buffer; buffer = buffer->hh.next)
        if (buffer->length)
            at = mempcpy(encoder->put_head(at, buffer), buffer->bytes, buffer->length);
    *length = stpcpy(at, encoder->ending) - page;
    return page;
}

void pmc_writer_release(struct pmc_writer *writer)
{
    struct pmc_family_buffer *buffer = writer->buffers, *next;

    HASH_CLEAR(hh, writer->buffers);
    for (; buffer; buffer = next) {
        next = buffer->hh.next;
        free(buffer->bytes);
        free(buffer);
    }
}

struct pmc_histogram pmc_classic_histogram(const struct pmc_native_histogram *native,
                                           uint64_t counts[PMC_CLASSIC_BUCKETS + 1])
{
    /* Powers of two are bounds of native buckets too, so no count is an estimate. */
    static const double bounds[PMC_CLASSIC_BUCKETS] = {0x1p0,  0x1p4,  0x1p8,  0x1p12, 0x1p16,
                                                       0x1p20, 0x1p24, 0x1p28, 0x1p32, 0x1p36};
    enum { UP_TO_ONE = -PMC_NATIVE_LOWEST << PMC_NATIVE_SCHEMA, WIDTH = 4 << PMC_NATIVE_SCHEMA };

    memset(counts, 0, (PMC_CLASSIC_BUCKETS + 1) * sizeof *counts);
    counts[0] = native->zeros;
    for (int i = 0; i < PMC_NATIVE_BUCKETS; i++)
        counts[i < UP_TO_ONE ? 0 : PMC_MIN((i - UP_TO_ONE) / WIDTH + 1, PMC_CLASSIC_BUCKETS)] +=
            native->counts[i];
    return (struct pmc_histogram){PMC_CLASSIC_BUCKETS, bounds, counts, native->sum};
}
