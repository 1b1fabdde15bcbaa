#include "pmc/check.h"

#include <stdarg.h>

void pmc_check_passed(json_t *checks, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(checks, json_pack("{s:s, s:b, s:o?}", "name", name, "available", true,
                                            "detail", json_vsprintf(format, arguments)));
    va_end(arguments);
}

void pmc_check_failed(json_t *checks, const char *name, const struct pmc_error *cause)
{
    json_t *check = json_pack("{s:s, s:b, s:s}", "name", name, "available", false, "reason",
                              pmc_error_reason(cause));

    json_object_update_new(check, pmc_error_json(cause));
    json_array_append_new(checks, check);
}
