#include "binding.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expression.h"
#include "siblings.h"
#include "topdown.h"

/* To tell why a name fails takes milliseconds. */
enum { MOST_LACKING = 64 };
enum { NO_NODE = -1, MOST_USED_METRICS = 512 };

/* A node of the result, or a number that is known already and so has none yet. */
struct operand {
    int node;
    double number;
};

/* A definition that is being bound, or was. */
struct used_metric {
    struct pmc_definition definition;
    struct pmc_expression *parsed; /* NULL once it has its value */
    struct operand value;
};

struct binder {
    struct pmc_inputs *inputs;
    struct pmc_bound_metric *bound;
    struct pmc_error *error;
    bool failed;
    unsigned references, depth;
    size_t used_count, node_count;
    struct used_metric used[MOST_USED_METRICS];
    struct pmc_node nodes[PMC_MAX_NODES];
};

static const struct operand no_value = {NO_NODE, NAN};

static struct operand bind_node(struct binder *binder, const struct used_metric *within,
                                size_t index);

static struct operand number(double value)
{
    return (struct operand){NO_NODE, value};
}

/*
 * Takes the error that was just filled. A user's mistake ends the binding. What the host lacks, or
 * a table has wrong, is only the metric's fault, since a mistake further on would matter more.
 */
static struct operand refuse(struct binder *binder, const struct used_metric *within,
                             unsigned column)
{
    struct pmc_error *error = binder->error, **fault = &binder->bound->metric.fault;
    bool users = within->definition.from_user;

    if (!users && !pmc_error_is_hosts(error) && error->kind != PMC_INTERNAL)
        error->kind = PMC_UNSUPPORTED;
    if (users && column)
        pmc_error_set(error, error->kind, error->hint, "column %u: %.480s", column, error->detail);
    if (users && within != binder->used)
        pmc_error_set(error, error->kind, error->hint, "in %.64s, %.440s", within->definition.name,
                      error->detail);
    if (pmc_error_is_hosts(error) && !*fault) {
        *fault = malloc(sizeof **fault);
        if (*fault)
            **fault = *error;
        else
            pmc_fail_memory(error);
    }
    binder->failed = !pmc_error_is_hosts(error);
    return no_value;
}

static struct operand too_large(struct binder *binder, const char *what, int most)
{
    pmc_error_set(binder->error, PMC_INVALID, "simplify it",
                  "with the metrics that it uses, %s has more than %d %s",
                  binder->used->definition.name, most, what);
    return refuse(binder, binder->used, 0);
}

static struct operand emit(struct binder *binder, struct pmc_node node)
{
    if (binder->failed)
        return no_value;
    if (binder->node_count == PMC_MAX_NODES)
        return too_large(binder, "operations", PMC_MAX_NODES);
    binder->nodes[binder->node_count] = node;
    return (struct operand){.node = (int)binder->node_count++};
}

static uint16_t node_of(struct binder *binder, struct operand operand)
{
    if (operand.node == NO_NODE)
        operand = emit(binder, (struct pmc_node){PMC_OP_NUMBER, .number = operand.number});
    return PMC_MAX(operand.node, 0);
}

static struct operand operate(struct binder *binder, unsigned operation, size_t count,
                              const struct operand operands[3])
{
    struct pmc_node node = {.operation = operation};
    size_t known = 0;

    while (known < count && operands[known].node == NO_NODE)
        known++;
    if (known == count)
        return number(
            pmc_operate(operation, operands[0].number, operands[1].number, operands[2].number));
    for (size_t i = 0; i < count; i++)
        node.operands[i] = node_of(binder, operands[i]);
    return emit(binder, node);
}

/* A new text, with the number of the metric's instance in place of a `?`; or NULL. */
static char *instance_name(const struct binder *binder, const char *name)
{
    const char *mark = strchr(name, '?');
    char *text;

    if (!mark)
        return strdup(name);
    if (asprintf(&text, "%.*s%u%s", (int)(mark - name), name, binder->used->definition.instance,
                 mark + 1) < 0)
        return NULL;
    return text;
}

