/*
 * Intel's tables write "COUNT / 2 if #SMT_on else ..." for a count of the whole core, which both of
 * its threads report. That is right for their sum, and not for either one: beside an idle sibling,
 * a busy thread would get half of what is all its own.
 */
#pragma once

#include "expression.h"

enum pmc_sibling_rule {
    PMC_SIBLINGS_APART,    /* it is no such choice */
    PMC_SIBLINGS_TOGETHER, /* it halves a count of the core */
    PMC_SIBLINGS_OR_OWN,   /* and its other branch is the thread's own part of that count */
};

/* For a PMC_OP_IF, as it was parsed. */
enum pmc_sibling_rule pmc_sibling_rule(const struct pmc_expression *expression,
                                       const struct pmc_node *choice);
