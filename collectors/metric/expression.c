#include "expression.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/metric.h"

#define HINT_SYNTAX                                                                                \
    "write numbers, events and metrics with + - * / and brackets; an event's slashes become @, "   \
    "as in msr@tsc@"

enum { FAILED = -1, LONGEST_GENERIC_NAME = 48 };

struct expression_parser {
    const char *text, *at;
    struct pmc_expression *expression;
    char *names; /* where the next one goes */
    unsigned depth;
    struct pmc_error *error;
};

/* From the loosest to the tightest. */
static const char *const operators[] = {"|", "^", "&", "<>", "+-", "*/%"};

static const struct {
    const char *name;
    enum pmc_operation operation;
} functions[] = {
    {"min", PMC_OP_MIN},
    {"max", PMC_OP_MAX},
    {"d_ratio", PMC_OP_RATIO},
    {"has_event", PMC_OP_HAS_EVENT},
    {"source_count", PMC_OP_SOURCE_COUNT},
    {"strcmp_cpuid_str", PMC_OP_CPU_ID},
};

static int parse_conditional(struct expression_parser *parser);

/* The next character that is not white space. */
static char peek(struct expression_parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return *parser->at;
}

static unsigned column(struct expression_parser *parser)
{
    peek(parser);
    return parser->at - parser->text + 1;
}

static int expected(struct expression_parser *parser, const char *what)
{
    unsigned char next = peek(parser);
    int length = 0;

    while (length < 24 && isgraph((unsigned char)parser->at[length]))
        length++;
    if (length)
        pmc_error_set(parser->error, PMC_INVALID, HINT_SYNTAX,
                      "column %u: expected %s, not \"%.*s\"", column(parser), what, length,
                      parser->at);
    else
        pmc_error_set(parser->error, PMC_INVALID, next ? "type it again, in ASCII" : HINT_SYNTAX,
                      "column %u: expected %s, not %s", column(parser), what,
                      next ? "this character" : "the end");
    return FAILED;
}

static bool take(struct expression_parser *parser, char character)
{
    if (peek(parser) != character)
        return false;
    parser->at++;
    return true;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("_.:@?", character));
}

/* perf wants page\-faults, but nobody means a subtraction by page-faults. */
static size_t generic_name_length(const char *text)
{
    char name[LONGEST_GENERIC_NAME];
    size_t longest = 0;

    for (size_t length = 0; length < sizeof name; length++) {
        name[length] = '\0';
        if (!isalnum((unsigned char)text[length]) && strchr(name, '-') &&
            pmc_event_is_generic(name))
            longest = length;
        if (!isalnum((unsigned char)text[length]) && text[length] != '-')
            break;
        name[length] = text[length];
    }
    return longest;
}

/* Between a PMU's two @, the backslash before - , and = is optional too. */
static size_t name_length(const char *text)
{
    const char *at = text + generic_name_length(text);

    for (bool in_terms = false;; at++) {
        if (*at == '\\' && at[1] && strchr("-,=", at[1]))
            at++;
        else if (!is_name_character(*at) && !(in_terms && *at && strchr("-,=", *at)))
            return at - text;
        if (*at == '@')
            in_terms = !in_terms;
    }
}

static bool take_word(struct expression_parser *parser, const char *word)
{
    size_t length = strlen(word);

    if (!peek(parser) || strncmp(parser->at, word, length) != 0 ||
        name_length(parser->at) != length)
        return false;
    parser->at += length;
    return true;
}

/* There is room, since each node stands for at least one character. */
static int add(struct expression_parser *parser, struct pmc_node node)
{
    parser->expression->nodes[parser->expression->count] = node;
    return (int)parser->expression->count++;
}

static int parse_name(struct expression_parser *parser, enum pmc_operation operation)
{
    struct pmc_node node = {operation, .column = column(parser), .name = parser->names};
    const char *start = parser->at + (operation == PMC_OP_CONSTANT),
               *end = start + name_length(start);

    if (end == start)
        return expected(parser,
                        operation == PMC_OP_NAME ? "a number, a name or a bracket" : "a name");
    for (; parser->at < end; parser->at++)
        if (*parser->at != '\\')
            *parser->names++ = *parser->at == '@' ? '/' : *parser->at;
    *parser->names++ = '\0';
    return add(parser, node);
}

static int parse_two_arguments(struct expression_parser *parser, enum pmc_operation operation)
{
    int first = parse_conditional(parser);

    if (first == FAILED)
        return FAILED;
    if (!take(parser, ','))
        return expected(parser, "a comma");

    int second = parse_conditional(parser);
    if (second == FAILED)
        return FAILED;
    return add(parser, (struct pmc_node){operation, .operands = {first, second}});
}

static int parse_call(struct expression_parser *parser, enum pmc_operation operation)
{
    if (!take(parser, '('))
        return expected(parser, "(");

    bool takes_name = operation < PMC_OP_MIN;
    int node = takes_name ? parse_name(parser, operation) : parse_two_arguments(parser, operation);
    if (node != FAILED && !take(parser, ')'))
        return expected(parser, ")");
    return node;
}

