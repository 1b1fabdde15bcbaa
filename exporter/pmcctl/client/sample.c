#include "sample.h"

#include <stdlib.h>
#include <string.h>

char *pmc_next_line(char **text)
{
    return *text && **text ? strsep(text, "\n") : NULL;
}

/* Adds one name="value", unescaped in `scratch`, and returns what follows it; or NULL. */
static const char *parse_label(const char *text, char *scratch, json_t *labels)
{
    size_t name = strcspn(text, "="), length = 0;
    const char *at = text + name;

    if (strncmp(at, "=\"", 2) != 0)
        return NULL;
    for (at += 2; *at != '"'; at++) {
        bool escaped = *at == '\\';

        at += escaped;
        if (!*at)
            return NULL;
        scratch[length++] = escaped && *at == 'n' ? '\n' : *at;
    }
    if (json_object_setn_new(labels, text, name, json_stringn(scratch, length)))
        return NULL;
    return at + 1;
}

json_t *pmc_sample_parse(const char *line, double *value)
{
    const char *at = line + strcspn(line, "{ ");
    char *scratch = *line == '#' ? NULL : malloc(strlen(line) + 1), *end = NULL;
    json_t *labels = json_object();

    while (scratch && at && (*at == '{' || *at == ','))
        at = parse_label(at + 1, scratch, labels);
    if (scratch && at) {
        at += *at == '}';
        *value = strtod(at, &end);
    }
    free(scratch);
    if (end && end > at)
        return labels;
    json_decref(labels);
    return NULL;
}
