/*
 * The one error value. A function that can fail returns false or NULL and fills it; the API, the
 * log and pmcctl all show it as it is.
 */
#pragma once

#include <jansson.h>

#include "pmc/util.h"

enum pmc_error_kind {
    PMC_NO_ERROR,
    PMC_INVALID, /* wrong on any host */
    PMC_UNAUTHENTICATED,
    PMC_FORBIDDEN,
    PMC_NOT_FOUND,
    PMC_BAD_METHOD,
    PMC_CONFLICT,
    PMC_TOO_LARGE,
    PMC_TOO_MANY,
    PMC_NOT_SAVED,
    PMC_INTERNAL,

    /* What this host cannot do. These are also the values of the `reason` label. */
    PMC_NO_PMU,
    PMC_UNSUPPORTED,
    PMC_PERMISSION,
    PMC_STARVED,
    PMC_OFFLINE,
    PMC_LIMIT,
    PMC_SATURATED,
    PMC_LOST,
    PMC_TIMEOUT,
    PMC_READ_ERROR,
};

struct pmc_error {
    enum pmc_error_kind kind;
    char field[192];  /* where in a document, such as "groups.ipc.events[1]"; may be empty */
    char detail[512]; /* the cause: lower case, no full stop */
    char hint[384];   /* the remedy, likewise */
};

/* Fills the error and yields false: `return pmc_fail(error, kind, hint, "cause %s", ...)`. */
#define pmc_fail(...)          (pmc_error_set(__VA_ARGS__), pmc_false())
#define pmc_fail_memory(error) pmc_fail(error, PMC_INTERNAL, "free some memory", "out of memory")
/* Places an error that is already filled, and yields false. */
#define pmc_fail_within(...) (pmc_error_within(__VA_ARGS__), pmc_false())

/* Inline so that analysers see what a variadic function would hide from them. */
static inline bool pmc_false(void)
{
    return false;
}

/* The format may use %m; errno is kept. */
void pmc_error_set(struct pmc_error *error, enum pmc_error_kind kind, const char *hint,
                   const char *format, ...) PMC_PRINTF(4, 5);
/* Replaces the hint with one that needs figures. */
void pmc_error_hint(struct pmc_error *error, const char *format, ...) PMC_PRINTF(2, 3);
/* Puts a step in front of the field, on the way out of a document: "events[%zu]". */
void pmc_error_within(struct pmc_error *error, const char *format, ...) PMC_PRINTF(2, 3);

/* Refuses a field for a fixed reason that holds on any host. Yields false. */
static inline bool pmc_fail_field(struct pmc_error *error, const char *field, const char *detail,
                                  const char *hint)
{
    pmc_error_set(error, PMC_INVALID, hint, "%s", detail);
    return pmc_fail_within(error, "%s", field);
}

static inline bool pmc_error_is_hosts(const struct pmc_error *error)
{
    return error->kind >= PMC_NO_PMU;
}

/* The reason word for the host's errors; "read_error" for any other. */
const char *pmc_error_reason(const struct pmc_error *error);
/* The other way round; PMC_READ_ERROR for any other word. */
enum pmc_error_kind pmc_reason_kind(const char *reason);
/* The host's kind of error for a failed system call. */
enum pmc_error_kind pmc_errno_kind(int number);

/* A new {"reason", "detail", "hint"}: the field leads the detail, and only the host has reasons. */
json_t *pmc_error_json(const struct pmc_error *error);
