#include "siblings.h"

#include <string.h>

#include "pmc/event_tables.h"

static bool is_half(const struct pmc_node *nodes, const struct pmc_node *node)
{
    if (node->operation != '/')
        return false;

    const struct pmc_node *divisor = &nodes[node->operands[1]];
    return divisor->operation == PMC_OP_NUMBER && divisor->number == 2;
}

/* The parser emits a node after its operands, and a choice's first branch before the rest. */
static bool has_half(const struct pmc_node *nodes, size_t last)
{
    size_t first = last;

    while (nodes[first].operation >= PMC_OP_NEGATE)
        first = nodes[first].operands[nodes[first].operation == PMC_OP_IF ? 1 : 0];
    for (size_t i = first; i <= last; i++)
        if (is_half(nodes, &nodes[i]))
            return true;
    return false;
}

/* As INT_MISC.RECOVERY_CYCLES_ANY is of INT_MISC.RECOVERY_CYCLES. */
static bool is_any_thread_of(const struct pmc_node *any, const struct pmc_node *own)
{
    if (any->operation != PMC_OP_NAME || own->operation != PMC_OP_NAME)
        return false;

    size_t length = strlen(own->name);
    return strncasecmp(any->name, own->name, length) == 0 &&
           strcasecmp(any->name + length, "_ANY") == 0;
}

enum pmc_sibling_rule pmc_sibling_rule(const struct pmc_expression *expression,
                                       const struct pmc_node *choice)
{
    const struct pmc_node *nodes = expression->nodes;
    const struct pmc_node *condition = &nodes[choice->operands[0]];
    const struct pmc_node *with = &nodes[choice->operands[1]];
    const struct pmc_node *without = &nodes[choice->operands[2]];

    if (condition->operation != PMC_OP_CONSTANT || strcasecmp(condition->name, PMC_SMT_ON) != 0)
        return PMC_SIBLINGS_APART;
    if (is_half(nodes, with) && is_any_thread_of(&nodes[with->operands[0]], without))
        return PMC_SIBLINGS_OR_OWN;
    return has_half(nodes, choice->operands[1]) ? PMC_SIBLINGS_TOGETHER : PMC_SIBLINGS_APART;
}
