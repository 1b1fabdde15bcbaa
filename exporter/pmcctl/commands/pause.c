/* pmcctl pause: frees the PMU for another profiler. */
#include "child.h"
#include "commands.h"
#include "pmc/duration.h"

/* With a command the ttl is short and renewed, so that counting resumes even if we are killed. */
#define TTL_ALONE        (10 * PMC_MINUTE)
#define TTL_WITH_COMMAND (30 * PMC_SECOND)
enum { RENEWALS_PER_TTL = 3 };

static bool pause_fleet(struct pmc_fleet *fleet, int64_t ttl)
{
    json_t *body = json_pack("{ss}", "ttl", PMC_DURATION(ttl));
    bool paused = pmc_fleet_call(fleet, "PUT", "pause", body);

    json_decref(body);
    return paused;
}

static int pause_around(struct pmc_fleet *fleet, char **program, int64_t ttl)
{
    struct pmc_child child;
    struct pmc_error error;

    pmc_child_init(&child, program);
    if (!pmc_child_hold(&child, &error))
        return pmc_print_error(&error);
    if (!pause_fleet(fleet, ttl)) {
        pmc_child_cancel(&child);
        pmc_fleet_print_failures(fleet);
        pmc_fleet_call(fleet, "DELETE", "pause", NULL);
        return PMC_EXIT_FAILURE;
    }

    fleet->options.shows_progress = false; /* the terminal is the command's now */
    if (pmc_child_release(&child))
        while (!pmc_child_wait(&child, ttl / RENEWALS_PER_TTL))
            if (!pause_fleet(fleet, ttl))
                pmc_fleet_print_failures(fleet);
    pmc_child_reap(&child);

    if (pmc_fleet_call(fleet, "DELETE", "pause", NULL))
        return child.status;
    pmc_fleet_print_failures(fleet);
    fprintf(stderr, "pmcctl: counting resumes by itself within %s\n", PMC_DURATION(ttl));
    return child.status ? child.status : PMC_EXIT_FAILURE;
}

int pmc_run_pause(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    int64_t ttl =
        pmc_setting_duration(invocation, "ttl", invocation->program ? TTL_WITH_COMMAND : TTL_ALONE);

    if (invocation->program)
        return pause_around(fleet, invocation->program, ttl);
    pause_fleet(fleet, ttl);
    return pmc_report(stdout, invocation, fleet, PMC_VIEWS(&pmc_view_pause));
}