/* NULL after a refusal. */
static const struct pmc_metric_input *
find_input(struct binder *binder, const struct used_metric *within, const struct pmc_node *node)
{
    if (within->definition.from_user && binder->inputs->faults > MOST_LACKING) {
        pmc_error_set(binder->error, PMC_UNSUPPORTED, "count fewer formulas",
                      "this host lacks more than %d of the events", MOST_LACKING);
        refuse(binder, within, node->column);
        return NULL;
    }

    char *name = instance_name(binder, node->name);
    const struct pmc_metric_input *input =
        name ? pmc_inputs_get(binder->inputs, name, within->definition.core) : NULL;
    free(name);
    if (!input) {
        pmc_fail_memory(binder->error);
        refuse(binder, within, node->column);
    }
    return input;
}

static struct operand bind_event(struct binder *binder, const struct used_metric *within,
                                 const struct pmc_node *node)
{
    const struct pmc_metric_input *input = find_input(binder, within, node);
    struct pmc_bound_metric *bound = binder->bound;
    size_t place = 0;

    if (!input)
        return no_value;
    if (node->operation == PMC_OP_HAS_EVENT)
        return number(!input->fault);
    if (input->fault) {
        const char *after = within->definition.text + node->column - 1 + strlen(node->name);

        *binder->error = *input->fault;
        if (node->operation == PMC_OP_NAME && after[0] == '-' && isalpha((unsigned char)after[1]))
            pmc_error_hint(binder->error,
                           "a dash in a name needs a backslash, as in topdown\\-retiring");
        refuse(binder, within, node->column);
    }
    if (node->operation == PMC_OP_SOURCE_COUNT)
        return number(input->event ? (double)input->event->count : 1);

    while (place < bound->metric.input_count && bound->inputs[place] != input)
        place++;
    if (place == PMC_MAX_INPUTS)
        return too_large(binder, "events", PMC_MAX_INPUTS);
    bound->inputs[place] = input;
    if (place == bound->metric.input_count)
        bound->metric.input_count++;

    struct operand count = emit(binder, (struct pmc_node){PMC_OP_COUNT, .operands = {place}});
    enum pmc_tool tool = pmc_event_tool(input->name);
    if (tool == PMC_TOOL_USER || tool == PMC_TOOL_SYSTEM) /* perf has these in seconds here */
        return operate(binder, '/', 2, (struct operand[3]){count, number(1e9)});
    return count;
}

static struct operand bind_definition(struct binder *binder,
                                      const struct pmc_definition *definition)
{
    if (binder->used_count == MOST_USED_METRICS)
        return too_large(binder, "metrics", MOST_USED_METRICS);
    if (binder->references > PMC_MAX_REFERENCES)
        return too_large(binder, "metrics in a chain", PMC_MAX_REFERENCES);

    struct used_metric *used = &binder->used[binder->used_count++];
    *used = (struct used_metric){*definition, pmc_expression_parse(definition->text, binder->error),
                                 no_value};
    if (!used->parsed && !definition->from_user && binder->error->kind == PMC_INVALID)
        pmc_error_set(binder->error, PMC_UNSUPPORTED,
                      "upgrade pmc_exporter if the tables are newer; otherwise " PMC_HINT_TABLES,
                      "the tables' metric %.64s, %.400s", definition->name, binder->error->detail);
    if (!used->parsed)
        return refuse(binder, used, 0);
    binder->references++;
    used->value = bind_node(binder, used, used->parsed->count - 1);
    binder->references--;
    free(used->parsed);
    used->parsed = NULL;
    return used->value;
}

/* A user's formulas come first. Generic events precede the tables, which then need not load. */
static bool find_definition(struct binder *binder, const struct used_metric *within,
                            const char *name, struct pmc_definition *found)
{
    const struct pmc_definition *user = &within->definition;
    struct pmc_catalogue *catalogue = binder->inputs->catalogue;
    const char *formula =
        json_string_value(json_object_get(binder->inputs->request->formulas, name));

    if (user->from_user && formula && strcmp(name, user->name) != 0) {
        *found = (struct pmc_definition){name, formula, .from_user = true, .core = user->core};
        return true;
    }
    if (strpbrk(name, "/:") || (!user->entry && pmc_event_is_generic(name)))
        return false;

    const struct pmc_vendor_entry *entry = pmc_find_vendor_metric(catalogue, name, user->core);
    if (!entry || entry->definition == user->text) /* by its own name, a metric means an event */
        return false;
    *found = pmc_definition_of(catalogue, entry);
    binder->bound->needs_core |= found->core && !user->core;
    binder->bound->ungrouped |= entry->ungrouped;
    return true;
}

