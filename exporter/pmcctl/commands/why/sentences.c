#include "sentences.h"

#include <stdarg.h>
#include <stdlib.h>

#include "advice.h"
#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/output/terminal.h"

#define SMALLEST_SHARE 0.01

/* Prints one line, which may hold names that others chose. */
static PMC_PRINTF(2, 3) void say(FILE *out, const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    pmc_print_text(out, line);
    fputc('\n', out);
    free(line);
}

static const char *item(const json_t *object, const char *key, size_t index)
{
    return json_string_value(json_array_get(json_object_get(object, key), index));
}

static const char *finding_of(const char *name)
{
    const struct pmc_advice *advice = pmc_advice_for(name);

    return advice ? advice->finding : NULL;
}

static void add_part(json_t *parts, json_t *name, double seconds)
{
    json_array_append_new(parts, json_pack("{so sf}", "name", name, "seconds", seconds));
}

/* A new string. */
static json_t *name_neighbour(const json_t *neighbour)
{
    if (pmc_member_is(neighbour, "cgroup", "/"))
        return json_string("processes in the root cgroup");
    return pmc_cgroup_name(neighbour);
}

/* A new list of what it waited for, as {"name", "seconds"}, with the largest first. */
static json_t *list_parts(const json_t *times)
{
    const json_t *causes = json_object_get(times, "causes");
    const json_t *named = json_object_get(times, "waited_for");
    double unnamed = pmc_member_number(causes, "neighbour");
    json_t *parts = json_array(), *neighbour;
    size_t index;

    json_array_foreach(named, index, neighbour) {
        add_part(parts, name_neighbour(neighbour), pmc_member_number(neighbour, "seconds"));
        unnamed -= pmc_member_number(neighbour, "seconds");
    }
    add_part(parts, json_string(json_array_size(named) ? "other neighbours" : "neighbours"),
             unnamed);
    add_part(parts, json_string("its own quota"), pmc_member_number(causes, "quota"));
    add_part(parts, json_string("threads of its own cgroup"), pmc_member_number(causes, "threads"));
    pmc_table_sort(parts, NULL, "seconds");
    return parts;
}

static void print_parts(FILE *out, const json_t *times)
{
    double waited = pmc_member_number(times, "waiting_seconds");
    json_t *parts = list_parts(times), *part;
    size_t index;

    json_array_foreach(parts, index, part) {
        double share = pmc_member_number(part, "seconds") / waited;

        if (share >= SMALLEST_SHARE)
            say(out, "  %3.0f%% for %s", 100 * share, pmc_member_text(part, "name"));
    }
    json_decref(parts);
    if (json_object_get(times, "pid"))
        say(out, "Those are the shares for all of its cgroup, %s.",
            pmc_member_text(times, "cgroup"));
}

static void print_verdict(FILE *out, const json_t *times)
{
    const char *target = pmc_member_text(times, "target");
    const char *verdict = pmc_member_text(times, "verdict");
    const json_t *neighbour = json_array_get(json_object_get(times, "waited_for"), 0);

    if (!strcmp(verdict, "neighbour") && neighbour) {
        json_t *name = name_neighbour(neighbour);

        say(out, "%s %s, most of all %s.", target, finding_of(verdict), json_string_value(name));
        json_decref(name);
    } else if (json_object_get(times, "close")) {
        say(out, "%s %s, for two causes that are too close to choose between.", target,
            finding_of(verdict));
    } else if (!strcmp(verdict, "running") && !json_object_get(times, "waiting_seconds")) {
        say(out, "%s ran.", target);
    } else {
        say(out, "%s %s.", target, finding_of(verdict));
    }
}

static void print_times(FILE *out, const json_t *times)
{
    double seconds = pmc_member_number(times, "seconds");
    double ran = pmc_member_number(times, "running_seconds");
    double waited = pmc_member_number(times, "waiting_seconds");
    bool lacked_nothing =
        pmc_member_is(times, "verdict", "running") || pmc_member_is(times, "verdict", "asleep");
    bool has_parts = json_object_get(times, "causes") && !lacked_nothing;

    print_verdict(out, times);
    if (!json_object_get(times, "running_seconds"))
        return;
    if (json_object_get(times, "waiting_seconds"))
        say(out, "In %.2f s, its threads ran for %.2f s and waited for %.2f s%s", seconds, ran,
            waited, has_parts ? ":" : ".");
    else
        say(out, "In %.2f s, its threads ran for %.2f s.", seconds, ran);
    if (has_parts)
        print_parts(out, times);
}

