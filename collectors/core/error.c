#include "pmc/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "pmc/text.h"

void pmc_error_set(struct pmc_error *error, enum pmc_error_kind kind, const char *hint,
                   const char *format, ...)
{
    /* Built aside, so that the arguments may quote the error that they replace. */
    struct pmc_error made = {.kind = kind};
    int number = errno;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(made.detail, sizeof made.detail, format, arguments);
    va_end(arguments);
    snprintf(made.hint, sizeof made.hint, "%s", hint ? hint : "");
    *error = made;
    errno = number;
}

void pmc_error_hint(struct pmc_error *error, const char *format, ...)
{
    char hint[sizeof error->hint];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(hint, sizeof hint, format, arguments);
    va_end(arguments);
    memcpy(error->hint, hint, sizeof hint);
}

void pmc_error_within(struct pmc_error *error, const char *format, ...)
{
    char path[2 * sizeof error->field];
    bool dotted = error->field[0] && error->field[0] != '[';
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof error->field, format, arguments);
    va_end(arguments);
    sprintf(strchr(path, '\0'), "%s%s", dotted ? "." : "", error->field);
    snprintf(error->field, sizeof error->field, "%.*s", (int)sizeof error->field - 1, path);
}

static const char *const reasons[] = {
    [PMC_NO_PMU] = "no_pmu",         [PMC_UNSUPPORTED] = "unsupported",
    [PMC_PERMISSION] = "permission", [PMC_STARVED] = "starved",
    [PMC_OFFLINE] = "offline",       [PMC_LIMIT] = "limit",
    [PMC_SATURATED] = "saturated",   [PMC_LOST] = "lost",
    [PMC_TIMEOUT] = "timeout",       [PMC_READ_ERROR] = "read_error",
};

const char *pmc_error_reason(const struct pmc_error *error)
{
    return reasons[pmc_error_is_hosts(error) ? error->kind : PMC_READ_ERROR];
}

enum pmc_error_kind pmc_reason_kind(const char *reason)
{
    for (enum pmc_error_kind kind = PMC_NO_PMU; kind < PMC_READ_ERROR; kind++)
        if (strcmp(reasons[kind], reason) == 0)
            return kind;
    return PMC_READ_ERROR;
}

enum pmc_error_kind pmc_errno_kind(int number)
{
    switch (number) {
    case EACCES:
    case EPERM:
        return PMC_PERMISSION;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
        return PMC_LIMIT;
    case ENOENT:
    case ENODEV:
    case ENOSYS:
    case ENOTTY:
    case EOPNOTSUPP:
        return PMC_UNSUPPORTED;
    case ETIMEDOUT:
        return PMC_TIMEOUT;
    default:
        return PMC_READ_ERROR;
    }
}

json_t *pmc_error_json(const struct pmc_error *error)
{
    char detail[sizeof error->field + sizeof error->detail + 2];

    sprintf(detail, "%s%s%s", error->field, error->field[0] ? ": " : "", error->detail);
    return json_pack("{s:s*, s:o, s:o}", "reason",
                     pmc_error_is_hosts(error) ? pmc_error_reason(error) : NULL, "detail",
                     pmc_json_text(detail), "hint", pmc_json_text(error->hint));
}
