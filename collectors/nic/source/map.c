#include "map.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "pmc/file.h"
#include "pmc/text.h"

#define LINE_FORM  "write NAME ADDRESS [width=BITS] [kind=KIND] [clear-on-read], or # for a comment"
#define SEPARATORS " \t\f\v,;|=\"'"

enum { WORD_LIMIT = 32 };

struct map_line {
    size_t count;
    char *words[WORD_LIMIT];
    bool has_equals;
};

/* Spreadsheets save commas, semicolons and quotes; manuals hold no-break spaces. */
static void split(char *text, struct map_line *line)
{
    text[strcspn(text, "#")] = '\0';
    for (char *at = text; *at; at++)
        if (at[0] == '\xc2' && at[1] == '\xa0')
            at[0] = at[1] = ' ';
    *line = (struct map_line){.has_equals = strchr(text, '=')};
    char *rest;
    for (char *word = strtok_r(text, SEPARATORS, &rest); word && line->count < WORD_LIMIT;
         word = strtok_r(NULL, SEPARATORS, &rest))
        line->words[line->count++] = word;
}

static bool is_rule(const struct map_line *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (line->words[i][strspn(line->words[i], "-_+:")] != '\0')
            return false;
    return true;
}

static bool is_header(const struct map_line *line)
{
    return line->count > 1 && (strncasecmp(line->words[1], "addr", 4) == 0 ||
                               strcasecmp(line->words[1], "offset") == 0);
}

static bool has_address(const struct map_line *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (strncasecmp(line->words[i], "0x", 2) == 0)
            return true;
    return line->count > 1 && isdigit((unsigned char)line->words[1][0]);
}

/* Of a line with no address: whether it cannot be a mistyped register either. */
static bool is_prose(const struct map_line *line)
{
    const char *last = line->words[line->count - 1];
    if (line->has_equals)
        return false;
    if (last[strlen(last) - 1] == ':')
        return true;
    return line->count > 2 && strcasecmp(last, "clear-on-read") != 0;
}

