/* The daemon's own controls: reload and the log level. */
#include "change.h"
#include "pmc/log.h"

const struct pmc_field pmc_log_fields[] = {
    {.name = "level",
     .type = PMC_FIELD_CHOICE,
     .choices = pmc_log_levels,
     .required = true,
     .help = "The least severe lines to write."},
    {0},
};

static bool reply_reloaded(struct pmc_call *call, PMC_UNUSED struct pmc_change *change,
                           PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, json_pack("{s:b}", "reloaded", true));
}

bool pmc_post_reload(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_change change = {.apply = reply_reloaded, .unsaved = reply_reloaded};
    struct pmc_waiters *busy;

    if (pmc_daemon_reload(call->daemon, &busy, error))
        return pmc_change_await(call, change, error);
    return busy && pmc_call_wait(call, busy, error);
}

bool pmc_get_log(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, json_pack("{s:s}", "level", pmc_log_levels[pmc_log_get_level()]));
}

bool pmc_put_log(struct pmc_call *call, struct pmc_error *error)
{
    enum pmc_log_level level;

    if (!pmc_spec_take(pmc_log_fields, call->body, &level, error))
        return false;
    pmc_log_set_level(level);
    pmc_nics_set_verbose(call->daemon->nics, level == PMC_DEBUG);
    return pmc_get_log(call, error);
}
