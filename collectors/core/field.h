/* The validator's inner half: one value against one field. */
#pragma once

#include "pmc/spec.h"

/* Fills the field's member. Returns the value anew in its one spelling; the member may borrow. */
json_t *pmc_field_read(const struct pmc_field *field, json_t *value, void *member,
                       struct pmc_error *error);

/* Refuses a value that is not `wanted`, such as "a list". Returns NULL. */
json_t *pmc_field_mismatch(json_t *value, const char *wanted, struct pmc_error *error);
