/* --help, from the tables. The completion and the man page read this too. */
#include <string.h>

#include "options.h"

enum { COMMAND_WIDTH = 18, OPTION_WIDTH = 32 };

/* Ends a row that has `used` columns so far, on a line of its own if there is no room. */
static void print_beside(int used, int width, const char *text)
{
    if (used > width - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", width - used, "", text);
}

static void print_options(const struct pmc_option *option)
{
    for (; option && option->key; option++) {
        int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

        used += printf("--%s", option->name);
        if (option->argument)
            used += printf(" %s", option->argument);
        print_beside(used, OPTION_WIDTH, option->help);
    }
}

static void print_examples(const char *lines)
{
    puts("\nExamples:");
    while (*lines) {
        int length = strcspn(lines, "\n");

        printf("  pmcctl %.*s\n", length, lines);
        lines += length;
        lines += strspn(lines, "\n");
    }
}

void pmc_usage_print(FILE *out, const struct pmc_command *command)
{
    fprintf(out, "%s%s", command->any_kind ? "[slice|context] " : "", command->name);
    for (const struct pmc_option *row = command->operands; row && row->key; row++)
        fprintf(out, row->optional ? " [%s]%s" : " %s%s", row->argument,
                row->value >= PMC_VALUE_LIST ? "..." : "");
    if (command->options[0])
        fputs(" [OPTION]...", out);
    if (command->program)
        fprintf(out, " %s", command->program);
}

static void print_overview(const struct pmc_command *const *commands)
{
    puts("Usage: pmcctl COMMAND [OPTION]...\n\n"
         "Arms and reads the performance counters of a pmc_exporter, on one node or many.\n\n"
         "Commands:");
    for (size_t i = 0; commands[i]; i++) {
        int used = printf("  %s%s", commands[i]->name, commands[i]->any_kind ? " *" : "");

        print_beside(used, COMMAND_WIDTH, commands[i]->summary);
    }
    puts("\n* Put `slice` or `context` first to act on one of those: pmcctl slice read NAME\n\n"
         "Options of every command:");
    print_options(pmc_global_options);
    print_examples("doctor\n"
                   "arm faults -e page-faults,major-faults\n"
                   "read faults\n"
                   "stat -- make -j8\n"
                   "list --hosts 'node[001-128]' --ca-file ca.pem --token-file token");
    puts("\n`pmcctl COMMAND --help` shows a command's own options and examples.");
}

void pmc_help_print(const struct pmc_invocation *invocation)
{
    const struct pmc_command *command = invocation->command;

    if (!command) {
        print_overview(invocation->commands);
        return;
    }
    fputs("Usage: pmcctl ", stdout);
    pmc_usage_print(stdout, command);
    printf("\n\n%s.\n%s", command->summary, command->options[0] ? "\nOptions:\n" : "");
    for (size_t table = 0; table < PMC_COUNT(command->options); table++)
        print_options(command->options[table]);
    print_examples(command->examples);
    puts("\n`pmcctl --help` shows the options of every command, such as --json and --hosts.");
}
