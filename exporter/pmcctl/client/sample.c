#include "sample.h"

#include <stdlib.h>
#include <string.h>

char *pmc_next_line(char **text)
{
    return *text && **text ? strsep(text, "\n") : NULL;
}

/* Adds one name="value", and returns what follows it; or NULL. `scratch` has room for the text. */
static const char *parse_label(const char *text, char *scratch, json_t *labels)
{
    size_t name_length = strcspn(text, "="), length = 0;
    const char *at = text + name_length;
    char *value = scratch + name_length + 1;

    if (strncmp(at, "=\"", 2) != 0)
        return NULL;
    memcpy(scratch, text, name_length);
    scratch[name_length] = '\0';
    for (at += 2; *at != '"'; at++) {
        bool escaped = *at == '\\';

        if (escaped)
            at++;
        if (!*at)
            return NULL;
        value[length++] = escaped && *at == 'n' ? '\n' : *at;
    }
    if (json_object_set_new(labels, scratch, json_stringn(value, length)))
        return NULL;
    return at + 1;
}

static bool parse_line(const char *line, char *scratch, json_t *labels, double *value)
{
    const char *at = line + strcspn(line, "{ ");
    char *end;

    while (at && (*at == '{' || *at == ','))
        at = parse_label(at + 1, scratch, labels);
    if (!at)
        return false;
    if (*at == '}')
        at++;
    *value = strtod(at, &end);
    return end > at;
}

json_t *pmc_sample_parse(const char *line, double *value)
{
    char *scratch = malloc(strlen(line) + 1);
    json_t *labels = json_object();
    bool parsed = scratch && *line != '#' && parse_line(line, scratch, labels, value);

    free(scratch);
    if (parsed)
        return labels;
    json_decref(labels);
    return NULL;
}
