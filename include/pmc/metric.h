/*
 * Metrics: from a spec's `metrics`, `formulas` or preset to the events that they need, and from
 * those events' counts to values. For the loop's thread alone, as the catalogue is.
 */
#pragma once

#include "pmc/topology.h"

enum {
    PMC_MAX_FORMULAS = 64,
    PMC_MAX_METRICS = 512,         /* once metric groups are expanded */
    PMC_MAX_METRIC_EVENTS = 320,   /* in all the sets */
    PMC_MAX_FORMULA_LENGTH = 4096, /* in bytes */
};

/* What one series covers. */
enum pmc_aggregate { PMC_BY_CPU, PMC_BY_SOCKET, PMC_BY_HOST };

struct pmc_metrics_request {
    json_t *names;      /* an array of perf's metrics and metric groups, or NULL */
    json_t *formulas;   /* an object of names and expressions, or NULL */
    const char *preset; /* one that has metrics, or NULL */

    unsigned levels;             /* the group's mode */
    bool per_task;               /* it counts a process or a cgroup, or filters what it counts */
    const struct pmc_cpus *cpus; /* the CPUs that it counts on; NULL or empty for all */
    enum pmc_aggregate aggregate;
    bool tolerant; /* a named metric that this host cannot count is no failure */

    /* Whether these events, of any PMUs, can be counted at the same time. NULL means always. */
    bool (*fits)(void *context, const struct pmc_event *const *events, size_t count);
    void *context;
};

struct pmc_metric {
    char *name;
    char unit[32];   /* "ratio" for what perf shows as a percentage; may be empty */
    const char *pmu; /* on a hybrid CPU, the kind of core that it describes; otherwise NULL */
    struct pmc_error *fault;        /* why this host cannot count it; NULL if it can */
    struct pmc_error *series_fault; /* why only a sum over all its CPUs has a meaning; or NULL */
    bool of_whole_target; /* it needs only tool events, and so has one series at any aggregate */

    unsigned level;     /* in the top-down tree, from 1; or 0 */
    const char *parent; /* the name of the metric above it there, or NULL */

    size_t input_count;
    size_t *inputs; /* the places of its events in `sets`, counted from 0 across all the sets */
    struct pmc_expression *expression;
    struct pmc_expression *threshold; /* or NULL */
    double scale;                     /* which `expression` ends with, and thresholds leave out */
    const struct pmc_pmu *counted_on; /* for pmc_topology_count */
};

struct pmc_metrics {
    struct pmc_catalogue *catalogue;
    json_t *sets;       /* arrays of names for pmc_event_resolve; one may be in several sets */
    size_t event_count; /* of all the sets together */
    size_t count;
    size_t for_thresholds; /* how many more follow those in `list`, and are not shown */
    struct pmc_metric *list;
    size_t size;    /* of their expressions, in bytes */
    size_t variant; /* which of the preset's */
};

/*
 * Plans the metrics, or fails with the error placed in "metrics[i]", "formulas.NAME" or "preset".
 * A member of a metric group that this host cannot count gets a `fault`, as any metric does in a
 * tolerant request; but if that leaves nothing to count, the first fault is the error.
 */
struct pmc_metrics *pmc_metrics_new(struct pmc_catalogue *catalogue,
                                    const struct pmc_metrics_request *request,
                                    struct pmc_error *error);
void pmc_metrics_free(struct pmc_metrics *metrics);

/* Refuses formulas whose names or syntax are wrong on any host. The error is placed in "NAME". */
bool pmc_formulas_check(json_t *formulas, struct pmc_error *error);

/* What one series or one reading rests on. */
struct pmc_measured {
    /* Of each event in `sets`: scaled up for multiplexing but not by its `scale`; or NaN. */
    const double *counts;
    double seconds;
    const struct pmc_cpus *cpus; /* that the counts are summed over; NULL or empty for all */
};

/* NaN if the metric has a fault, needs a count that is NaN, or divides by zero. */
double pmc_metric_value(const struct pmc_metrics *metrics, size_t index,
                        const struct pmc_measured *measured);
/* Says whether it is over its vendor's threshold. False if it has none, or an input is NaN. */
bool pmc_metric_judge(const struct pmc_metrics *metrics, size_t index,
                      const struct pmc_measured *measured, bool *over);

/* A new response body for /metrics. `match` is a glob or a part of a name, or NULL. */
json_t *pmc_catalogue_metrics(struct pmc_catalogue *catalogue, const char *match,
                              struct pmc_error *error);
