/* From counts to a metric's value, and to its place beside its threshold. */
#include <math.h>

#include "expression.h"
#include "pmc/metric.h"

static double evaluate(const struct pmc_metrics *metrics, const struct pmc_metric *metric,
                       const struct pmc_expression *expression, const struct pmc_measured *measured)
{
    double values[PMC_MAX_NODES], value = NAN;

    values[0] = 0; /* an operand that is not used is node 0 */
    for (size_t i = 0; i < expression->count; i++) {
        const struct pmc_node *node = &expression->nodes[i];
        const uint16_t *operands = node->operands;

        switch (node->operation) {
        case PMC_OP_NUMBER:
            value = node->number;
            break;
        case PMC_OP_COUNT:
            value = measured->counts[metric->inputs[operands[0]]];
            break;
        case PMC_OP_SECONDS:
            value = measured->seconds;
            break;
        case PMC_OP_PARTS:
            value = pmc_topology_count(metrics->catalogue, operands[0], metric->counted_on,
                                       measured->cpus);
            break;
        case PMC_OP_METRIC:
            value =
                pmc_metric_value(metrics, operands[0], measured) / metrics->list[operands[0]].scale;
            break;
        default:
            value = pmc_operate(node->operation, values[operands[0]], values[operands[1]],
                                values[operands[2]]);
        }
        values[i] = value;
    }
    return isfinite(value) ? value : NAN;
}

double pmc_metric_value(const struct pmc_metrics *metrics, size_t index,
                        const struct pmc_measured *measured)
{
    const struct pmc_metric *metric = &metrics->list[index];

    return metric->fault ? NAN : evaluate(metrics, metric, metric->expression, measured);
}

bool pmc_metric_judge(const struct pmc_metrics *metrics, size_t index,
                      const struct pmc_measured *measured, bool *over)
{
    const struct pmc_metric *metric = &metrics->list[index];
    double truth = metric->threshold ? evaluate(metrics, metric, metric->threshold, measured) : NAN;

    *over = truth != 0;
    return !isnan(truth);
}