static int parse_unsigned(struct expression_parser *parser)
{
    char *end;

    for (size_t i = 0; i < PMC_COUNT(functions); i++)
        if (take_word(parser, functions[i].name))
            return parse_call(parser, functions[i].operation);
    if (take(parser, '(')) {
        int node = parse_conditional(parser);

        if (node != FAILED && !take(parser, ')'))
            return expected(parser, "an operator or )");
        return node;
    }
    if (take_word(parser, "NaN"))
        return add(parser, (struct pmc_node){PMC_OP_NUMBER, .number = NAN});

    double number = strtod(parser->at, &end);
    if ((isdigit((unsigned char)*parser->at) || *parser->at == '.') && !is_name_character(*end)) {
        parser->at = end;
        return add(parser, (struct pmc_node){PMC_OP_NUMBER, .number = number});
    }
    return parse_name(parser, *parser->at == '#' ? PMC_OP_CONSTANT : PMC_OP_NAME);
}

static int parse_operand(struct expression_parser *parser)
{
    bool negative = false;

    while (take(parser, '-'))
        negative = !negative;

    int node = parse_unsigned(parser);
    if (node == FAILED || !negative)
        return node;
    return add(parser, (struct pmc_node){PMC_OP_NEGATE, .operands = {node}});
}

static int parse_operators(struct expression_parser *parser, size_t level)
{
    if (level == PMC_COUNT(operators))
        return parse_operand(parser);

    int left = parse_operators(parser, level + 1);
    while (left != FAILED && peek(parser) && strchr(operators[level], *parser->at)) {
        char operation = *parser->at++;
        int right = parse_operators(parser, level + 1);

        if (right == FAILED)
            return FAILED;
        left = add(parser, (struct pmc_node){operation, .operands = {left, right}});
    }
    return left;
}

/* What follows "A if". */
static int parse_choice(struct expression_parser *parser, int chosen)
{
    int condition = parse_operators(parser, 0);

    if (condition == FAILED)
        return FAILED;
    if (!take_word(parser, "else"))
        return expected(parser, "else");

    int otherwise = parse_conditional(parser);
    if (otherwise == FAILED)
        return FAILED;
    return add(parser, (struct pmc_node){PMC_OP_IF, .operands = {condition, chosen, otherwise}});
}

/* "A if CONDITION else B", or just A. */
static int parse_conditional(struct expression_parser *parser)
{
    if (parser->depth++ > PMC_MAX_NESTING) {
        pmc_error_set(parser->error, PMC_INVALID,
                      "give a part a formula of its own, and use its name",
                      "column %u: brackets and conditions nest more than %d deep", column(parser),
                      PMC_MAX_NESTING);
        return FAILED;
    }

    int node = parse_operators(parser, 0);
    if (node != FAILED && take_word(parser, "if"))
        node = parse_choice(parser, node);
    parser->depth--;
    return node;
}

struct pmc_expression *pmc_expression_parse(const char *text, struct pmc_error *error)
{
    size_t length = strlen(text);
    struct expression_parser parser = {text, text, .error = error};

    if (length > PMC_MAX_FORMULA_LENGTH) {
        pmc_error_set(error, PMC_INVALID, "give a part a formula of its own, and use its name",
                      "column %d: a formula has at most %d characters", PMC_MAX_FORMULA_LENGTH + 1,
                      PMC_MAX_FORMULA_LENGTH);
        return NULL;
    }
    /* The names follow the nodes. At worst each character is a node, or a name and its end. */
    parser.expression = malloc(sizeof *parser.expression + length * (sizeof(struct pmc_node) + 2));
    if (!parser.expression) {
        pmc_fail_memory(error);
        return NULL;
    }
    parser.expression->count = 0;
    parser.names = (char *)&parser.expression->nodes[length];

    int whole = parse_conditional(&parser);
    if (whole != FAILED && peek(&parser))
        whole = expected(&parser, "an operator");
    if (whole == FAILED) {
        free(parser.expression);
        return NULL;
    }
    return parser.expression;
}

double pmc_operate(unsigned operation, double a, double b, double c)
{
    if (operation == PMC_OP_NEGATE)
        return -a;
    if (operation == PMC_OP_IF && !isnan(a))
        return a != 0 ? b : c;
    if (isnan(a) || isnan(b))
        return NAN;
    switch (operation) {
    case PMC_OP_MIN:
        return fmin(a, b);
    case PMC_OP_MAX:
        return fmax(a, b);
    case PMC_OP_RATIO:
        return b == 0 ? 0 : a / b;
    case '|':
        return a != 0 || b != 0;
    case '^':
        return (a != 0) != (b != 0);
    case '&':
        return a != 0 && b != 0;
    case '<':
        return a < b;
    case '>':
        return a > b;
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return b == 0 ? NAN : a / b;
    default: /* % is for whole numbers */
        return fmod(trunc(a), trunc(b));
    }
}
