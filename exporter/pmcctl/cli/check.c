/* No option is accepted and then ignored: each row says where it has an effect. */
#include <string.h>

#include "options.h"

enum { NAME_SIZE = 32 };

/* Copies the next name of a list, and steps past it. False after the last. */
static bool next_name(const char **list, char name[NAME_SIZE])
{
    int length;

    if (!*list || sscanf(*list, "%31s%n", name, &length) != 1)
        return false;
    *list += length;
    return true;
}

static bool check_excludes(const struct pmc_invocation *invocation, const struct pmc_option *option,
                           struct pmc_error *error)
{
    const char *list = option->excludes;
    char other[NAME_SIZE];

    while (next_name(&list, other))
        if (json_object_get(invocation->given, other))
            return pmc_fail(error, PMC_INVALID, "keep one of them",
                            "--%s and --%s exclude each other", option->name, other);
    return true;
}

/* What it needs may also come from the environment. */
static bool check_needs(const struct pmc_invocation *invocation, const struct pmc_option *option,
                        struct pmc_error *error)
{
    const char *list = option->needs;
    char other[NAME_SIZE], wanted[4 * NAME_SIZE] = "";

    if (!list)
        return true;
    while (next_name(&list, other)) {
        size_t used = strlen(wanted);

        if (json_object_get(invocation->given, other) || pmc_setting(invocation, other))
            return true;
        snprintf(wanted + used, sizeof wanted - used, "%s--%s", used ? " or " : "", other);
    }
    return pmc_fail(error, PMC_INVALID, "add that, or leave it out",
                    "--%s has no effect without %s", option->name, wanted);
}

static bool check_option(const struct pmc_invocation *invocation, const struct pmc_option *option,
                         struct pmc_error *error)
{
    if (option->kind && strcmp(option->kind, pmc_invocation_kind(invocation)) != 0)
        return pmc_fail(error, PMC_INVALID, "leave it out", "--%s is for %s only", option->name,
                        option->kind);
    return check_excludes(invocation, option, error) && check_needs(invocation, option, error);
}

bool pmc_invocation_check(const struct pmc_invocation *invocation, struct pmc_error *error)
{
    const struct pmc_option *option;

    for (size_t table = 0; (option = pmc_option_table(invocation->command, table)); table++)
        for (; option->key; option++)
            if (json_object_get(invocation->given, option->name) &&
                !check_option(invocation, option, error))
                return false;
    return true;
}

const char *pmc_invocation_kind(const struct pmc_invocation *invocation)
{
    return invocation->kind ? invocation->kind : invocation->command->kind;
}
