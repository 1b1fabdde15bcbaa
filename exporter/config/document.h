/* A YAML file as JSON, so that one validator serves both, with each field's line remembered. */
#pragma once

#include "pmc/error.h"

enum {
    PMC_DOCUMENT_SIZE_LIMIT = 4 << 20,
    PMC_DOCUMENT_DEPTH_LIMIT = 16,
    PMC_DOCUMENT_NODE_LIMIT = 500000
};

struct pmc_document {
    const char *path; /* borrowed */
    json_t *root;     /* JSON's null for an empty file */
    json_t *lines;    /* each field's path, in lower case, to its line */
};

/* On failure there is nothing to release, and the error names the file and the line. */
bool pmc_document_load(struct pmc_document *document, const char *path, struct pmc_error *error);
bool pmc_document_parse(struct pmc_document *document, const char *path, const char *text,
                        size_t length, struct pmc_error *error);
void pmc_document_release(struct pmc_document *document);

/* Turns an error about a field into "FILE:LINE: FIELD: cause". Yields false. */
bool pmc_document_locate(const struct pmc_document *document, struct pmc_error *error);
