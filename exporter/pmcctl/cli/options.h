/* The options that several commands take, and the words in which a command's row is written. */
#pragma once

#include "command.h"

// clang-format off
#define AS(type)      .value = PMC_VALUE_##type
#define LETTER(key)   .letter = (key)
#define IN_QUERY      .place = PMC_IN_QUERY
#define LOCAL         .place = PMC_IN_SETTINGS
#define SETTING(name) name, name

#define OPERANDS(...)       .operands = ((const struct pmc_option[]){__VA_ARGS__, {0}})
#define OPERAND(word, type) {word, .argument = (word), .value = PMC_VALUE_##type, LOCAL}
#define OF_ANY_KIND         .kind = "groups", .any_kind = true
// clang-format on

extern const struct pmc_option pmc_global_options[];

/* Spec fields. */
extern const struct pmc_option pmc_object_options[], pmc_event_options[], pmc_group_options[],
    pmc_sampling_options[], pmc_slice_options[], pmc_context_options[], pmc_grant_options[];

/* The rest of each request. */
extern const struct pmc_option pmc_arm_options[], pmc_edit_options[], pmc_search_options[],
    pmc_class_options[], pmc_address_options[], pmc_filter_options[], pmc_scrape_options[];

/* The tables that a command accepts, from 0 until NULL. `command` may be NULL. */
const struct pmc_option *pmc_option_table(const struct pmc_command *command, size_t index);
