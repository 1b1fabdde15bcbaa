#include "hostlist.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HOST_SIZE = 320, MAX_DIGITS = 18 };

#define SEPARATORS ", \t\r\n"
#define NOTATION   "write ranges as in node[001-128,200]"

struct expansion {
    json_t *hosts;
    size_t count; /* with repeats, which take time too */
    char host[HOST_SIZE];
};

static const char *expand(struct expansion *expansion, size_t used, const char *text,
                          struct pmc_error *error);

static bool parse_number(const char **text, unsigned long long *number, int *digits)
{
    *digits = strspn(*text, "0123456789");
    *number = strtoull(*text, NULL, 10);
    *text += *digits;
    return *digits && *digits <= MAX_DIGITS;
}

/* `text` follows an opening bracket, and `rest` its closing one. */
static const char *expand_ranges(struct expansion *expansion, size_t used, const char *text,
                                 const char *rest, struct pmc_error *error)
{
    const char *ranges = text, *end = NULL;

    while (text < rest) {
        unsigned long long first, last;
        int padding, digits;
        bool valid = parse_number(&text, &first, &padding);

        last = first;
        if (valid && *text == '-') {
            text++;
            valid = parse_number(&text, &last, &digits);
        }
        if (!valid || last < first || (*text != ',' && *text != ']')) {
            pmc_error_set(error, PMC_INVALID, NOTATION, "[%.*s is not a list of rising ranges",
                          (int)(rest - ranges), ranges);
            return NULL;
        }
        text++;
        for (; first <= last; first++) {
            int length =
                snprintf(expansion->host + used, HOST_SIZE - used, "%0*llu", padding, first);

            if (!(end = expand(expansion, used + length, rest, error)))
                return NULL;
        }
    }
    return end;
}

static bool add_host(struct expansion *expansion, size_t length, struct pmc_error *error)
{
    if (++expansion->count > PMC_MAX_HOSTS)
        return pmc_fail(error, PMC_INVALID, "split it into several calls",
                        "names more than %d hosts", PMC_MAX_HOSTS);
    expansion->host[length] = '\0';
    return !json_object_set(expansion->hosts, expansion->host, json_null()) ||
           pmc_fail(error, PMC_INVALID, "type it in UTF-8", "is not valid text");
}

/* Adds the hosts that start with the `used` bytes so far and go on as `text`; returns its end. */
static const char *expand(struct expansion *expansion, size_t used, const char *text,
                          struct pmc_error *error)
{
    for (; used < HOST_SIZE && !strchr(SEPARATORS, *text); text++) {
        size_t inside = *text == '[' ? strcspn(text, ":]") : 0;

        if (inside && !text[inside]) {
            pmc_error_set(error, PMC_INVALID, NOTATION, "a [ is never closed");
            return NULL;
        }
        if (inside && text[inside] == ']') /* and not an IPv6 address */
            return expand_ranges(expansion, used, text + 1, text + inside + 1, error);
        expansion->host[used++] = *text;
    }
    if (used >= HOST_SIZE) {
        pmc_error_set(error, PMC_INVALID, "put commas between hosts",
                      "a name is longer than %d bytes", HOST_SIZE - 1);
        return NULL;
    }
    return add_host(expansion, used, error) ? text : NULL;
}

json_t *pmc_hostlist_expand(const char *list, struct pmc_error *error)
{
    struct expansion expansion = {.hosts = json_object()};

    while (list && *(list += strspn(list, SEPARATORS)))
        list = expand(&expansion, 0, list, error);
    if (list && expansion.count)
        return expansion.hosts;
    if (list)
        pmc_error_set(error, PMC_INVALID, NOTATION, "names no host");
    json_decref(expansion.hosts);
    return NULL;
}