static struct operand circle(struct binder *binder, const struct used_metric *within,
                             const struct pmc_node *node)
{
    pmc_error_set(binder->error, PMC_INVALID, "define it by events, or by other formulas",
                  "%.64s is defined in terms of itself", node->name);
    return refuse(binder, within, node->column);
}

/* To measure one takes sampling. Unless it is told to sample, perf too takes the rounded mean. */
static struct operand bind_latency(struct binder *binder, const struct used_metric *within,
                                   const struct pmc_node *node, double mean)
{
    if (mean > 0)
        return number(rint(mean));
    pmc_error_set(binder->error, PMC_UNSUPPORTED,
                  "point --path.events at a newer Linux's tables, or use another metric",
                  "%.200s: the modifier \"R\" asks for a retirement latency, and perf's tables "
                  "have no mean for that event",
                  node->name);
    return refuse(binder, within, node->column);
}

static struct operand bind_name(struct binder *binder, const struct used_metric *within,
                                const struct pmc_node *node)
{
    const struct pmc_vendor_entry *retiring =
        pmc_find_latency_event(binder->inputs->catalogue, node->name);
    struct pmc_definition definition;

    if (retiring)
        return bind_latency(binder, within, node, retiring->latency);
    if (pmc_event_tool(node->name) == PMC_TOOL_DURATION)
        return emit(binder, (struct pmc_node){.operation = PMC_OP_SECONDS});
    if (!find_definition(binder, within, node->name, &definition)) {
        if (within->definition.from_user && strcmp(node->name, within->definition.name) == 0) {
            const struct pmc_metric_input *input = find_input(binder, within, node);

            if (!input || (input->fault && input->fault->kind == PMC_INVALID))
                return input ? circle(binder, within, node) : no_value;
        }
        return bind_event(binder, within, node);
    }
    for (const struct used_metric *used = binder->used; used < binder->used + binder->used_count;
         used++)
        if (used->definition.text == definition.text)
            return used->parsed ? circle(binder, within, node) : used->value;
    return bind_definition(binder, &definition);
}

/* Whether all that runs on each core of a series is counted in it. */
static bool is_core_wide(const struct binder *binder)
{
    return !binder->inputs->request->per_task && !pmc_inputs_split(binder->inputs, PMC_PART_CORE);
}

static struct operand bind_constant(struct binder *binder, const struct used_metric *within,
                                    const struct pmc_node *node)
{
    struct pmc_inputs *inputs = binder->inputs;
    enum pmc_part part;
    double value;

    if (strcasecmp(node->name, PMC_CORE_WIDE) == 0)
        return number(is_core_wide(binder));
    if (pmc_vendor_constant_part(node->name, &part)) {
        if (!isnan(pmc_topology_count(inputs->catalogue, part, NULL, NULL)))
            return emit(binder, (struct pmc_node){PMC_OP_PARTS, .operands = {part}});
        pmc_error_set(binder->error, PMC_UNSUPPORTED, "write the number into a formula of your own",
                      "this host does not tell its %s", node->name);
    } else if (pmc_vendor_constant(inputs->catalogue, &inputs->constants, node->name, &value,
                                   binder->error)) {
        return number(value);
    }
    return refuse(binder, within, node->column);
}

/* Which node to bind for a choice whose condition holds. See siblings.h. */
static size_t true_branch(struct binder *binder, const struct used_metric *within,
                          const struct pmc_node *choice)
{
    enum pmc_sibling_rule rule = pmc_sibling_rule(within->parsed, choice);

    if (rule == PMC_SIBLINGS_APART || within->definition.from_user || is_core_wide(binder))
        return choice->operands[1];
    if (rule == PMC_SIBLINGS_OR_OWN)
        return choice->operands[2];
    /* A task's counters run only while it does, so there half is a fair estimate, as in perf. */
    if (!binder->inputs->request->per_task)
        binder->bound->shares_core = true;
    return choice->operands[1];
}

