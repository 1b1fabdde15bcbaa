#include "spaces.h"

#include <ctype.h>
#include <string.h>

static const char *false_space_at(const char *at, const char *end)
{
    static const struct {
        const char *bytes, *name;
    } spaces[] = {
        {"\u00a0", "a no-break space (U+00A0)"},
        {"\u2002", "an en space (U+2002)"},
        {"\u2003", "an em space (U+2003)"},
        {"\u2007", "a figure space (U+2007)"},
        {"\u2009", "a thin space (U+2009)"},
        {"\u200b", "a zero-width space (U+200B)"},
        {"\u202f", "a narrow no-break space (U+202F)"},
        {"\u3000", "an ideographic space (U+3000)"},
    };

    for (size_t i = 0; (unsigned char)*at >= 0x80 && i < PMC_COUNT(spaces); i++) {
        size_t length = strlen(spaces[i].bytes);

        if ((size_t)(end - at) >= length && memcmp(at, spaces[i].bytes, length) == 0)
            return spaces[i].name;
    }
    return NULL;
}

static bool is_escape(const char pair[2], char quote)
{
    if (quote == '"')
        return pair[0] == '\\';
    return quote == '\'' && pair[0] == quote && pair[1] == quote;
}

/* The last byte of the quotation or comment that begins here. */
static const char *end_of_text(const char *at, const char *end)
{
    char opening = *at;

    while (at + 1 < end && !(opening == '#' && (at[1] == '\n' || at[1] == '\r'))) {
        at++;
        if (at + 1 < end && is_escape(at, opening))
            at++;
        else if (opening != '#' && *at == opening)
            break;
    }
    return at;
}

static size_t line_at(const char *text, const char *at)
{
    size_t line = 1;

    for (; text < at; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

bool pmc_check_spaces(const char *path, const char *text, size_t length, struct pmc_error *error)
{
    const char *end = text + length;
    bool between_values = true;

    for (const char *at = text; at < end; at++) {
        const char *name = between_values ? false_space_at(at, end) : NULL;
        bool opens_comment = *at == '#' && (at == text || isspace((unsigned char)at[-1]));
        bool opens_quotation = between_values && (*at == '"' || *at == '\'');

        if (name)
            return pmc_fail(error, PMC_INVALID,
                            "type an ordinary space in its place, or put the value in quotes",
                            "%s:%zu: %s stands where YAML needs an ordinary one", path,
                            line_at(text, at), name);
        if (opens_comment || opens_quotation)
            at = end_of_text(at, end);
        else if (*at != ' ' && *at != '\t' && *at != '-')
            between_values = *at && strchr(":,[]{}\r\n", *at);
    }
    return true;
}
