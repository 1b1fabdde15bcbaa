#include "inquiry.h"

#include <assert.h>
#include <unistd.h>

#include "pmc/duration.h"

/* Short and renewed, so that the groups go even if we are killed. */
#define TTL (15 * PMC_SECOND)
enum { RENEWALS_PER_TTL = 3 };

/* Between two looks at a process. Many threads take longer to look at, and so get fewer looks. */
#define SHORTEST_PAUSE   (20 * PMC_MILLISECOND)
#define PAUSE_PER_THREAD PMC_MILLISECOND
#define LONGEST_PAUSE    PMC_SECOND

#define CLEAR_LINE "\r\033[K"

static void forget(struct pmc_inquiry_group *group)
{
    json_decref(group->spec);
    group->spec = NULL;
}

struct pmc_inquiry_group *pmc_inquiry_arm(struct pmc_inquiry *inquiry, json_t *spec)
{
    const char *job = inquiry->job;
    size_t number = 0;

    while (number < PMC_INQUIRY_GROUPS && inquiry->groups[number].spec)
        number++;
    assert(number < PMC_INQUIRY_GROUPS);

    struct pmc_inquiry_group *group = &inquiry->groups[number];
    group->spec = spec;
    snprintf(group->path, sizeof group->path, "groups/%s%swhy-%d-%zu", job ?: "", job ? "." : "",
             getpid(), number);
    json_object_update_new(spec, json_pack("{ss ss*}", "ttl", PMC_DURATION(TTL), "job", job));
    if (inquiry->is_held && json_object_get(spec, "pid"))
        json_object_set(spec, "wait", json_true());
    if (pmc_fleet_call(inquiry->fleet, "PUT", group->path, spec))
        return group;
    forget(group);
    return NULL;
}

static void remove_group(struct pmc_inquiry *inquiry, struct pmc_inquiry_group *group)
{
    pmc_fleet_call(inquiry->fleet, "DELETE", group->path, NULL);
    forget(group);
}

json_t *pmc_inquiry_collect(struct pmc_inquiry *inquiry, struct pmc_inquiry_group *group)
{
    if (!pmc_fleet_call(inquiry->fleet, "GET", group->path, NULL))
        return NULL;

    json_t *reading = json_incref(inquiry->fleet->calls->document);
    remove_group(inquiry, group);
    return reading;
}

void pmc_inquiry_disarm(struct pmc_inquiry *inquiry)
{
    for (size_t i = 0; i < PMC_INQUIRY_GROUPS; i++)
        if (inquiry->groups[i].spec)
            remove_group(inquiry, &inquiry->groups[i]);
}

/* False if the target has ended. Its groups cannot be renewed then, so they must be read soon. */
static bool renew(struct pmc_inquiry *inquiry)
{
    bool has_ended = false;

    if (pmc_now() < inquiry->renewal)
        return true;
    for (size_t i = 0; i < PMC_INQUIRY_GROUPS; i++) {
        const struct pmc_inquiry_group *group = &inquiry->groups[i];

        if (group->spec && inquiry->renewal &&
            !pmc_fleet_call(inquiry->fleet, "PUT", group->path, group->spec))
            has_ended |= pmc_member_is(inquiry->fleet->calls->problem, "reason", "offline");
    }
    inquiry->renewal = pmc_now() + TTL / RENEWALS_PER_TTL;
    return !has_ended;
}

static void pause_for(struct pmc_inquiry *inquiry, int64_t most)
{
    int64_t pause = LONGEST_PAUSE;

    if (inquiry->pid)
        pause = PMC_MIN(pause, SHORTEST_PAUSE + PAUSE_PER_THREAD * (int64_t)inquiry->times.threads);
    pause = PMC_MIN(pause, most);
    if (inquiry->child.program)
        inquiry->is_over = pmc_child_wait(&inquiry->child, pause);
    else
        inquiry->is_over = pmc_signal_wait(pause);
    if (inquiry->pid)
        pmc_task_times_update(&inquiry->times);
}

static void show_progress(const char *question, int64_t left)
{
    fputs(CLEAR_LINE "Watching ", stderr);
    pmc_print_text(stderr, question);
    fprintf(stderr, ": %d s to go", (int)((left + PMC_SECOND - 1) / PMC_SECOND));
    fflush(stderr);
}

void pmc_inquiry_watch(struct pmc_inquiry *inquiry, const char *question)
{
    /* A command has the terminal to itself. */
    bool shows_progress = !inquiry->child.program && isatty(STDERR_FILENO);

    if (inquiry->is_held) {
        inquiry->is_held = false;
        inquiry->has_begun = pmc_child_release(&inquiry->child);
        inquiry->is_over = !inquiry->has_begun;
    }

    int64_t end = pmc_now() + inquiry->step;
    for (int64_t left = inquiry->step; left > 0 && !inquiry->is_over; left = end - pmc_now()) {
        if (shows_progress)
            show_progress(question, left);
        /* A command's end comes with its exit status, from the wait. */
        if (renew(inquiry) || inquiry->child.program)
            pause_for(inquiry, left);
        else
            inquiry->is_over = true;
    }
    if (shows_progress) {
        fputs(CLEAR_LINE, stderr);
        fflush(stderr);
    }
}

void pmc_inquiry_lacks_because(struct pmc_inquiry *inquiry, const char *what, const char *detail,
                               const char *hint)
{
    json_t *unmeasured = pmc_member_list(inquiry->answer, "unmeasured");

    if (!pmc_list_find(unmeasured, "detail", detail))
        json_array_append_new(unmeasured, json_pack("{ss ss ss*}", "what", what, "detail", detail,
                                                    "hint", hint && *hint ? hint : NULL));
}

void pmc_inquiry_lacks(struct pmc_inquiry *inquiry, const char *what, const json_t *cause)
{
    const char *detail = pmc_member_text(cause, "detail") ?: "out of memory";
    size_t first_word = strcspn(detail, " ");

    /* Such as "events[0]: ", which is a field of our spec and nothing that the user gave. */
    if (first_word > 0 && detail[first_word - 1] == ':' && detail[first_word])
        detail += first_word + 1;
    pmc_inquiry_lacks_because(inquiry, what, detail, pmc_member_text(cause, "hint"));
}

void pmc_inquiry_note_gaps(struct pmc_inquiry *inquiry, const char *what, const json_t *reading)
{
    const json_t *patterns = json_object_get(json_object_get(reading, "spec"), "cgroups");
    json_t *gap;
    size_t index;

    if (pmc_member_number(reading, "uncounted_seconds") > 0)
        pmc_inquiry_lacks_because(inquiry, what, "counting was paused, or the daemon was down",
                                  "ask again");
    /* A node need not have pods, say. */
    json_array_foreach(json_object_get(reading, "unavailable"), index, gap)
        if (!patterns || !pmc_member_is(gap, "reason", "offline"))
            pmc_inquiry_lacks(inquiry, what, gap);
}
