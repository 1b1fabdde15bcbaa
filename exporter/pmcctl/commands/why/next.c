#include "next.h"

#include <stdlib.h>

#include "advice.h"
#include "pmc/text.h"

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
#define SAMPLING_TIME  " -- sleep 10"

/* False if the table has no remedy for it. */
static bool add_remedy(json_t *answer, const json_t *name)
{
    const struct pmc_advice *advice = pmc_advice_for(json_string_value(name) ?: "");

    if (!advice || !advice->remedy)
        return false;
    json_array_append_new(json_object_get(answer, "advice"), json_sprintf("%s.", advice->remedy));
    return true;
}

static bool add_remedies(json_t *answer, const json_t *names)
{
    bool added = false;
    json_t *name;
    size_t index;

    json_array_foreach(names, index, name)
        added |= add_remedy(answer, name);
    return added;
}

/* For the deepest stall that the table knows. */
static void advise_on_stalls(json_t *answer)
{
    const json_t *path = json_object_get(answer, "bottleneck");
    bool added = add_remedies(answer, json_object_get(answer, "close_stalls"));

    for (size_t depth = json_array_size(path); depth > 0 && !added; depth--)
        added = add_remedy(answer, json_array_get(path, depth - 1));
}

/* Users paste these lines into root's shell, and tenants name their own cgroups. */
static void put_word(FILE *line, const char *word)
{
    if (*word && !word[strspn(word, PLAIN_IN_SHELL)]) {
        fprintf(line, " %s", word);
        return;
    }
    fputs(" '", line);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", line);
        else
            fputc(*word, line);
    fputc('\'', line);
}

static void put_perf_record(FILE *line, const struct pmc_inquiry *inquiry)
{
    const char *event = pmc_member_text(inquiry->answer, "sample_with");
    int busiest = (int)pmc_member_number(inquiry->answer, "busiest_pid");

    fputs("perf record -g -e", line);
    put_word(line, event ?: json_object_get(inquiry->answer, "followed") ? "cycles" : "cpu-clock");
    if (inquiry->child.program) {
        fputs(" --", line);
        for (char **word = inquiry->child.program; *word; word++)
            put_word(line, *word);
    } else if (inquiry->pid) {
        fprintf(line, " -p %d" SAMPLING_TIME, busiest ?: inquiry->pid);
    } else if (inquiry->job) { /* its user may not sample whole CPUs */
        fputs(" -p PID" SAMPLING_TIME, line);
    } else {
        fputs(" -a -G", line);
        put_word(line, json_string_value(inquiry->cgroup));
        fputs(SAMPLING_TIME, line);
    }
}

/* The cgroup to ask about next, or NULL. */
static const char *next_target(const json_t *answer)
{
    const json_t *entry = json_array_get(json_object_get(answer, "sufferers"), 0);

    if (!entry && pmc_member_is(answer, "verdict", "neighbour"))
        entry = json_array_get(json_object_get(answer, "waited_for"), 0);

    /* Neither kernel threads nor the root cgroup can be asked about. */
    const char *cgroup = pmc_member_text(entry, "cgroup") ?: "";
    return cgroup[0] == '/' && cgroup[1] ? cgroup : NULL;
}

static void add_command(const struct pmc_inquiry *inquiry)
{
    json_t *answer = inquiry->answer;
    const char *cgroup = next_target(answer);
    char *text = NULL;
    size_t length;
    FILE *line = open_memstream(&text, &length);

    if (!line)
        return;
    if (cgroup) {
        fputs("pmcctl why", line);
        put_word(line, cgroup);
    } else if (pmc_member_is(answer, "verdict", "running") || json_object_get(answer, "followed")) {
        put_perf_record(line, inquiry);
    }
    if (fclose(line) == 0 && length > 0)
        json_object_set_new(answer, "next", pmc_json_text(text));
    free(text);
}

void pmc_next_steps_add(const struct pmc_inquiry *inquiry)
{
    json_t *answer = inquiry->answer;
    const json_t *judged = json_array_get(json_object_get(answer, "sufferers"), 0) ?: answer;

    pmc_member_list(answer, "advice");
    add_remedy(answer, json_object_get(judged, "verdict"));
    add_remedies(answer, json_object_get(judged, "close"));
    advise_on_stalls(answer);
    add_command(inquiry);
}
