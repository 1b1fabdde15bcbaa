/* The daemon's own controls: reload, pause and the log level. */
#include "api.h"
#include "pmc/duration.h"
#include "pmc/log.h"

/* With a default, so that a forgotten pause cannot blind a node for good. */
const struct pmc_field pmc_pause_fields[] = {
    {.name = "ttl",
     .type = PMC_FIELD_DURATION,
     .min = 1,
     .fallback = "\"10m\"",
     .help = "How long until counting resumes."},
    {0},
};

const struct pmc_field pmc_log_fields[] = {
    {.name = "level",
     .type = PMC_FIELD_CHOICE,
     .choices = pmc_log_levels,
     .required = true,
     .help = "The least severe lines to write."},
    {0},
};

bool pmc_post_reload(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_daemon_reload(call->daemon, error) &&
           (pmc_reply(call, 200, json_pack("{s:b}", "reloaded", true)) || pmc_fail_memory(error));
}

bool pmc_get_pause(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    const struct pmc_timer *pause = &call->daemon->registry.pause;

    return pmc_reply(call, 200,
                     json_pack("{s:b, s:o*}", "paused", pause->due != 0, "expires_in_seconds",
                               pmc_timer_json(pause)));
}

static bool pause_until(struct pmc_daemon *daemon, int64_t due, struct pmc_error *error)
{
    struct pmc_timer *pause = &daemon->registry.pause;
    int64_t before = pause->due;
    bool saved;

    /* The timer alone says what is saved; nothing stops or starts until that has worked. */
    pmc_loop_schedule(daemon->host->loop, pause, due);
    saved = pmc_store_save(daemon->store, error);
    pmc_registry_pause(&daemon->registry, saved ? due : before);
    return saved;
}

bool pmc_put_pause(struct pmc_call *call, struct pmc_error *error)
{
    int64_t ttl;

    return pmc_spec_take(pmc_pause_fields, call->body, &ttl, error) &&
           pause_until(call->daemon, pmc_now() + ttl, error) && pmc_get_pause(call, error);
}

bool pmc_delete_pause(struct pmc_call *call, struct pmc_error *error)
{
    call->response->status = 204;
    return pause_until(call->daemon, 0, error);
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
