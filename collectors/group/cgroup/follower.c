#include "follower.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "delivery.h"
#include "hierarchy.h"
#include "scan.h"

/* How long BPF stays loaded for a request that may never come back. */
#define UNLOAD_DELAY (5 * PMC_SECOND)
/* How soon the last counts of a removed cgroup are taken, if no scrape comes. */
#define DRAIN_DELAY (250 * PMC_MILLISECOND)
#define SCAN_SLICE  (10 * PMC_MILLISECOND)
#define SCAN_PAUSE  (250 * PMC_MILLISECOND)
/* While cgroups are left out of the tree, each scan renews the gaps that say so. */
#define RESCAN_DELAY PMC_MINUTE

/* A tenant can cause scans at will, so they take at most one part in so many of a CPU. */
enum { SCAN_DUTY = 20 };

static void set_timer(struct pmc_cgroup_follower *follower, struct pmc_timer *timer, int64_t due)
{
    if (!timer->due || due < timer->due)
        pmc_loop_schedule(follower->host->loop, timer, due);
}

static void cancel_timer(struct pmc_cgroup_follower *follower, struct pmc_timer *timer)
{
    pmc_loop_schedule(follower->host->loop, timer, 0);
}

/* Ends each round of changes to the tree. */
static void schedule_rest(struct pmc_cgroup_follower *follower)
{
    struct pmc_cgroup_tree *tree = follower->tree;

    if (!tree->bpf)
        pmc_cgroup_tree_forget(tree, INT64_MAX);
    if (follower->notifications.wants_drain)
        pmc_cgroup_follower_drain_soon(follower);
    else if (!TAILQ_EMPTY(&tree->removed))
        pmc_cgroup_follower_drain_later(follower);

    if (!TAILQ_EMPTY(&tree->unscanned))
        set_timer(follower, &follower->scan, pmc_now());
    else if (tree->wants_scan)
        set_timer(follower, &follower->scan, PMC_MAX(follower->next_scan, pmc_now()));
    else if (tree->refused)
        set_timer(follower, &follower->scan,
                  PMC_MAX(follower->next_scan, pmc_now() + RESCAN_DELAY));
    pmc_cgroup_tree_caught_up(tree);
}

static void scan_for(struct pmc_cgroup_follower *follower, int64_t length)
{
    int64_t began = pmc_now();

    while (pmc_cgroup_scan_next(follower->tree) && pmc_now() - began < length)
        continue;
}

void pmc_cgroup_follower_catch_up(struct pmc_cgroup_follower *follower)
{
    pmc_cgroup_notifications_read(&follower->notifications);
    if (!follower->tree->bpf) /* inotify does not tell of what was made before its watch */
        scan_for(follower, SCAN_SLICE);
    schedule_rest(follower);
}

static void notified(void *follower)
{
    pmc_cgroup_follower_catch_up(follower);
}

static void scan_some(void *data)
{
    struct pmc_cgroup_follower *follower = data;
    struct pmc_cgroup_tree *tree = follower->tree;
    int64_t began = pmc_now();

    pmc_cgroup_notifications_read(&follower->notifications);
    bool is_wanted = tree->wants_scan || tree->refused;
    if (is_wanted && TAILQ_EMPTY(&tree->unscanned) && began >= follower->next_scan) {
        tree->wants_scan = false;
        tree->refused = 0;
        tree->trouble.kind = PMC_NO_ERROR;
        follower->scan_time = 0;
        pmc_cgroup_scan_queue(tree, tree->root);
    }
    if (!TAILQ_EMPTY(&tree->unscanned)) {
        scan_for(follower, SCAN_SLICE);
        follower->scan_time += pmc_now() - began;
        /* A scan's time includes any for which the daemon stood still. */
        int64_t pause = PMC_MIN(SCAN_DUTY * follower->scan_time, RESCAN_DELAY);
        follower->next_scan = pmc_now() + PMC_MAX(SCAN_PAUSE, pause);
    }
    schedule_rest(follower);
}

