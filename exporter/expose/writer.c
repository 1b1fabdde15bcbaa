#include "writer.h"

#include <stdlib.h>

#include "pmc/text.h"

static struct pmc_family_buffer *add_buffer(struct pmc_writer *writer,
                                            const struct pmc_family *family)
{
    struct pmc_family_buffer *buffer = malloc(sizeof *buffer), **link = &writer->first_by_name;

    if (!buffer)
        return NULL;
    while (*link && strcmp((*link)->family->name, family->name) < 0)
        link = &(*link)->next_by_name;
    *buffer = (struct pmc_family_buffer){.family = family,
                                         .next_by_name = *link,
                                         .name_length = strlen(family->name),
                                         .help_length = strlen(family->help)};
    *link = buffer;
    return buffer;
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

struct pmc_family_buffer *pmc_writer_make_room(struct pmc_writer *writer,
                                               const struct pmc_family *family, size_t size)
{
    struct pmc_family_buffer **link = pmc_writer_find(writer, family);

    if (!*link)
        *link = add_buffer(writer, family);

    struct pmc_family_buffer *buffer = *link;
    if (!buffer || !resize(buffer, (buffer->length + buffer->name_length + size) * 3 / 2))
        writer->failed = true;
    return buffer;
}

/* A new rendering that is in no list, or NULL if memory ran out. */
static struct pmc_rendering *render(const struct pmc_encoder *encoder, const char *const *pairs)
{
    size_t most = 0;

    /* Cleaning can make four bytes of one. */
    for (const char *const *pair = pairs; pair[0]; pair += 2)
        most += strlen(pair[0]) + strlen(pair[1]) * 4 * 2 + 16;
    struct pmc_rendering *rendering = malloc(sizeof *rendering + most);
    if (!rendering)
        return NULL;

    char *at = rendering->bytes;
    for (const char *const *pair = pairs; pair[0]; pair += 2) {
        char *value = pmc_text_clean(pair[1]);

        if (!value) {
            free(rendering);
            return NULL;
        }
        at = encoder->put_label(at, pair[0], value);
        free(value);
    }
    rendering->syntax = encoder->syntax;
    rendering->length = at - rendering->bytes;

    struct pmc_rendering *shrunk = realloc(rendering, sizeof *rendering + rendering->length);
    return shrunk ? shrunk : rendering;
}

struct pmc_rendered pmc_writer_render(struct pmc_writer *writer, struct pmc_labels *labels)
{
    struct pmc_rendering *rendering;

    for (rendering = labels->renderings; rendering; rendering = rendering->next)
        if (rendering->syntax == (int)writer->encoder->syntax)
            return (struct pmc_rendered){rendering->bytes, rendering->length};

    rendering = render(writer->encoder, labels->pairs);
    if (!rendering) {
        writer->failed = true;
        return (struct pmc_rendered){0};
    }
    if (!labels->syntax && rendering->length <= labels->room_size) {
        labels->syntax = rendering->syntax;
        labels->length = rendering->length;
        memcpy(labels->room, rendering->bytes, rendering->length);
        free(rendering);
        return (struct pmc_rendered){labels->room, labels->length};
    }
    rendering->next = labels->renderings;
    labels->renderings = rendering;
    return (struct pmc_rendered){rendering->bytes, rendering->length};
}

void pmc_writer_begin(struct pmc_writer *writer, const struct pmc_encoder *encoder)
{
    for (struct pmc_family_buffer *buffer = writer->first_by_name; buffer;
         buffer = buffer->next_by_name) {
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

    for (buffer = writer->first_by_name; buffer; buffer = buffer->next_by_name)
        size += 2 * buffer->name_length + buffer->help_length + PMC_HEAD_MARGIN + buffer->length;
    char *page = writer->failed ? NULL : malloc(size);
    if (!page)
        return NULL;

    char *at = page;
    for (buffer = writer->first_by_name; buffer; buffer = buffer->next_by_name) {
        if (buffer->length == 0)
            continue;
        at = encoder->put_head(at, buffer);
        at = mempcpy(at, buffer->bytes, buffer->length);
    }
    *length = stpcpy(at, encoder->ending) - page;
    return page;
}

void pmc_writer_release(struct pmc_writer *writer)
{
    for (struct pmc_family_buffer *buffer = writer->first_by_name, *next; buffer; buffer = next) {
        next = buffer->next_by_name;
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
    for (int i = 0; i < PMC_NATIVE_BUCKETS; i++) {
        int classic = i < UP_TO_ONE ? 0 : (i - UP_TO_ONE) / WIDTH + 1;

        counts[PMC_MIN(classic, PMC_CLASSIC_BUCKETS)] += native->counts[i];
    }
    return (struct pmc_histogram){PMC_CLASSIC_BUCKETS, bounds, counts, native->sum};
}
