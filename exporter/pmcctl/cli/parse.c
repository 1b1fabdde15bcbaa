/* The command line: pmcctl [OPTION]... [KIND] COMMAND [OPERAND | OPTION]... [-- PROGRAM...] */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "pmc/suggest.h"

enum { WORD_SIZE = PMC_SUGGESTION_SIZE };

static const struct {
    const char *word, *plural;
} kinds[] = {{"group", "groups"}, {"slice", "slices"}, {"context", "contexts"}};

struct parser {
    struct pmc_invocation *invocation;
    const struct pmc_command *commands;
    char **words;
    const char *prefix;               /* the first word of a command that has two */
    const struct pmc_option *operand; /* the next one */
    bool options_ended;
};

const char *pmc_kind_named(const char *word, size_t length)
{
    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        if (length >= strlen(kinds[i].word) && !strncmp(word, kinds[i].plural, length))
            return kinds[i].plural;
    return NULL;
}

/* What follows `prefix` in a command's name, or NULL if the two do not go together. */
static const char *second_word(const struct parser *parser, const char *prefix,
                               const struct pmc_command *command)
{
    const char *kind = parser->invocation->kind;
    size_t length = strlen(prefix);

    if (!strncmp(command->name, prefix, length) && command->name[length] == ' ')
        return command->name + length + 1;
    if (kind && !strchr(command->name, ' ') &&
        (command->any_kind || (command->kind && !strcmp(command->kind, kind))))
        return command->name;
    return NULL;
}

static bool refuse_second_word(const struct parser *parser, const char *word,
                               struct pmc_error *error)
{
    char hint[sizeof error->hint] = "use one of";

    for (const struct pmc_command *command = parser->commands; command->name; command++) {
        const char *second = second_word(parser, parser->prefix, command);
        size_t used = strlen(hint);

        if (second)
            snprintf(hint + used, sizeof hint - used, "%c %s", strchr(hint, ':') ? ',' : ':',
                     second);
    }
    if (!word)
        return pmc_fail(error, PMC_INVALID, hint, "\"%s\" needs a second word", parser->prefix);
    return pmc_fail(error, PMC_INVALID, hint, "no command is called \"%s %s\"", parser->prefix,
                    word);
}

static bool refuse_first_word(const struct parser *parser, const char *word,
                              struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = word};

    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        pmc_suggestions_offer(&suggestions, kinds[i].word);
    pmc_suggestions_offer(&suggestions, "mmr");
    for (const struct pmc_command *command = parser->commands; command->name; command++)
        if (!strchr(command->name, ' '))
            pmc_suggestions_offer(&suggestions, command->name);
    pmc_error_set(error, PMC_INVALID, "`pmcctl --help` lists the commands",
                  "no command is called \"%s\"", word);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

static bool take_command(struct parser *parser, const char *word, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;

    if (!parser->prefix && !strcmp(word, "help"))
        return !json_object_set(invocation->values[PMC_IN_SETTINGS], "help", json_true()) ||
               pmc_fail_memory(error);
    for (size_t i = 0; !parser->prefix && i < PMC_COUNT(kinds); i++)
        if (!strcmp(word, kinds[i].word))
            invocation->kind = kinds[i].plural;

    for (const struct pmc_command *command = parser->commands; command->name; command++) {
        const char *second = second_word(parser, parser->prefix ? parser->prefix : word, command);

        if (second && !parser->prefix) {
            parser->prefix = word;
            return true;
        }
        if (!strcmp(parser->prefix ? second ?: "" : command->name, word) && *word) {
            invocation->command = command;
            return true;
        }
    }
    return parser->prefix ? refuse_second_word(parser, word, error)
                          : refuse_first_word(parser, word, error);
}

/* The tables that a command accepts, from 0 until NULL. */
static const struct pmc_option *table_of(const struct pmc_command *command, size_t index)
{
    if (index == 0)
        return pmc_global_options;
    return command && index <= PMC_COUNT(command->options) ? command->options[index - 1] : NULL;
}

/* `name` is "--long" or "-l". No abbreviations: they break scripts when an option is added. */
static const struct pmc_option *find_option(const struct pmc_command *command, const char *name,
                                            struct pmc_suggestions *suggestions)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = table_of(command, table)); table++)
        for (; option->key; option++) {
            char spelled[WORD_SIZE];

            snprintf(spelled, sizeof spelled, "--%s", option->name);
            if (!strcmp(name, spelled) || name[1] == option->letter)
                return option;
            if (suggestions)
                pmc_suggestions_offer(suggestions, spelled);
        }
    return NULL;
}

/* -p is a preset's letter here and a pid's in perf. No preset starts with a digit. */
static const struct pmc_option *for_number(const struct pmc_command *command,
                                           const struct pmc_option *usual)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = table_of(command, table)); table++)
        for (; option->key; option++)
            if (option->number_letter == usual->letter)
                return option;
    return usual;
}

static bool refuse_option(const struct parser *parser, const char *name,
                          const struct pmc_suggestions *suggestions, struct pmc_error *error)
{
    const struct pmc_command *command = parser->invocation->command;

    pmc_error_set(error, PMC_INVALID, "a command's own options go after it; see `pmcctl --help`",
                  "no option is called %s", name);
    if (command)
        pmc_error_hint(error, "`pmcctl %s --help` lists the options", command->name);
    /* `arm --workload` is `slice arm` with a word forgotten. */
    for (const struct pmc_command *other = parser->commands; command && other->name; other++) {
        const char *space = strchr(other->name, ' ');

        if (space && !strcmp(space + 1, command->name) && find_option(other, name, NULL)) {
            pmc_error_hint(error, "it belongs to `pmcctl %s`", other->name);
            return false;
        }
    }
    pmc_suggestions_hint(suggestions, error);
    return false;
}