void pmc_cgroup_follower_drain_soon(struct pmc_cgroup_follower *follower)
{
    if (follower->attribution)
        set_timer(follower, &follower->drain, pmc_now());
}

void pmc_cgroup_follower_drain_later(struct pmc_cgroup_follower *follower)
{
    if (follower->attribution)
        set_timer(follower, &follower->drain, pmc_now() + DRAIN_DELAY);
}

static void drain(void *data)
{
    const struct pmc_cgroup_follower *follower = data;

    pmc_attribution_drain(follower->attribution);
}

/* Every row that was flushed is of a cgroup that has been announced by now. */
static void begin_rows(void *data)
{
    struct pmc_cgroup_follower *follower = data;

    cancel_timer(follower, &follower->drain);
    pmc_cgroup_notifications_read(&follower->notifications);
    follower->notifications.wants_drain = false;
}

static void take_row(void *data, const struct pmc_attributed_row *row)
{
    const struct pmc_cgroup_follower *follower = data;

    pmc_cgroup_deliver(follower->tree, row);
}

static void end_rows(void *data, int64_t flushed, bool lost)
{
    struct pmc_cgroup_follower *follower = data;
    const struct pmc_cgroup_listener *listener;

    LIST_FOREACH(listener, &follower->tree->listeners, link)
        if (lost && listener->rows_lost)
            listener->rows_lost(listener->data);
    pmc_cgroup_tree_forget(follower->tree, flushed);
    schedule_rest(follower);
}

static void load(void *data)
{
    struct pmc_cgroup_follower *follower = data;

    follower->loaded = pmc_bpf_load(&follower->why_not_bpf);
}

static void loaded(void *data)
{
    struct pmc_cgroup_follower *follower = data;

    follower->load_state = PMC_LOADED;
    set_timer(follower, &follower->unload, pmc_now() + UNLOAD_DELAY);
    pmc_waiters_wake(&follower->waiters);
}

/* Whatever was loaded is the caller's. */
static struct pmc_bpf *take_loaded(struct pmc_cgroup_follower *follower)
{
    struct pmc_bpf *bpf = follower->loaded;

    cancel_timer(follower, &follower->unload);
    follower->loaded = NULL;
    follower->load_state = PMC_NOT_LOADED;
    return bpf;
}

static void unload(void *follower)
{
    pmc_bpf_free(take_loaded(follower));
}

struct pmc_waiters *pmc_cgroup_follower_prepare(struct pmc_cgroup_follower *follower)
{
    char mount[PATH_MAX];
    struct pmc_error ignored;

    if (follower->load_state == PMC_NOT_LOADED && !follower->tree &&
        pmc_hierarchy_find(follower->host, mount, &ignored) == 2 &&
        pmc_background_add(follower->loader, &follower->load))
        follower->load_state = PMC_LOADING;
    return follower->load_state == PMC_LOADING ? &follower->waiters : NULL;
}

static struct pmc_bpf *find_bpf(struct pmc_cgroup_follower *follower, int version)
{
    pmc_background_finish(follower->loader);
    if (version == 1) {
        pmc_error_set(&follower->why_not_bpf, PMC_UNSUPPORTED,
                      "boot with systemd.unified_cgroup_hierarchy=1",
                      "BPF knows only cgroups of version 2, and perf_event is on version 1");
        return NULL;
    }
    if (follower->load_state == PMC_NOT_LOADED)
        load(follower);
    return take_loaded(follower);
}

static void stop(struct pmc_cgroup_follower *follower)
{
    struct pmc_cgroup_tree *tree = follower->tree;

    cancel_timer(follower, &follower->drain);
    cancel_timer(follower, &follower->scan);
    pmc_loop_unwatch(follower->host->loop,
                     pmc_cgroup_notifications_descriptor(&follower->notifications));
    pmc_attribution_free(follower->attribution);
    pmc_cgroup_tree_clear(tree);
    pmc_bpf_free(tree->bpf);
    if (tree->inotify >= 0)
        close(tree->inotify);
    free(tree);
    follower->attribution = NULL;
    follower->tree = NULL;
}

