/* The jobs' reports. */
#include <stdlib.h>
#include <string.h>

#include "change.h"

struct report_call {
    struct pmc_deferred deferred;
    struct pmc_peer *payer; /* NULL for an admin; valid while the client is there */
};

bool pmc_list_reports(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200,
                     json_pack("{s:o}", "reports", pmc_reports_list(call->daemon->reports)));
}

static void respond(void *data, const struct pmc_archive_read *read)
{
    struct report_call *call = data;
    struct pmc_response response = {0};

    if (call->payer && call->deferred.connection)
        pmc_peer_charge(call->payer, read->cpu_time);
    if (read->report)
        pmc_response_text(&response, "application/json", read->report, strlen(read->report));
    else
        pmc_response_problem(&response, &read->error);
    pmc_deferred_respond(&call->deferred, &response);
    free(call);
    pmc_trim_after(response.length);
}

bool pmc_get_report(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_reports *reports = call->daemon->reports;
    struct pmc_waiters *busy = pmc_reports_busy(reports);
    struct report_call *waiting;

    /* Another's report and no report at all get the same answer. */
    if (!pmc_reports_show(reports, call->name, &call->caller))
        return pmc_fail(error, PMC_NOT_FOUND,
                        "ask as the job's user or an admin, on a node where the job had a grant in "
                        "the last 30 days",
                        "there is no report of job %.80s", call->name);
    if (busy)
        return pmc_call_wait(call, busy, error);

    waiting = calloc(1, sizeof *waiting);
    if (!waiting)
        return pmc_fail_memory(error);
    if (!pmc_reports_read(reports, call->name, respond, waiting, error)) {
        free(waiting);
        return false;
    }
    if (call->caller.role != PMC_ROLE_ADMIN)
        waiting->payer = call->request->peer;
    pmc_request_defer(call->request, &waiting->deferred);
    call->deferred = true;
    return true;
}
