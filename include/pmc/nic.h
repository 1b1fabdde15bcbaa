/*
 * NIC and router registers: the devices of every source, and contexts over them.
 * Call from the loop's thread alone; reads that can block run elsewhere, under a deadline.
 */
#pragma once

#include "pmc/host.h"
#include "pmc/object.h"

/* Every device: the `module` of each context. */
struct pmc_nics;
/* The `devices` and `nics` sections of a configuration, checked and with their maps loaded. */
struct pmc_nic_config;

extern const struct pmc_kind pmc_context_kind;

/* The sources that discover their devices. Each is a collector; NULL follows the last. */
const char *pmc_nic_collector(size_t index);

/* Borrows the host. Free it after its contexts. */
struct pmc_nics *pmc_nics_new(struct pmc_host *host, struct pmc_error *error);
void pmc_nics_free(struct pmc_nics *nics);

/*
 * Touches no device. Either section may be NULL; relative paths start beside the file `anchor`.
 * An error's field starts with its section: "devices.fpga0.map".
 */
struct pmc_nic_config *pmc_nic_config_new(json_t *devices, json_t *filters, const char *anchor,
                                          struct pmc_error *error);
void pmc_nic_config_free(struct pmc_nic_config *config);
/* Logs a warning for each thing in it that is valid but probably not meant. */
void pmc_nic_config_warn(const struct pmc_nic_config *config);
/* The contexts that its devices bring: a new object of names to specs. */
json_t *pmc_nic_config_contexts(const struct pmc_nic_config *config);
/* Takes the configuration over. Unchanged devices stay open; others open when first needed. */
void pmc_nics_configure(struct pmc_nics *nics, struct pmc_nic_config *config);

/* The devices' own totals, as a new object, and their return after a restart in the same boot. */
json_t *pmc_nics_save(struct pmc_nics *nics);
void pmc_nics_restore(struct pmc_nics *nics, json_t *saved);

/* Reads one collector's devices and takes their series out of `room`. False if any hung. */
bool pmc_nics_collect(struct pmc_nics *nics, size_t collector, struct pmc_scrape *scrape,
                      size_t *room);
/* The gaps of the configured devices. */
void pmc_nics_collect_configured(struct pmc_nics *nics, struct pmc_scrape *scrape);
/* Appends those and the sources' gaps, as pmc_gaps_describe does. It reads nothing. */
void pmc_nics_describe_gaps(const struct pmc_nics *nics, json_t *array);
/* Appends which sources work here to /host's `checks`. */
void pmc_nics_check(struct pmc_nics *nics, json_t *checks);

/* Whether a context that a request opens will run. */
enum pmc_arming { PMC_ARMS_BY_SPEC, PMC_ARMS_RUNNING, PMC_ARMS_STOPPED };

/*
 * A request that is handled between these two waits for devices only briefly. If it failed, and the
 * second gives waiters, handle it anew once they are woken, with the same time of arrival: the slow
 * calls that it made are not made again.
 */
void pmc_nics_begin_request(struct pmc_nics *nics, int64_t arrived, enum pmc_arming arming);
struct pmc_waiters *pmc_nics_end_request(struct pmc_nics *nics);
/*
 * In such a request, before a `run`, `reset`, `read` or `inherit`, which cannot fail: makes the
 * read that they need. False if the device is slow, and the request should be handled anew.
 */
bool pmc_context_read_ahead(struct pmc_object *context, bool to_start, struct pmc_error *error);

/* One call on registers. What lies beyond the caller's level is PMC_FORBIDDEN. */
struct pmc_mmr_request {
    const char *source;
    const char *device;
    uint32_t nic_addr;
    enum pmc_mmr_level level; /* how far the caller may reach */
    const char *caller;       /* for the audit line of each write */
};

/* New response bodies. `class` and `match` may be NULL. */
json_t *pmc_nics_list(struct pmc_nics *nics);
json_t *pmc_mmr_list(struct pmc_nics *nics, const struct pmc_mmr_request *request,
                     const char *class, const char *match, struct pmc_error *error);
json_t *pmc_mmr_read(struct pmc_nics *nics, const struct pmc_mmr_request *request, const char *mmr,
                     struct pmc_error *error);
/* `value` is {"raw": ...} or a filter's fields. The caller's right to write is already checked. */
json_t *pmc_mmr_write(struct pmc_nics *nics, const struct pmc_mmr_request *request, const char *mmr,
                      json_t *value, struct pmc_error *error);
/* Writes names to values, all of them the context's own, and checks them all before the first. */
json_t *pmc_context_write(struct pmc_object *context, json_t *values, const char *caller,
                          struct pmc_error *error);

/* For drivers that keep their own permissions and verbosity. A failure is logged. */
void pmc_nics_permit(struct pmc_nics *nics, const char *job, enum pmc_mmr_level level);
void pmc_nics_stop_enforcing(struct pmc_nics *nics);
void pmc_nics_set_verbose(struct pmc_nics *nics, bool verbose);
