/*
 * The one validator. A table of fields turns a JSON object, whether it came from a request, the
 * configuration or the state file, into a C struct. The OpenAPI schemas come from the same rows.
 */
#pragma once

#include "pmc/field.h"

/*
 * Checks `given` and fills `out`. Returns a new object with the defaults filled in and every value
 * in one spelling, so that equal specs compare equal; the pointers in `out` borrow from it. Letter
 * case is free in field names and choices, and null is the same as absent.
 */
json_t *pmc_spec_parse(const struct pmc_field *fields, json_t *given, void *out,
                       struct pmc_error *error);

/* The same, for fields whose members borrow nothing but from `given`: no texts and no lists. */
bool pmc_spec_take(const struct pmc_field *fields, json_t *given, void *out,
                   struct pmc_error *error);

/* A new object: a parsed spec under `changes`. A changed field drops its rivals. Nothing is
 * checked. */
json_t *pmc_spec_merge(const struct pmc_field *fields, json_t *filled, json_t *changes);
