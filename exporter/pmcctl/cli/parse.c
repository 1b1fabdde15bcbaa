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
    const struct pmc_command *const *commands;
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
    char separator = ':';

    for (size_t i = 0; parser->commands[i]; i++) {
        const char *second = second_word(parser, parser->prefix, parser->commands[i]);
        size_t used = strlen(hint);

        if (!second)
            continue;
        snprintf(hint + used, sizeof hint - used, "%c %s", separator, second);
        separator = ',';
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
    for (size_t i = 0; parser->commands[i]; i++)
        if (!strchr(parser->commands[i]->name, ' '))
            pmc_suggestions_offer(&suggestions, parser->commands[i]->name);
    pmc_error_set(error, PMC_INVALID, "`pmcctl --help` lists the commands",
                  "no command is called \"%s\"", word);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

static bool take_first_word(struct parser *parser, const char *word, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;

    if (!strcmp(word, "help"))
        return !json_object_set(invocation->values[PMC_IN_SETTINGS], "help", json_true()) ||
               pmc_fail_memory(error);
    for (size_t i = 0; i < PMC_COUNT(kinds); i++)
        if (!strcmp(word, kinds[i].word))
            invocation->kind = kinds[i].plural;

    for (size_t i = 0; parser->commands[i]; i++) {
        if (second_word(parser, word, parser->commands[i])) {
            parser->prefix = word;
            return true;
        }
        if (!strcmp(parser->commands[i]->name, word)) {
            invocation->command = parser->commands[i];
            return true;
        }
    }
    return refuse_first_word(parser, word, error);
}

static bool take_second_word(struct parser *parser, const char *word, struct pmc_error *error)
{
    for (size_t i = 0; parser->commands[i]; i++) {
        const char *second = second_word(parser, parser->prefix, parser->commands[i]);

        if (second && !strcmp(second, word)) {
            parser->invocation->command = parser->commands[i];
            return true;
        }
    }
    return refuse_second_word(parser, word, error);
}

/* `name` is "--long" or "-l". No abbreviations: they break scripts when an option is added. */
static const struct pmc_option *find_option(const struct pmc_command *command, const char *name,
                                            struct pmc_suggestions *suggestions)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = pmc_option_table(command, table)); table++)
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

/* -p names a preset here and a pid in perf. No preset is called by a number. */
static const struct pmc_option *option_for_number(const struct pmc_command *command,
                                                  const char *name, const char *text)
{
    const struct pmc_option *option;

    if (!text || !*text || text[strspn(text, "0123456789,")])
        return NULL;
    for (size_t table = 0; (option = pmc_option_table(command, table)); table++)
        for (; option->key; option++)
            if (option->numbers_of && !strcmp(option->numbers_of, name))
                return option;
    return NULL;
}

static const struct pmc_lacked_option *find_lacked(const struct pmc_command *command,
                                                   const char *name)
{
    for (const struct pmc_lacked_option *row = command->lacks; row && row->name; row++)
        if (name[1] == '-' ? !strcmp(name + 2, row->name) : name[1] == row->letter)
            return row;
    return NULL;
}

/* `arm --workload` is `slice arm` with a word forgotten. */
static const struct pmc_command *sibling_with_option(const struct parser *parser, const char *name)
{
    for (size_t i = 0; parser->commands[i]; i++) {
        const struct pmc_command *other = parser->commands[i];
        const char *space = strchr(other->name, ' ');

        if (space && !strcmp(space + 1, parser->invocation->command->name) &&
            find_option(other, name, NULL))
            return other;
    }
    return NULL;
}

static bool refuse_option(const struct parser *parser, const char *name,
                          const struct pmc_suggestions *suggestions, struct pmc_error *error)
{
    const struct pmc_command *command = parser->invocation->command;
    const struct pmc_command *sibling = command ? sibling_with_option(parser, name) : NULL;
    const struct pmc_lacked_option *lacked = command ? find_lacked(command, name) : NULL;

    if (lacked)
        return pmc_fail(error, PMC_INVALID, lacked->instead, "%s: pmcctl %s lacks perf's --%s",
                        name, command->name, lacked->name);
    pmc_error_set(error, PMC_INVALID, "a command's own options go after it; see `pmcctl --help`",
                  "no option is called %s", name);
    if (sibling) {
        pmc_error_hint(error, "it belongs to `pmcctl %s`", sibling->name);
        return false;
    }
    if (command)
        pmc_error_hint(error, "`pmcctl %s --help` lists the options", command->name);
    pmc_suggestions_hint(suggestions, error);
    return false;
}

/* `text` is what is joined to the option's name, or NULL; then its value is the next word. */
static bool store_option(struct parser *parser, const struct pmc_option *option, const char *name,
                         const char *text, struct pmc_error *error)
{
    struct pmc_invocation *invocation = parser->invocation;

    if (option->argument && !text) {
        if (!*parser->words || !strncmp(*parser->words, "--", 2)) {
            pmc_error_set(error, PMC_INVALID, "", "%s needs a value", name);
            pmc_error_hint(error, "write %s %s", name, option->argument);
            return false;
        }
        text = *parser->words++;
    }
    option = option_for_number(invocation->command, name, text) ?: option;
    json_object_set(invocation->given, option->name, json_true());
    return pmc_option_store(option, text, invocation->values[option->place], error) ||
           pmc_fail_within(error, "%s", name);
}

/* `word` is what follows the first dash. */
static bool take_option(struct parser *parser, const char *word, struct pmc_error *error)
{
    bool is_long = *word == '-';
    size_t length = is_long ? strcspn(word, "=") : 1;
    const char *joined = NULL;
    char name[WORD_SIZE];
    struct pmc_suggestions suggestions = {.wanted = name};
    const struct pmc_option *option;

    if (word[length])
        joined = is_long ? word + length + strlen("=") : word + length;
    snprintf(name, sizeof name, "-%.*s", (int)length, word);
    option = find_option(parser->invocation->command, name, &suggestions);
    if (!option)
        return refuse_option(parser, name, &suggestions, error);
    if (option->argument || !joined)
        return store_option(parser, option, name, joined, error);
    if (is_long || !isalpha((unsigned char)*joined))
        return pmc_fail(error, PMC_INVALID, "give it alone", "%s takes no value", name);
    /* -ae is -a -e. */
    return store_option(parser, option, name, NULL, error) && take_option(parser, joined, error);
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
        else if (!invocation->command && !parser->prefix)
            taken = take_first_word(parser, word, error);
        else if (!invocation->command)
            taken = take_second_word(parser, word, error);
        else if (invocation->command->program &&
                 (parser->options_ended || !invocation->command->operands))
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
    return true;
}

static bool take_environment(struct pmc_invocation *invocation, struct pmc_error *error)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = pmc_option_table(invocation->command, table)); table++)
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
    if (!(invocation->given = json_object()))
        return pmc_fail_memory(error);
    if (!take_words(&parser, error))
        return false;
    if (pmc_setting(invocation, "help") || pmc_setting(invocation, "version"))
        return true;
    return check_complete(&parser, error) && take_environment(invocation, error) &&
           pmc_invocation_check(invocation, error);
}

void pmc_invocation_free(struct pmc_invocation *invocation)
{
    for (size_t place = 0; place < PMC_PLACES; place++)
        json_decref(invocation->values[place]);
    json_decref(invocation->given);
}