/* `word` is what follows the first dash. */
static bool take_option(struct parser *parser, const char *word, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;
    bool is_long = *word == '-';
    size_t length = is_long ? strcspn(word, "=") : 1;
    const char *text = word[length] ? word + length + is_long : NULL;
    char name[WORD_SIZE];
    struct pmc_suggestions suggestions = {.wanted = name};
    const struct pmc_option *option;

    snprintf(name, sizeof name, "-%.*s", (int)length, word);
    if (!(option = find_option(invocation->command, name, &suggestions)))
        return refuse_option(parser, name, &suggestions, error);
    if (!option->argument && text && (is_long || !isalpha((unsigned char)*text)))
        return pmc_fail(error, PMC_INVALID, "give it alone", "%s takes no value", name);
    if (option->argument && !text) {
        if (!*parser->words || !strncmp(*parser->words, "--", 2)) {
            pmc_error_set(error, PMC_INVALID, "", "%s needs a value", name);
            pmc_error_hint(error, "write %s %s", name, option->argument);
            return false;
        }
        text = *parser->words++;
    }
    if (!is_long && text && isdigit((unsigned char)*text))
        option = for_number(invocation->command, option);
    if (!pmc_option_store(option, text, invocation->values[option->place], error))
        return pmc_fail_within(error, "%s", name);
    return option->argument || !text || take_option(parser, text, error); /* -ae is -a -e */
}

static bool refuse_usage(const struct pmc_command *command, struct pmc_error *error)
{
    FILE *hint = fmemopen(error->hint, sizeof error->hint, "w");

    if (hint) {
        fputs("pmcctl ", hint);
        pmc_usage_print(hint, command);
        fclose(hint);
    }
    return false;
}

static bool take_operand(struct parser *parser, const char *word, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;
    const struct pmc_option *operand =
        parser->operand ? parser->operand : invocation->command->operands;

    if (!operand || !operand->key) {
        pmc_error_set(error, PMC_INVALID, "", "\"%s\" is one word too many", word);
        return refuse_usage(invocation->command, error);
    }
    parser->operand = operand->value >= PMC_VALUE_LIST ? operand : operand + 1;
    return pmc_option_store(operand, word, invocation->values[operand->place], error) ||
           pmc_fail_within(error, "%s", operand->argument);
}

static bool take_words(struct parser *parser, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;
    bool taken = true;

    while (taken && *parser->words && !invocation->program) {
        const char *word = *parser->words++;

        if (!parser->options_ended && !strcmp(word, "--"))
            parser->options_ended = true;
        else if (!parser->options_ended && word[0] == '-' && word[1])
            taken = take_option(parser, word + 1, error);
        else if (!invocation->command)
            taken = take_command(parser, word, error);
        else if (invocation->command->program)
            invocation->program = parser->words - 1;
        else
            taken = take_operand(parser, word, error);
    }
    return taken;
}

static bool check_complete(const struct parser *parser, struct pmc_error *error)
{
    const struct pmc_invocation *invocation = parser->invocation;
    const struct pmc_command *command = invocation->command;
    const char *missing = NULL;

    if (!command)
        return !parser->prefix || refuse_second_word(parser, NULL, error);
    for (const struct pmc_option *row = command->operands; !missing && row && row->key; row++)
        if (!row->optional && !json_object_get(invocation->values[row->place], row->key))
            missing = row->argument;
    if (command->program && !invocation->program &&
        (command->program[0] != '[' || parser->options_ended))
        missing = "COMMAND";
    if (missing) {
        pmc_error_set(error, PMC_INVALID, "", "%s is missing", missing);
        return refuse_usage(command, error);
    }
    if (!!pmc_setting(invocation, "socket") + !!pmc_setting(invocation, "url") +
            !!pmc_setting(invocation, "hosts") >
        1)
        return pmc_fail(error, PMC_INVALID, "keep one of them",
                        "--socket, --url and --hosts exclude each other");
    return true;
}

static bool take_environment(struct pmc_invocation *invocation, struct pmc_error *error)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = table_of(invocation->command, table)); table++)
        for (; option->key; option++) {
            const char *text = option->environment ? getenv(option->environment) : NULL;
            json_t *place = invocation->values[option->place];

            if (text && *text && !json_object_get(place, option->key) &&
                !pmc_option_store(option, text, place, error))
                return pmc_fail_within(error, "%s", option->environment);
        }
    return true;
}

bool pmc_invocation_parse(struct pmc_invocation *invocation, char **words, struct pmc_error *error)
{
    struct parser parser = {invocation, invocation->commands, .words = words};

    for (size_t place = 0; place < PMC_PLACES; place++)
        if (!(invocation->values[place] = json_object()))
            return pmc_fail_memory(error);
    if (!take_words(&parser, error))
        return false;
    if (pmc_setting(invocation, "help") || pmc_setting(invocation, "version"))
        return true;
    return check_complete(&parser, error) && take_environment(invocation, error);
}

void pmc_invocation_free(struct pmc_invocation *invocation)
{
    for (size_t place = 0; place < PMC_PLACES; place++)
        json_decref(invocation->values[place]);
}
