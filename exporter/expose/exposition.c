#include "exposition.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "protobuf.h"
#include "text.h"

static const struct pmc_encoder *const encoders[] = {
    [PMC_FORMAT_TEXT] = &pmc_text_encoder,
    [PMC_FORMAT_OPENMETRICS] = &pmc_openmetrics_encoder,
    [PMC_FORMAT_PROTOBUF] = &pmc_protobuf_encoder,
};

struct pmc_exposition {
    struct pmc_writer writer;
    struct libdeflate_compressor *compressor;
};

struct pmc_exposition *pmc_exposition_new(void)
{
    return calloc(1, sizeof(struct pmc_exposition));
}

void pmc_exposition_free(struct pmc_exposition *exposition)
{
    if (!exposition)
        return;
    pmc_writer_release(&exposition->writer);
    libdeflate_free_compressor(exposition->compressor);
    free(exposition);
}

struct pmc_scrape *pmc_exposition_begin(struct pmc_exposition *exposition, enum pmc_format format,
                                        int64_t deadline)
{
    pmc_writer_begin(&exposition->writer, encoders[format]);
    exposition->writer.scrape.deadline = deadline;
    return &exposition->writer.scrape;
}

static char *compress(struct pmc_exposition *exposition, const char *page, size_t *length)
{
    size_t bound = libdeflate_gzip_compress_bound(NULL, *length);
    char *packed, *shrunk;

    /* The fastest level: these pages repeat themselves so much that others gain little. */
    if (!exposition->compressor)
        exposition->compressor = libdeflate_alloc_compressor(1);
    if (!exposition->compressor)
        return NULL;
    packed = malloc(bound);
    if (!packed)
        return NULL;
    *length = libdeflate_gzip_compress(exposition->compressor, page, *length, packed, bound);
    /* A slow client may hold it for a minute, and is counted as holding only its length. */
    shrunk = realloc(packed, *length);
    return shrunk ? shrunk : packed;
}

char *pmc_exposition_finish(struct pmc_exposition *exposition, bool gzip, size_t *length)
{
    char *page = pmc_writer_join(&exposition->writer, length), *packed;

    if (!page || !gzip)
        return page;
    packed = compress(exposition, page, length);
    free(page);
    return packed;
}

const char *pmc_format_content_type(enum pmc_format format)
{
    return encoders[format]->content_type;
}
