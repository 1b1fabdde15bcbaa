/* The commands and their options are tables: the parser, --help and the requests read the same. */
#pragma once

#include "exporter/pmcctl/output/terminal.h"

/* Where a value goes. A route takes the settings that it names in braces. */
enum pmc_place { PMC_IN_BODY, PMC_IN_QUERY, PMC_IN_SETTINGS, PMC_PLACES };

enum pmc_value {
    PMC_VALUE_TEXT,
    PMC_VALUE_TRUE,
    PMC_VALUE_FALSE,
    PMC_VALUE_SWITCH, /* on or off */
    PMC_VALUE_NUMBER,
    PMC_VALUE_DURATION,
    PMC_VALUE_USER,   /* a login name or a uid */
    PMC_VALUE_NAME,   /* of an object or a job */
    PMC_VALUE_DEVICE, /* SOURCE/DEVICE */
    PMC_VALUE_ROUTE,  /* starts with a slash */
    PMC_VALUE_COUNT,  /* how often a flag was given */
    /* These may be repeated. */
    PMC_VALUE_LIST,  /* split on commas, and added to one list */
    PMC_VALUE_LISTS, /* split on commas, as a list of its own */
    PMC_VALUE_PATHS, /* as a list, but slashes shield no comma */
    PMC_VALUE_TEXTS, /* added to one list as it is */
    PMC_VALUE_PAIR,  /* KEY=VALUE, added to one object */
};

/* An option, or an operand if it has no name. A row without a key ends a table. */
struct pmc_option {
    const char *key;
    const char *name;
    const char *argument; /* NULL for a flag; choices are written a|b */
    const char *help;
    char letter;
    bool optional; /* of an operand */
    enum pmc_value value;
    enum pmc_place place;
    int most; /* if not 0, its number is from 1 to this */
    const char *environment;
    const char *numbers_of; /* "-p": another option, which means this one before a bare number */

    /* Where it would have no effect, it is refused. Lists are of long names, between spaces. */
    const char *needs; /* any one of these */
    const char *excludes;
    const char *kind; /* "slices": the one kind of object that it is for */
};

/* Another program's option that we lack. A row without a name ends a table. */
struct pmc_lacked_option {
    const char *name;
    char letter;
    const char *instead; /* the nearest thing that we have */
};

struct pmc_fleet;
struct pmc_invocation;

struct pmc_command {
    const char *name; /* one word or two */
    const char *summary;
    const char *examples; /* a line each, without the leading "pmcctl " */
    const struct pmc_option *operands;
    const struct pmc_option *options[5];
    const struct pmc_lacked_option *lacks;
    const char *kind;    /* "groups": the kind of object that it acts on ... */
    bool any_kind;       /* ... unless `slice` or `context` comes first */
    const char *program; /* how the usage shows the program that it runs, if it takes one */

    const char *method; /* NULL: PUT when there is something to send, else GET */
    const char *route;  /* under /api/v1/ */
    const struct pmc_table_view *const *views;
    /* In place of sending that request and showing the answer. Returns the exit status. */
    int (*run)(const struct pmc_invocation *invocation, struct pmc_fleet *fleet);
};

struct pmc_invocation {
    const struct pmc_command *const *commands; /* the table to choose from, which NULL ends */
    const struct pmc_command *command;         /* NULL if none was named */
    const char *kind;                          /* as the user chose it, or NULL */
    json_t *values[PMC_PLACES];
    json_t *given;  /* its keys are the long names of the options on the command line */
    char **program; /* or NULL */
};

/* Takes an invocation that has only its `commands`. Free it whether or not this succeeds. */
bool pmc_invocation_parse(struct pmc_invocation *invocation, char **words, struct pmc_error *error);
void pmc_invocation_free(struct pmc_invocation *invocation);

/* Refuses options that do not go together, and those that would have no effect. */
bool pmc_invocation_check(const struct pmc_invocation *invocation, struct pmc_error *error);
/* "groups", "slices" or "contexts": what the command acts on. */
const char *pmc_invocation_kind(const struct pmc_invocation *invocation);

/* "groups" for the `length` bytes of "group" or "groups", and so on; or NULL. */
const char *pmc_kind_named(const char *word, size_t length);

/* Converts what the user typed, and puts it in its place. */
bool pmc_option_store(const struct pmc_option *option, const char *text, json_t *place,
                      struct pmc_error *error);

/* Of its command, or of them all if it names none. */
void pmc_help_print(const struct pmc_invocation *invocation);
/* "read NAME" */
void pmc_usage_print(FILE *out, const struct pmc_command *command);

static inline json_t *pmc_setting(const struct pmc_invocation *invocation, const char *key)
{
    return json_object_get(invocation->values[PMC_IN_SETTINGS], key);
}

static inline const char *pmc_setting_text(const struct pmc_invocation *invocation, const char *key)
{
    return json_string_value(pmc_setting(invocation, key));
}

/* A duration setting, which the parser has checked. */
int64_t pmc_setting_duration(const struct pmc_invocation *invocation, const char *key,
                             int64_t fallback);
