/* The tables of options that commands are made from. */
#pragma once

#include "command.h"

extern const struct pmc_option pmc_global_options[];

/* Spec fields. */
extern const struct pmc_option pmc_object_options[], pmc_event_options[], pmc_target_options[],
    pmc_sampling_options[], pmc_slice_options[], pmc_context_options[], pmc_grant_options[];

/* The rest of each request. */
extern const struct pmc_option pmc_arm_options[], pmc_edit_options[], pmc_search_options[],
    pmc_class_options[], pmc_address_options[], pmc_filter_options[];

/* What pmcctl does itself. */
extern const struct pmc_option pmc_read_options[], pmc_pmu_options[], pmc_metric_options[],
    pmc_stat_options[], pmc_history_options[], pmc_top_options[], pmc_scrape_options[],
    pmc_pause_options[], pmc_push_options[];