/* One level's metrics, with the next level under the one that was followed. */
static void print_level(FILE *out, const json_t *answer, int level)
{
    json_t *stall;
    size_t index;

    json_array_foreach(json_object_get(answer, "stalls"), index, stall) {
        if (pmc_member_number(stall, "level") != level)
            continue;
        say(out, "%*s%3.0f%% %s%s", 2 * level, "", 100 * pmc_member_number(stall, "value"),
            pmc_member_text(stall, "metric"),
            pmc_member_is_true(stall, "over_threshold") ? " (over its threshold)" : "");
        if (pmc_member_is(stall, "metric", item(answer, "bottleneck", level - 1)))
            print_level(out, answer, level + 1);
    }
}

/* In the words for the deepest stall that the table knows. */
static void print_bottleneck(FILE *out, const json_t *answer)
{
    size_t depth = json_array_size(json_object_get(answer, "bottleneck"));
    const char *finding = NULL;

    for (size_t i = depth; i > 0 && !finding; i--)
        finding = finding_of(item(answer, "bottleneck", i - 1));
    if (depth > 0)
        say(out, "While it ran, it %s (%s).", finding ?: "stalled",
            item(answer, "bottleneck", depth - 1));
    else if (json_object_get(answer, "close_stalls"))
        say(out, "While it ran, no one cause held it back.");
    else
        say(out, "While it ran, nothing was wrong: no share is over the vendor's threshold.");
}

static void print_stalls(FILE *out, const json_t *answer)
{
    fputc('\n', out);
    print_bottleneck(out, answer);
    print_level(out, answer, 1);
    if (json_object_get(answer, "close_stalls"))
        say(out, "%s and %s are too close to choose between.", item(answer, "close_stalls", 0),
            item(answer, "close_stalls", 1));
    if (pmc_member_is(answer, "followed", "largest"))
        say(out, "There are no thresholds for this CPU, so this follows the largest share.");
    if (json_object_get(answer, "busiest_pid"))
        say(out, "The stalls are those of its busiest process, %.0f.",
            pmc_member_number(answer, "busiest_pid"));
}

static void print_next_steps(FILE *out, const json_t *answer)
{
    const json_t *advice = json_object_get(answer, "advice");
    json_t *each;
    size_t index;

    if (json_array_size(advice) || json_object_get(answer, "next"))
        fputc('\n', out);
    json_array_foreach(advice, index, each)
        say(out, "%s", json_string_value(each));
    if (json_object_get(answer, "next"))
        say(out, "Next: %s", pmc_member_text(answer, "next"));
}

/* The advice is for the worst sufferer, so it comes before the others. */
static void print_node(FILE *out, const json_t *answer)
{
    const json_t *sufferers = json_object_get(answer, "sufferers");

    if (!json_array_size(sufferers)) {
        say(out, "Nothing is wrong: no service, container or job lacked a CPU for long.");
        return;
    }
    print_times(out, json_array_get(sufferers, 0));
    print_next_steps(out, answer);
    for (size_t i = 1; i < json_array_size(sufferers); i++) {
        fputc('\n', out);
        print_times(out, json_array_get(sufferers, i));
    }
}

static void print_target(FILE *out, const json_t *answer)
{
    print_times(out, answer);
    if (json_object_get(answer, "followed"))
        print_stalls(out, answer);
    print_next_steps(out, answer);
}

static void print_unmeasured(FILE *out, const json_t *unmeasured)
{
    json_t *each;
    size_t index;

    if (json_array_size(unmeasured))
        fputc('\n', out);
    json_array_foreach(unmeasured, index, each) {
        say(out, "%s was not measured: %s.", pmc_member_text(each, "what"),
            pmc_member_text(each, "detail"));
        if (json_object_get(each, "hint"))
            say(out, "  hint: %s", pmc_member_text(each, "hint"));
    }
}

void pmc_sentences_print(FILE *out, const json_t *answer)
{
    if (json_object_get(answer, "sufferers"))
        print_node(out, answer);
    else
        print_target(out, answer);
    print_unmeasured(out, json_object_get(answer, "unmeasured"));
}