static size_t operand_count(unsigned operation)
{
    if (operation == PMC_OP_NEGATE)
        return 1;
    return operation == PMC_OP_IF ? 3 : 2;
}

/* A branch that this host never takes is not bound, so it may name events that the host lacks. */
static struct operand bind_operation(struct binder *binder, const struct used_metric *within,
                                     const struct pmc_node *node)
{
    unsigned operation = node->operation;
    size_t count = operand_count(operation);
    struct operand operands[3] = {bind_node(binder, within, node->operands[0])};

    if (operands[0].node == NO_NODE && !isnan(operands[0].number)) {
        bool truth = operands[0].number != 0;

        if (operation == PMC_OP_IF)
            return bind_node(binder, within,
                             truth ? true_branch(binder, within, node) : node->operands[2]);
        if (operation == (truth ? '|' : '&'))
            return number(truth);
    }
    for (size_t i = 1; i < count; i++)
        operands[i] = bind_node(binder, within, node->operands[i]);
    return operate(binder, operation, count, operands);
}

static struct operand bind_node(struct binder *binder, const struct used_metric *within,
                                size_t index)
{
    const struct pmc_node *node = &within->parsed->nodes[index];
    struct operand value = no_value;

    if (binder->failed)
        return no_value;
    switch (node->operation) {
    case PMC_OP_NUMBER:
        return number(node->number);
    case PMC_OP_NAME:
        return bind_name(binder, within, node);
    case PMC_OP_HAS_EVENT:
    case PMC_OP_SOURCE_COUNT:
        return bind_event(binder, within, node);
    case PMC_OP_CPU_ID:
        return number(pmc_vendor_cpu_is(binder->inputs->catalogue, node->name));
    case PMC_OP_CONSTANT:
        return bind_constant(binder, within, node);
    default:
        if (binder->depth == PMC_MAX_NODES)
            return too_large(binder, "operations", PMC_MAX_NODES);
        binder->depth++;
        value = bind_operation(binder, within, node);
        binder->depth--;
        return value;
    }
}

static bool finish(struct binder *binder, const struct pmc_definition *definition,
                   struct operand value)
{
    struct pmc_metric *metric = &binder->bound->metric;

    metric->scale = pmc_definition_scale(definition, metric->unit, sizeof metric->unit);
    /* This also makes the whole the last node. */
    node_of(binder, operate(binder, '*', 2, (struct operand[3]){value, number(metric->scale)}));
    if (binder->failed)
        return false;

    size_t size = binder->node_count * sizeof *binder->nodes;
    metric->name = strdup(definition->name);
    metric->pmu = definition->core;
    if (definition->entry) {
        metric->level = pmc_topdown_level(definition->entry);
        metric->parent = pmc_topdown_parent(
            pmc_vendor_tables(binder->inputs->catalogue, binder->error), definition->entry);
    }
    metric->inputs = calloc(metric->input_count + 1, sizeof *metric->inputs);
    metric->expression = malloc(sizeof *metric->expression + size);
    if (!metric->name || !metric->inputs || !metric->expression)
        return pmc_fail_memory(binder->error);
    metric->expression->count = binder->node_count;
    memcpy(metric->expression->nodes, binder->nodes, size);
    return true;
}

bool pmc_bind(struct pmc_inputs *inputs, const struct pmc_definition *definition,
              struct pmc_bound_metric *bound, struct pmc_error *error)
{
    struct binder *binder = malloc(sizeof *binder);

    *bound = (struct pmc_bound_metric){.entry = definition->entry};
    if (!binder)
        return pmc_fail_memory(error);
    memset(binder, 0, offsetof(struct binder, used));
    binder->inputs = inputs;
    binder->bound = bound;
    binder->error = error;

    bool ok = finish(binder, definition, bind_definition(binder, definition));
    free(binder);
    if (!ok)
        pmc_metric_clear(&bound->metric);
    return ok;
}

void pmc_metric_clear(struct pmc_metric *metric)
{
    free(metric->name);
    free(metric->fault);
    free(metric->series_fault);
    free(metric->threshold);
    free(metric->inputs);
    free(metric->expression);
    *metric = (struct pmc_metric){0};
}
