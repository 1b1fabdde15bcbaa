/* What routes, the guard and handlers share. */
#pragma once

#include <malloc.h>

#include "exporter/daemon/daemon.h"

/* Who may call a route. */
enum pmc_audience {
    PMC_FOR_PROBES,   /* anyone, whatever the web config asks */
    PMC_FOR_ANYONE,   /* behind the web config's password or certificate */
    PMC_FOR_MEASURED, /* the object's owner, or a process that it measures under self_control */
    PMC_FOR_USERS, /* any user on the control socket, or a token; the handler checks whose it is */
    PMC_FOR_OWNER, /* the object's job, or an admin */
    PMC_FOR_JOBS,  /* any job, or an admin; the handler holds the spec against the grant */
    PMC_FOR_READERS, /* the same, with the register level that the job may read */
    PMC_FOR_WRITERS, /* the same, with the level that it may write */
    PMC_FOR_ADMINS,
};

/* Every query parameter there is. A route's table says which of them it takes. */
struct pmc_query {
    bool dry_run, previous;
    const char *job, *pmu, *match, *class, *event, *since, *until;
    int64_t offset, limit, nic_addr;
};

struct pmc_call {
    struct pmc_daemon *daemon;
    const struct pmc_request *request;
    struct pmc_response *response;

    /* From the path: {kind}, {name} or {job}, {source}, {device}, {mmr}. */
    struct pmc_kind_list *list;
    const char *name, *source, *device, *mmr;
    struct pmc_query query;
    json_t *body; /* an object, empty if none was sent */

    /* From the guard. */
    struct pmc_caller caller;
    struct pmc_entry *entry;      /* for the audiences that concern an object */
    enum pmc_mmr_level mmr_level; /* for readers and writers */

    bool deferred; /* it will be answered later; see change.h */
};

/* Fills the response, or fails and leaves it alone. */
typedef bool pmc_route_handler(struct pmc_call *call, struct pmc_error *error);

struct pmc_route {
    const char *method;
    const char *path; /* NULL for the telemetry path */
    enum pmc_audience audience;
    pmc_route_handler *handler;
    const char *summary;
    const struct pmc_field *query; /* NULL takes none; outside /api/, the query is not checked */
    const struct pmc_field *body;  /* for the OpenAPI document; handlers do the checking */
    bool takes_spec;               /* the body also has the fields of its kind */
};

extern const struct pmc_route pmc_routes[]; /* one with no method ends them */

/* guard.c: identifies the caller, and refuses one that is not in the route's audience. */
bool pmc_guard(struct pmc_call *call, enum pmc_audience audience, struct pmc_error *error);

/* Answers with a new document, or fails if that is NULL because its maker filled the error. */
static inline bool pmc_reply(struct pmc_call *call, unsigned status, json_t *document)
{
    if (document)
        pmc_response_json(call->response, status, document);
    return document;
}

/* Once documents of this size are freed. They are many small blocks, which malloc would keep. */
static inline void pmc_trim_after(size_t bytes)
{
    if (bytes > 64 << 10)
        malloc_trim(0);
}

/* metrics.c, page.c, host.c, openapi.c */
pmc_route_handler pmc_get_metrics, pmc_get_page, pmc_get_status, pmc_get_probe;
pmc_route_handler pmc_get_host, pmc_get_openapi;
/* overview.c */
pmc_route_handler pmc_get_overview;
/* objects.c */
pmc_route_handler pmc_list_objects, pmc_get_object, pmc_delete_object, pmc_start_object,
    pmc_stop_object, pmc_reset_object, pmc_restart_object;
/* history.c */
pmc_route_handler pmc_get_history;
/* arm.c */
pmc_route_handler pmc_put_object, pmc_clone_object, pmc_patch_object;
/* registers.c */
pmc_route_handler pmc_list_devices, pmc_list_mmrs, pmc_get_mmr, pmc_put_mmr, pmc_write_context;
extern const struct pmc_field pmc_write_fields[];
/* catalogue.c */
pmc_route_handler pmc_list_pmus, pmc_list_events, pmc_encode_event, pmc_list_presets,
    pmc_list_metrics;
/* permissions.c */
pmc_route_handler pmc_list_grants, pmc_get_grant, pmc_put_grant, pmc_delete_grant,
    pmc_get_enforcement, pmc_put_enforcement;
extern const struct pmc_field pmc_enforcement_fields[];
/* admin.c */
pmc_route_handler pmc_post_reload, pmc_get_log, pmc_put_log;
extern const struct pmc_field pmc_log_fields[];
/* reports.c */
pmc_route_handler pmc_list_reports, pmc_get_report;
/* pause.c */
pmc_route_handler pmc_get_pause, pmc_put_pause, pmc_delete_pause;
extern const struct pmc_field pmc_pause_fields[];
