/* logfmt lines on standard error. Any thread may call; values are quoted as they need. */
#pragma once

#include "pmc/error.h"

enum pmc_log_level { PMC_DEBUG, PMC_INFO, PMC_WARN, PMC_ERROR };

extern const char *const pmc_log_levels[]; /* by level, then NULL */

void pmc_log_set_level(enum pmc_log_level level);
enum pmc_log_level pmc_log_get_level(void);

/* pmc_log(PMC_INFO, "listening", "address", address) */
#define pmc_log(level, ...) pmc_log_pairs(level, NULL, PMC_PAIRS("msg", __VA_ARGS__))
/* The same, followed by the error's field, detail and hint. */
#define pmc_log_error(level, error, ...) pmc_log_pairs(level, error, PMC_PAIRS("msg", __VA_ARGS__))
/* A record of who changed what. No log level hides it. */
#define pmc_audit(...) pmc_log_audit(PMC_PAIRS(__VA_ARGS__))

void pmc_log_pairs(enum pmc_log_level level, const struct pmc_error *error,
                   const char *const *pairs);
void pmc_log_audit(const char *const *pairs);

/*
 * From now on no call waits for the log's reader. Up to 1 MiB of lines wait in memory, and the rest
 * are dropped; a later line says how many.
 */
void pmc_log_stop_blocking(void);
/* Writes what waits, for as long as the reader takes some every `patience_ms`. True if all went. */
bool pmc_log_flush(int patience_ms);
/* Whether a line would be written at once. */
bool pmc_log_is_writable(void);
