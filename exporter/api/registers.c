/* Devices and their registers. */
#include "api.h"

const struct pmc_field pmc_write_fields[] = {
    {.name = "values",
     .type = PMC_FIELD_OBJECT,
     .required = true,
     .help = "Register names to values, or to a filter's fields."},
    {0},
};

#define REQUEST(call)                                                                              \
    (&(struct pmc_mmr_request){(call)->source, (call)->device, (call)->query.nic_addr,             \
                               (call)->mmr_level, (call)->caller.name})

bool pmc_list_devices(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, pmc_nics_list(call->daemon->nics));
}

bool pmc_list_mmrs(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_reply(call, 200,
                     pmc_mmr_list(call->daemon->nics, REQUEST(call), call->query.class,
                                  call->query.match, error));
}

bool pmc_get_mmr(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_reply(call, 200, pmc_mmr_read(call->daemon->nics, REQUEST(call), call->mmr, error));
}

bool pmc_put_mmr(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_reply(
        call, 200, pmc_mmr_write(call->daemon->nics, REQUEST(call), call->mmr, call->body, error));
}

bool pmc_write_context(struct pmc_call *call, struct pmc_error *error)
{
    json_t *values;

    if (!pmc_spec_take(pmc_write_fields, call->body, &values, error))
        return false;
    if (!call->entry->open)
        return pmc_fail(error, PMC_CONFLICT, "read it to learn why", "%s is unavailable",
                        call->name);
    return pmc_reply(call, 200,
                     pmc_context_write(call->entry->object, values, call->caller.name, error));
}
