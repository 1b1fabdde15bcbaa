#include "advice.h"

#include <math.h>

#include "exporter/pmcctl/commands/why/advice.h"
#include "exporter/pmcctl/output/outliers.h"
#include "exporter/pmcctl/reading/document.h"

#define CHECK_CORES "Check its cores and its clock there with `pmcctl slice arm` and `pmcctl top`."

/*
 * The node that is furthest from the median of the others stands out if it is beyond that median
 * times the factor, plus the margin. The first row that finds one counts.
 */
static const struct straggler_sign {
    const char *within, *key;
    double factor, margin;
    const char *mark;
    const char *verb, *unit; /* around its figure, which is multiplied by the scale */
    double scale;
    const char *remedy;
} signs[] = {
    {NULL, "waiting", 1, 0.1, "straggler", "waited for a CPU for", "% of its time", 100,
     "Run `pmcctl why` there while the job runs, to see for whom."},
    {NULL, "seconds", 1.25, 2, "straggler", "took", " seconds", 1, CHECK_CORES},
    {"metrics", "IPC", 0.8, 0, "straggler", "had an IPC of", "", 1, CHECK_CORES},
    {"metrics", "flops", 0.8, 0, "straggler", "did", " GFLOP/s", 1e-9, CHECK_CORES},
    {NULL, "load", 1.25, 0.05, "straggler", "was busy for", " CPU seconds", 1,
     "It had more of the work, or it is slower: check how the work is divided, then its cores."},
    {NULL, "load", 0.75, -0.05, "least busy", "was busy for", " CPU seconds", 1,
     "It had less of the work, or something else ran on its CPUs."},
};

static const char *const stalls[] = {"backend_bound", "frontend_bound", "bad_speculation",
                                     "retiring"};

/* Closer than this, in percent, two shares do not tell which is the cause. */
enum { CLOSE_SHARES = 5 };

static json_t *figure(const json_t *node, const struct straggler_sign *sign)
{
    return json_object_get(sign->within ? json_object_get(node, sign->within) : node, sign->key);
}

/* A new list of {"node", "value"}, with the largest value first. */
static json_t *rank_nodes(const json_t *nodes, const struct straggler_sign *sign)
{
    json_t *ranked = json_array(), *node;
    size_t index;

    json_array_foreach(nodes, index, node)
        if (figure(node, sign))
            json_array_append_new(ranked,
                                  json_pack("{sO sO}", "node", node, "value", figure(node, sign)));
    pmc_table_sort(ranked, NULL, "value");
    return ranked;
}

static bool mark_by(json_t *summary, const struct straggler_sign *sign)
{
    json_t *ranked = rank_nodes(json_object_get(summary, "nodes"), sign), *node;
    bool is_low = sign->factor < 1, stands_out;
    size_t place = is_low ? json_array_size(ranked) - 1 : 0;
    double value = pmc_member_number(json_array_get(ranked, place), "value"), median, limit;

    node = json_object_get(json_array_get(ranked, place), "node");
    json_array_remove(ranked, place);
    median = pmc_rows_median(ranked, "value");
    limit = median * sign->factor + sign->margin;
    stands_out = json_array_size(ranked) > 0 && (is_low ? value < limit : value > limit);
    json_decref(ranked);
    if (!stands_out)
        return false;
    json_object_set_new(node, "mark", json_string(sign->mark));
    if (!strcmp(sign->mark, "straggler"))
        json_object_set(summary, "straggler", json_object_get(node, "node"));
    json_array_append_new(json_object_get(summary, "advice"),
                          json_sprintf("%s %s %.2f%s, against %.2f on the other nodes. %s",
                                       pmc_member_text(node, "node"), sign->verb,
                                       value * sign->scale, sign->unit, median * sign->scale,
                                       sign->remedy));
    return true;
}

/* Where the nodes had different numbers of CPUs, each one's CPU time is scaled to their mean. */
static void find_straggler(json_t *summary)
{
    json_t *nodes = json_object_get(summary, "nodes"), *node;
    double all_cpus = pmc_member_number(json_object_get(summary, "all"), "cpus");
    size_t index;

    json_array_foreach(nodes, index, node) {
        double mean_cpus = all_cpus / json_array_size(nodes);
        double size = all_cpus > 0 ? pmc_member_number(node, "cpus") / mean_cpus : 1;

        if (json_object_get(node, "cpu_seconds"))
            json_object_set_new(node, "load",
                                json_real(pmc_member_number(node, "cpu_seconds") / size));
    }
    for (size_t i = 0; i < PMC_COUNT(signs); i++)
        if (mark_by(summary, &signs[i]))
            break;
    json_array_foreach(nodes, index, node)
        json_object_del(node, "load");
}

static json_t *advise_on_cpus(const json_t *all)
{
    if (pmc_member_number(all, "waiting") > 0.1)
        return json_sprintf("It waited for a CPU for %.0f%% of the time that it could run. Check "
                            "that it has no more threads than CPUs, and how they are bound.",
                            100 * pmc_member_number(all, "waiting"));
    if (json_object_get(all, "busy") && pmc_member_number(all, "busy") < 0.5)
        return json_sprintf("It used only %.0f%% of its CPUs. Check its number of threads and what "
                            "it waits for, or ask for fewer CPUs.",
                            100 * pmc_member_number(all, "busy"));
    return NULL;
}

static json_t *advise_on_stalls(const json_t *metrics)
{
    double most = 0, second = 0;
    size_t largest = 0;

    for (size_t i = 0; i < PMC_COUNT(stalls); i++) {
        char column[32];

        snprintf(column, sizeof column, "%s%%", stalls[i]);
        double share = pmc_member_number(metrics, column);

        second = fmax(second, fmin(share, most));
        if (share > most) {
            most = share;
            largest = i;
        }
    }
    if (most > 0 && most - second < CLOSE_SHARES)
        return json_string("No one cause held its cores back: the largest shares are close.");
    if (most > 0) {
        const struct pmc_advice *advice = pmc_advice_for(stalls[largest]);

        return json_sprintf("For %.0f%% of their slots, its cores %s. %s. `pmcctl why -- COMMAND` "
                            "goes further down.",
                            most, advice->finding, advice->remedy);
    }
    if (json_object_get(metrics, "IPC") && pmc_member_number(metrics, "IPC") < 1)
        return json_string("Its IPC is low. `pmcctl why -- COMMAND` says where it stalls.");
    return NULL;
}

void pmc_report_advise(json_t *summary)
{
    const json_t *all = json_object_get(summary, "all");
    json_t *advice = pmc_member_list(summary, "advice");

    find_straggler(summary);
    json_array_append_new(advice, advise_on_cpus(all));
    json_array_append_new(advice, advise_on_stalls(json_object_get(all, "metrics")));
    if (!json_array_size(advice))
        json_array_append_new(advice, json_string("Nothing stands out in what was measured."));
}