/* A spreadsheet's row of totals, such as "Total,4096", reads as a register too. */
static bool is_like_a_sum(const struct map_line *line)
{
    return line->count == 2 && strncasecmp(line->words[1], "0x", 2) != 0 &&
           fnmatch("@(?(sub|grand)?([-_])total?(s)|sum|count|average)", line->words[0],
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool parse_name(const char *name, struct pmc_error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_.-", name[length])))
        length++;
    if (!name[length] && length <= PMC_MAP_NAME_LIMIT)
        return true;
    return pmc_fail(error, PMC_INVALID, "use at most 127 of A-Za-z0-9_.-",
                    "%.140s is not a register's name", name);
}

static bool parse_address(const struct map_line *line, uint64_t *address, struct pmc_error *error)
{
    if (line->count < 2)
        return pmc_fail(error, PMC_INVALID, LINE_FORM, "%.140s has no address", line->words[0]);
    const char *word = line->words[1];
    if (!pmc_parse_u64(word, address))
        return pmc_fail(error, PMC_INVALID, "write it in decimal, or in hexadecimal after 0x",
                        "%.40s is not an address", word);
    if (word[0] == '0' && isdigit((unsigned char)word[1]) && *address > 7)
        return pmc_fail(error, PMC_INVALID, "put 0x in front, or drop the leading zeros",
                        "%.40s could be decimal or hexadecimal", word);
    return true;
}

static bool parse_width(const char *word, struct pmc_mmr *mmr, struct pmc_error *error)
{
    uint64_t width;
    if (!pmc_parse_u64(word, &width) || width < 1 || width > 64)
        return pmc_fail(error, PMC_INVALID, "give 1 to 64 bits, as in width=32",
                        "\"%.40s\" is not a width", word);
    mmr->width = width;
    return true;
}

static bool parse_kind(const char *word, struct pmc_mmr *mmr, struct pmc_error *error)
{
    int kind = pmc_choice_find(pmc_mmr_kinds, word, error);
    if (kind < 0)
        return false;
    mmr->kind = kind;
    return true;
}

static bool parse_options(const struct map_line *line, struct pmc_mmr *mmr, struct pmc_error *error)
{
    enum { WIDTH, KIND, CLEAR_ON_READ };
    static const char *const options[] = {"width", "kind", "clear-on-read", NULL};
    unsigned given = 0;
    for (size_t i = 2; i < line->count; i++) {
        int option = pmc_choice_find(options, line->words[i], error);
        if (option < 0)
            return false;
        if (given & 1U << option)
            return pmc_fail(error, PMC_INVALID, "keep one", "%s is given twice", options[option]);
        given |= 1U << option;
        if (option == CLEAR_ON_READ) {
            mmr->clear_on_read = true;
            continue;
        }
        i++;
        const char *value = i < line->count ? line->words[i] : "";
        if (option == WIDTH && !parse_width(value, mmr, error))
            return false;
        if (option == KIND && !parse_kind(value, mmr, error))
            return false;
    }
    return true;
}

static bool check_offset(const struct pmc_mmr *mmr, uint64_t size, struct pmc_error *error)
{
    unsigned bytes = mmr->width > 32 ? 8 : 4;
    if (mmr->address % bytes != 0)
        return pmc_fail(error, PMC_INVALID, "correct the offset or the width",
                        "%s at %s is not aligned to %u bytes", mmr->name, PMC_HEX(mmr->address),
                        bytes);
    if (size < bytes || mmr->address > size - bytes)
        return pmc_fail(error, PMC_INVALID, "give an offset in the mapped file, not a bus address",
                        "%s at %s lies outside the mapping, which ends at %s", mmr->name,
                        PMC_HEX(mmr->address), PMC_HEX(size));
    return true;
}

static bool same_register(const struct pmc_mmr *a, const struct pmc_mmr *b)
{
    return a->address == b->address && a->width == b->width && a->kind == b->kind &&
           a->clear_on_read == b->clear_on_read;
}

static bool parse_register(struct pmc_registers *catalogue, const struct map_line *line,
                           unsigned number, const struct pmc_map_rules *rules,
                           struct pmc_error *error)
{
    struct pmc_mmr mmr = {
        .name = line->words[0], .line = number, .like_a_sum = is_like_a_sum(line)};
    mmr.kind = rules->kind_of ? rules->kind_of(mmr.name) : PMC_MMR_COUNTER;
    if (!parse_name(mmr.name, error) || !parse_address(line, &mmr.address, error) ||
        !parse_options(line, &mmr, error))
        return false;
    if (!mmr.width && mmr.kind == PMC_MMR_COUNTER && rules->width_of)
        mmr.width = rules->width_of(mmr.name);
    if (!mmr.width)
        mmr.width = mmr.kind == PMC_MMR_COUNTER ? rules->counter_width : rules->other_width;
    if (rules->size && !check_offset(&mmr, rules->size, error))
        return false;

    const struct pmc_mmr *earlier = pmc_registers_find(catalogue, mmr.name);
    if (earlier && same_register(earlier, &mmr))
        return true;
    if (earlier)
        return pmc_fail(error, PMC_INVALID, "keep one of the two lines",
                        "%s is something else on line %u", mmr.name, earlier->line);
    int result = rules->add ? rules->add(catalogue, mmr, rules->data)
                            : pmc_registers_add(catalogue, mmr, (struct pmc_mmr_place){0});
    if (result == E2BIG)
        return pmc_fail(error, PMC_INVALID, "split the map between devices",
                        "a device can have %d registers at most", PMC_MMR_LIMIT);
    if (result)
        return pmc_fail_memory(error);
    return true;
}

static bool on_line(unsigned number, struct pmc_error *error)
{
    return pmc_fail(error, error->kind, error->hint, "line %u: %s", number, error->detail);
}

/* Returns the start of the next line. */
static char *take_line(char *text, struct map_line *line)
{
    char *end = text + strcspn(text, "\r\n");
    char *next = end;
    if (*next == '\r')
        next++;
    if (*next == '\n')
        next++;
    *end = '\0';
    split(text, line);
    return next;
}

static bool parse_lines(struct pmc_registers *catalogue, char *text,
                        const struct pmc_map_rules *rules, struct pmc_error *error)
{
    bool in_title = true;
    unsigned doubtful = 0; /* a title or a mistake: only a header below it settles which */
    for (unsigned number = 1; *text; number++) {
        struct map_line line;
        text = take_line(text, &line);
        if (is_rule(&line))
            continue;
        if (in_title && !has_address(&line)) {
            if (is_header(&line))
                doubtful = 0;
            else if (!doubtful && !is_prose(&line))
                doubtful = number;
            continue;
        }
        if (doubtful)
            break;
        in_title = false;
        if (parse_register(catalogue, &line, number, rules, error))
            continue;
        if (is_like_a_sum(&line))
            pmc_error_hint(error, "if it is a spreadsheet's row of totals, delete it");
        return on_line(number, error);
    }
    if (doubtful)
        return pmc_fail(error, PMC_INVALID, LINE_FORM,
                        "line %u: it has no address, in decimal or after 0x", doubtful);
    if (in_title)
        return pmc_fail(error, PMC_INVALID, LINE_FORM, "it names no register");
    return true;
}

bool pmc_map_parse(struct pmc_registers *catalogue, const char *text, size_t length,
                   const struct pmc_map_rules *rules, struct pmc_error *error)
{
    if (memchr(text, '\0', length))
        return pmc_fail(error, PMC_INVALID, "save it as plain text in UTF-8",
                        "it holds NUL bytes, as a file in UTF-16 does");
    char *copy = strndup(text, length);
    if (!copy)
        return pmc_fail_memory(error);
    bool parsed = parse_lines(catalogue, copy + pmc_byte_order_mark(copy), rules, error);
    free(copy);
    return parsed;
}

static int compare_addresses(const void *left, const void *right)
{
    const struct pmc_mmr *a = *(struct pmc_mmr *const *)left, *b = *(struct pmc_mmr *const *)right;
    if (a->address != b->address)
        return a->address > b->address ? 1 : -1;
    return (a > b) - (a < b); /* in the map's order */
}

bool pmc_map_link_aliases(struct pmc_registers *catalogue, struct pmc_error *error)
{
    struct pmc_mmr **sorted = calloc(catalogue->count + 1, sizeof *sorted);
    if (!sorted)
        return pmc_fail_memory(error);
    for (size_t i = 0; i < catalogue->count; i++)
        sorted[i] = &catalogue->mmrs[i];
    qsort(sorted, catalogue->count, sizeof *sorted, compare_addresses);

    bool linked = true;
    for (size_t i = 1; i < catalogue->count && linked; i++) {
        struct pmc_mmr *earlier = sorted[i - 1], *mmr = sorted[i];
        if (same_register(earlier, mmr)) {
            mmr->slot = earlier->slot;
        } else if (earlier->address == mmr->address &&
                   (earlier->clear_on_read || mmr->clear_on_read)) {
            pmc_error_set(error, PMC_INVALID, "give both names the same options",
                          "%s and %s are one register, and reading either would clear the other",
                          earlier->name, mmr->name);
            linked = on_line(PMC_MAX(earlier->line, mmr->line), error);
        }
    }
    free(sorted);
    return linked;
}
