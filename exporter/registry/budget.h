/* What objects use of the limits, as running totals for everyone, for all jobs and for each job. */
#pragma once

#include "pmc/host.h"

enum pmc_resource {
    PMC_USE_OBJECTS,
    PMC_USE_SERIES,
    PMC_USE_DESCRIPTORS,
    PMC_USE_HISTORY_BYTES,
    PMC_USE_SAMPLING,
    PMC_USE_EVENTS,
    PMC_USE_INHERITED,
    PMC_USE_SPEC_BYTES,
    PMC_RESOURCES,
};

struct pmc_usage {
    union {
        struct {
            size_t objects, series, descriptors, history_bytes, sampling, events, inherited,
                spec_bytes;
        };
        size_t of[PMC_RESOURCES];
    };
};

struct pmc_budget {
    const struct pmc_limits *limits;
    size_t descriptors; /* how many all objects together may hold */
    struct pmc_usage everyone, all_jobs;
    struct pmc_usage discovered; /* part of `everyone`; its objects are those that discover */
    size_t nic_series;           /* what the discovered NICs have on a scrape */
};

/* One object's part of the totals. */
struct pmc_charge {
    struct pmc_usage *job; /* the total of its job, or NULL */
    struct pmc_usage amount;
    struct pmc_usage discovered; /* the part of `amount` that came with targets that it found */
};

/* Puts `wanted`, which is of the same job, in place of `charge`, whatever the limits. */
void pmc_budget_charge(struct pmc_budget *budget, struct pmc_charge *charge,
                       const struct pmc_charge *wanted);

/*
 * Whether a charge may become `wanted`, within the jobs' quotas too if `job_quota`. What shrinks
 * always may. `replaced`, or NULL, is the charge of an object that is about to go.
 */
bool pmc_budget_check(const struct pmc_budget *budget, const struct pmc_charge *charge,
                      const struct pmc_charge *wanted, const struct pmc_charge *replaced,
                      bool job_quota, struct pmc_error *error);
/* The same for what it has discovered, which must leave room for everyone else. */
bool pmc_budget_check_discovered(const struct pmc_budget *budget, const struct pmc_charge *charge,
                                 const struct pmc_charge *wanted, const struct pmc_charge *replaced,
                                 struct pmc_error *error);

/* How many series the NICs may have. Armed objects come before them, and discovered cgroups after.
 */
size_t pmc_budget_room_for_nics(const struct pmc_budget *budget);
/* After a scrape: how many the NICs took. It is `whole` if it had every collector. */
void pmc_budget_note_nics(struct pmc_budget *budget, size_t series, bool whole);