static bool fill_tree(struct pmc_cgroup_follower *follower, struct pmc_error *error)
{
    struct pmc_attribution_sink sink = {begin_rows, take_row, end_rows, follower};
    struct pmc_cgroup_tree *tree = follower->tree;
    struct stat status;

    if (stat(tree->mount, &status) != 0)
        return pmc_fail(error, pmc_errno_kind(errno), "let the daemon read every cgroup", "%s: %m",
                        tree->mount);
    tree->device = status.st_dev;
    if (!tree->bpf && (tree->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return pmc_fail(error, PMC_LIMIT, "raise the sysctl fs.inotify.max_user_instances",
                        "cannot watch the cgroups: %m");
    if (tree->bpf &&
        !(follower->attribution = pmc_attribution_new(follower->counters, tree->bpf, sink)))
        return pmc_fail_memory(error);
    if (!pmc_cgroup_tree_init(tree, status.st_ino))
        return pmc_fail_memory(error);

    pmc_cgroup_scan_queue(tree, tree->root);
    scan_for(follower, INT64_MAX);
    return pmc_loop_watch(follower->host->loop,
                          pmc_cgroup_notifications_descriptor(&follower->notifications),
                          &follower->watch, error);
}

static bool start(struct pmc_cgroup_follower *follower, struct pmc_error *error)
{
    struct pmc_cgroup_tree *tree = malloc(sizeof *tree);

    if (!tree)
        return pmc_fail_memory(error);
    *tree = (struct pmc_cgroup_tree){follower->host, .inotify = -1};
    int version = pmc_hierarchy_find(follower->host, tree->mount, error);
    if (!version) {
        free(tree);
        return false;
    }
    tree->bpf = find_bpf(follower, version);
    follower->tree = tree;
    follower->notifications = (struct pmc_cgroup_notifications){.tree = tree};
    if (fill_tree(follower, error))
        return true;
    stop(follower);
    return false;
}

bool pmc_cgroup_follower_listen(struct pmc_cgroup_follower *follower,
                                struct pmc_cgroup_listener *listener, struct pmc_error *error)
{
    if (!follower->tree && !start(follower, error))
        return false;
    /* Nothing tells us when what kept us out of a cgroup is mended. And only a scan tells a new
     * listener whose cgroups are left out. */
    if (follower->tree->trouble.kind || follower->tree->refused)
        follower->tree->wants_scan = true;
    pmc_cgroup_follower_catch_up(follower);
    LIST_INSERT_HEAD(&follower->tree->listeners, listener, link);
    return true;
}

void pmc_cgroup_follower_leave(struct pmc_cgroup_follower *follower,
                               struct pmc_cgroup_listener *listener)
{
    LIST_REMOVE(listener, link);
    if (LIST_EMPTY(&follower->tree->listeners))
        stop(follower);
}

bool pmc_cgroup_follower_init(struct pmc_cgroup_follower *follower, struct pmc_host *host,
                              struct pmc_counters *counters, struct pmc_error *error)
{
    *follower = (struct pmc_cgroup_follower){
        .host = host,
        .counters = counters,
        .loader = pmc_background_new(host->loop, "pmc-bpf", error),
        .load = {load, loaded, .data = follower},
        .unload = {.fire = unload, .data = follower},
        .watch = {notified, follower},
        .drain = {.fire = drain, .data = follower},
        .scan = {.fire = scan_some, .data = follower},
    };
    return follower->loader != NULL;
}

void pmc_cgroup_follower_end(struct pmc_cgroup_follower *follower)
{
    if (!follower->loader)
        return;
    pmc_background_free(follower->loader);
    unload(follower);
}
