/* The receiving end of a scrape, in each of Prometheus's formats. For the loop's thread alone. */
#pragma once

#include "pmc/series.h"

enum pmc_format { PMC_FORMAT_TEXT, PMC_FORMAT_OPENMETRICS, PMC_FORMAT_PROTOBUF };

/* Keeps its buffers from one scrape to the next. */
struct pmc_exposition;

struct pmc_exposition *pmc_exposition_new(void);
void pmc_exposition_free(struct pmc_exposition *exposition);

/* Starts an empty page, and returns what collectors hand their numbers to. */
struct pmc_scrape *pmc_exposition_begin(struct pmc_exposition *exposition, enum pmc_format format,
                                        int64_t deadline);
/* The whole page, for the caller to free; NULL if memory ran out on the way. */
char *pmc_exposition_finish(struct pmc_exposition *exposition, bool gzip, size_t *length);

const char *pmc_format_content_type(enum pmc_format format);
