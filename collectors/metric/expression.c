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
    bool found = peek(parser) == character;

    parser->at += found;
    return found;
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
        in_terms ^= *at == '@';
    }
}

static bool take_word(struct expression_parser *parser, const char *word)
{
    size_t length = strlen(word);
    bool found =
        peek(parser) && strncmp(parser->at, word, length) == 0 && name_length(parser->at) == length;

    parser->at += found ? length : 0;
    return found;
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

static int parse_call(struct expression_parser *parser, enum pmc_operation operation)
{
    int first, second;

    if (!take(parser, '('))
        return expected(parser, "(");
    if (operation < PMC_OP_MIN) {
        first = parse_name(parser, operation);
    } else if ((first = parse_conditional(parser)) != FAILED) {
        second = take(parser, ',') ? parse_conditional(parser) : expected(parser, "a comma");
        first = second == FAILED
                    ? FAILED
                    : add(parser, (struct pmc_node){operation, .operands = {first, second}});
    }
    return first == FAILED || take(parser, ')') ? first : expected(parser, ")");
}

static int parse_operand(struct expression_parser *parser)
{
    bool negative = false;
    int node = FAILED;
    char *end;

    while (take(parser, '-'))
        negative = !negative;

    double number = strtod(parser->at, &end);
    size_t function = 0;

    while (function < PMC_COUNT(functions) && !take_word(parser, functions[function].name))
        function++;
    if (function < PMC_COUNT(functions)) {
        node = parse_call(parser, functions[function].operation);
    } else if (take(parser, '(')) {
        node = parse_conditional(parser);
        node = node == FAILED || take(parser, ')') ? node : expected(parser, "an operator or )");
    } else if (take_word(parser, "NaN")) {
        node = add(parser, (struct pmc_node){PMC_OP_NUMBER, .number = NAN});
    } else if ((isdigit((unsigned char)*parser->at) || *parser->at == '.') &&
               !is_name_character(*end)) {
        parser->at = end;
        node = add(parser, (struct pmc_node){PMC_OP_NUMBER, .number = number});
    } else {
        node = parse_name(parser, *parser->at == '#' ? PMC_OP_CONSTANT : PMC_OP_NAME);
    }
    return node == FAILED || !negative
               ? node
               : add(parser, (struct pmc_node){PMC_OP_NEGATE, .operands = {node}});
}

static int parse_operators(struct expression_parser *parser, size_t level)
{
    if (level == PMC_COUNT(operators))
        return parse_operand(parser);

    int left = parse_operators(parser, level + 1);
    while (left != FAILED && peek(parser) && strchr(operators[level], *parser->at)) {
        char operation = *parser->at++;
        int right = parse_operators(parser, level + 1);

        left = right == FAILED
                   ? FAILED
                   : add(parser, (struct pmc_node){operation, .operands = {left, right}});
    }
    return left;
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
    if (node != FAILED && take_word(parser, "if")) {
        int condition = parse_operators(parser, 0), otherwise = FAILED;

        if (condition != FAILED)
            otherwise =
                take_word(parser, "else") ? parse_conditional(parser) : expected(parser, "else");
        node = otherwise == FAILED
                   ? FAILED
                   : add(parser,
                         (struct pmc_node){PMC_OP_IF, .operands = {condition, node, otherwise}});
    }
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
    if (parse_conditional(&parser) == FAILED ||
        (peek(&parser) && expected(&parser, "an operator"))) {
        free(parser.expression);
        return NULL;
    }
    return parser.expression;
}

double pmc_operate(unsigned operation, double a, double b, double c)
{
    if (operation == PMC_OP_NEGATE)
        return -a;
    if (operation == PMC_OP_IF)
        return isnan(a) ? NAN : a != 0 ? b : c;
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

double pmc_metric_value(const struct pmc_metric *metric, const double *counts, double seconds)
{
    const struct pmc_expression *expression = metric->expression;
    double values[PMC_MAX_NODES], value = NAN;

    values[0] = 0; /* an operand that is not used is node 0 */
    for (size_t i = 0; !metric->fault && i < expression->count; i++) {
        const struct pmc_node *node = &expression->nodes[i];
        const uint16_t *operands = node->operands;

        if (node->operation == PMC_OP_NUMBER)
            value = node->number;
        else if (node->operation == PMC_OP_COUNT)
            value = counts[metric->inputs[operands[0]]];
        else if (node->operation == PMC_OP_SECONDS)
            value = seconds;
        else
            value = pmc_operate(node->operation, values[operands[0]], values[operands[1]],
                                values[operands[2]]);
        values[i] = value;
    }
    return isfinite(value) ? value : NAN;
}
