/* The catalogue of events, metrics and presets. */
#include "api.h"
#include "pmc/metric.h"
#include "pmc/preset.h"

bool pmc_list_pmus(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, pmc_catalogue_pmus(call->daemon->catalogue));
}

bool pmc_list_events(struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_event_query query = {
        .pmu = call->query.pmu,
        .match = call->query.match,
        .offset = call->query.offset,
        .limit = call->query.limit,
    };

    return pmc_reply(call, 200, pmc_catalogue_events(call->daemon->catalogue, &query, error));
}

bool pmc_encode_event(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_reply(call, 200,
                     pmc_catalogue_encode(call->daemon->catalogue, call->query.event, error));
}

bool pmc_list_presets(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, pmc_catalogue_presets(call->daemon->catalogue));
}

bool pmc_list_metrics(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_reply(call, 200,
                     pmc_catalogue_metrics(call->daemon->catalogue, call->query.match, error));
}
