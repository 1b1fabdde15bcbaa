#include "search.h"

#include "pmc/duration.h"
#include "pmc/suggest.h"

/* Each glob is held against every register, while a plain name is one look-up. */
enum { GLOB_LIMIT = 256 };
/* The clock is a system call, and most steps are cheaper than that. */
enum { BUDGET_MILLISECONDS = 250, STEPS_BETWEEN_CLOCKS = 32 };

bool pmc_search_step(struct pmc_search *search)
{
    if (search->spent)
        return false;
    search->steps++;
    if (search->unbounded || search->steps % STEPS_BETWEEN_CLOCKS != 0)
        return true;
    /* The thread's own time, so that a busy host refuses nothing that an idle one takes. */
    int64_t now = pmc_thread_time();
    if (!search->began)
        search->began = now;
    search->spent = now - search->began > BUDGET_MILLISECONDS * PMC_MILLISECOND;
    return !search->spent;
}

bool pmc_search_finished(const struct pmc_search *search, struct pmc_error *error)
{
    if (!search->spent)
        return true;
    return pmc_fail(error, PMC_LIMIT, "use fewer or simpler globs, or plain names",
                    "matching the registers takes more than the limit of %d ms",
                    BUDGET_MILLISECONDS);
}

bool pmc_search_suggest(const struct pmc_name *names, const char *wanted, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = wanted};
    struct pmc_search search = {0};
    for (const struct pmc_name *name = names; name && pmc_search_step(&search);
         name = name->hh.next)
        pmc_suggestions_offer(&suggestions, name->text);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}

bool pmc_is_glob(const char *text)
{
    return strpbrk(text, "*?[");
}

bool pmc_globs_check(const json_t *list, struct pmc_error *error)
{
    size_t globs = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (pmc_is_glob(json_string_value(json_array_get(list, i))))
            globs++;
    if (globs <= GLOB_LIMIT)
        return true;
    return pmc_fail(error, PMC_INVALID, "use fewer and wider globs, or plain names",
                    "a list takes %d globs at most", GLOB_LIMIT);
}
