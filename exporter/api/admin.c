/* The daemon's own controls: reload, pause and the log level. */
#include "change.h"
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

static bool reply_reloaded(struct pmc_call *call, PMC_UNUSED struct pmc_change *change,
                           PMC_UNUSED struct pmc_error *error)
{
    return pmc_reply(call, 200, json_pack("{s:b}", "reloaded", true));
}

bool pmc_post_reload(struct pmc_call *call, struct pmc_error *error)
{
    return pmc_daemon_reload(call->daemon, error) &&
           pmc_change_await(call,
                            (struct pmc_change){.apply = reply_reloaded, .unsaved = reply_reloaded},
                            error);
}

bool pmc_get_pause(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    const struct pmc_timer *pause = &call->daemon->registry.pause;

    return pmc_reply(call, 200,
                     json_pack("{s:b, s:o*}", "paused", pause->due != 0, "expires_in_seconds",
                               pmc_timer_json(pause)));
}

static bool apply_pause(struct pmc_call *call, struct pmc_change *change, struct pmc_error *error)
{
    pmc_registry_pause(&call->daemon->registry, change->value);
    call->response->status = 204;
    return !change->value || pmc_get_pause(call, error);
}

static bool pause_until(struct pmc_call *call, int64_t due, struct pmc_error *error)
{
    struct pmc_key key = pmc_key_of(PMC_KEY_PAUSE, NULL);

    return pmc_change_must_wait(call, key) ||
           pmc_change_propose(call, key, pmc_record_of_deadline(due),
                              (struct pmc_change){.apply = apply_pause, .value = due}, error);
}

bool pmc_put_pause(struct pmc_call *call, struct pmc_error *error)
{
    int64_t ttl;

    return pmc_spec_take(pmc_pause_fields, call->body, &ttl, error) &&
           pause_until(call, pmc_now() + ttl, error);
}

bool pmc_delete_pause(struct pmc_call *call, struct pmc_error *error)
{
    return pause_until(call, 0, error);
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
