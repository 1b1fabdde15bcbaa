/* perf's expression language: its syntax and its arithmetic. */
#pragma once

#include "pmc/error.h"

enum {
    PMC_MAX_NESTING = 64, /* of brackets, signs and conditions */
    PMC_MAX_NODES = 4096, /* in one expression, with the metrics that it uses written out */
};

enum pmc_operation {
    PMC_OP_NUMBER,

    /* Only as parsed: these have a name, which binding looks up. */
    PMC_OP_NAME,
    PMC_OP_CONSTANT, /* #smt_on */
    PMC_OP_HAS_EVENT,
    PMC_OP_SOURCE_COUNT,
    PMC_OP_CPU_ID,

    /* Only once bound. */
    PMC_OP_COUNT, /* of the metric's input number operands[0] */
    PMC_OP_SECONDS,
    PMC_OP_PARTS,  /* how many of the enum pmc_part operands[0] the counts cover */
    PMC_OP_METRIC, /* in a threshold: the plan's metric number operands[0], before its scale */

    PMC_OP_NEGATE,
    PMC_OP_IF, /* the condition, then the two results */
    PMC_OP_MIN,
    PMC_OP_MAX,
    PMC_OP_RATIO,
    /* Each binary operator is its own character. */
};

struct pmc_node {
    uint8_t operation;
    uint16_t operands[3]; /* earlier nodes */
    uint16_t column;      /* from 1 */
    union {
        double number;
        const char *name; /* with no escapes, and with slashes for @ */
    };
};

/* The last node is the whole. Release it with free(). */
struct pmc_expression {
    size_t count;
    struct pmc_node nodes[];
};

/* The error's detail starts with the column. */
struct pmc_expression *pmc_expression_parse(const char *text, struct pmc_error *error);
/* The result of PMC_OP_NEGATE or a later operation. NaN stands for no value, and spreads. */
double pmc_operate(unsigned operation, double a, double b, double c);
