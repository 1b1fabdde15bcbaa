/* pmcctl: the client of pmc_exporter. */
#include <curl/curl.h>
#include <locale.h>

#include "exporter/common/version.h"
#include "exporter/pmcctl/commands/commands.h"

static int dispatch(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const struct pmc_command *command = invocation->command;
    struct pmc_error error;

    if (pmc_setting(invocation, "version")) {
        printf("pmcctl %s (revision %s)\n", pmc_version, pmc_revision);
        return 0;
    }
    if (!command || pmc_setting(invocation, "help")) {
        pmc_help_print(invocation);
        return pmc_setting(invocation, "help") ? 0 : PMC_EXIT_USAGE;
    }
    if (!pmc_fleet_init(fleet, invocation, &error))
        return pmc_print_error(&error);
    return command->run ? command->run(invocation, fleet) : pmc_run_request(invocation, fleet);
}

int main(int argc, char **argv)
{
    struct pmc_invocation invocation = {.commands = pmc_commands};
    struct pmc_fleet fleet = {0};
    struct pmc_error error;
    int status;

    setlocale(LC_CTYPE, "");
    setvbuf(stderr, NULL, _IOLBF, 0); /* whole lines, where many ranks share it */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (pmc_invocation_parse(&invocation, argc > 0 ? argv + 1 : argv, &error))
        status = dispatch(&invocation, &fleet);
    else
        status = pmc_print_error(&error);
    pmc_fleet_free(&fleet);
    pmc_invocation_free(&invocation);
    curl_global_cleanup();

    if (fflush(stdout) || ferror(stdout)) {
        pmc_error_set(&error, PMC_INTERNAL, "check where the output goes", "cannot write: %m");
        return pmc_print_error(&error);
    }
    return status;
}
