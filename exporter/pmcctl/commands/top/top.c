/* pmcctl top: a frame of rates each interval, on a screen of its own or one after another. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "exporter/pmcctl/commands/commands.h"
#include "frame.h"
#include "pmc/duration.h"
#include "rates.h"

/* The second screen, with no cursor and no wrapping of long lines; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

struct top {
    struct pmc_fleet *fleet;
    struct pmc_rates rates;
    int64_t interval;
    bool as_json;
    const char *sort; /* or NULL */
    char *chosen;     /* by a key; then `sort` points here */
    json_t *frame;    /* the latest; NULL before the second scrape and after a failed one */

    bool has_screen;
    struct termios modes; /* as we found them */
    int signals;
};

static void draw(struct top *top)
{
    struct winsize size = {.ws_row = UINT16_MAX, .ws_col = UINT16_MAX};
    const struct pmc_http_call *call = top->fleet->calls;
    time_t now = time(NULL);
    char clock[16];

    if (top->has_screen) {
        if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || size.ws_row < 2)
            size = (struct winsize){.ws_row = 24, .ws_col = 80};
        fputs(CLEAR_SCREEN, stdout);
    }
    strftime(clock, sizeof clock, "%T", localtime_r(&now, &(struct tm){0}));
    printf("%s  rates per second  ", clock);
    pmc_print_text(stdout, top->fleet->servers->name);
    puts(top->has_screen ? "  (q quits, < > sort)" : "");
    if (call->failed)
        pmc_print_problem(NULL, call->problem);
    /* Less the title, and the line that the cursor rests on. */
    pmc_frame_print(stdout, top->frame, top->sort, size.ws_row - 2, size.ws_col);
    fflush(stdout);
}

static bool sample(struct top *top)
{
    bool has_baseline = top->rates.time;
    int64_t asked = pmc_now();
    bool scraped = pmc_fleet_call(top->fleet, "GET", top->fleet->metrics_path, NULL);
    json_t *frame = scraped ? pmc_rates_update(&top->rates, top->fleet->calls->text, asked) : NULL;

    json_decref(top->frame);
    top->frame = has_baseline ? json_incref(frame) : NULL;
    json_decref(frame);
    return scraped;
}

static void enter_screen(struct top *top)
{
    struct termios keys;

    tcgetattr(STDIN_FILENO, &top->modes);
    keys = top->modes;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER_SCREEN, stdout);
}

static void leave_screen(const struct top *top)
{
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &top->modes);
}

/* False for a signal that ends us. */
static bool take_signal(struct top *top)
{
    struct signalfd_siginfo info;

    if (read(top->signals, &info, sizeof info) != sizeof info)
        return false;
    if (info.ssi_signo == SIGTSTP) {
        leave_screen(top);
        raise(SIGSTOP);
        enter_screen(top);
    } else if (info.ssi_signo != SIGWINCH) {
        return false;
    }
    draw(top);
    return true;
}

/* False for a key that ends us. */
static bool take_key(struct top *top)
{
    char key, *column;

    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
        return false;
    if ((key == '<' || key == '>') &&
        (column = pmc_frame_next_column(top->frame, top->sort, key == '<'))) {
        free(top->chosen);
        top->sort = top->chosen = column;
        draw(top);
    }
    return true;
}

/* False if the user has had enough. */
static bool wait_for_next(struct top *top)
{
    struct pollfd inputs[] = {{top->signals, .events = POLLIN}, {STDIN_FILENO, .events = POLLIN}};
    int64_t deadline = pmc_now() + top->interval;

    for (int64_t left; (left = deadline - pmc_now()) > 0;) {
        struct timespec timeout = {left / PMC_SECOND, left % PMC_SECOND};

        if (ppoll(inputs, top->has_screen ? PMC_COUNT(inputs) : 0, &timeout, NULL) <= 0)
            continue;
        if (inputs[0].revents && !take_signal(top))
            return false;
        if (inputs[1].revents && !take_key(top))
            return false;
    }
    return true;
}

/* Outlasts a restart of the daemon, and shows why there is nothing meanwhile. */
static int watch(struct top *top)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < PMC_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    top->signals = signalfd(-1, &set, SFD_CLOEXEC);

    enter_screen(top);
    draw(top);
    while (wait_for_next(top)) {
        sample(top);
        draw(top);
    }
    leave_screen(top);
    close(top->signals);
    return 0;
}

static int print_frames(struct top *top, json_int_t frames)
{
    for (json_int_t frame = 0; frame < frames && !ferror(stdout); frame++) {
        wait_for_next(top);
        if (!sample(top))
            return pmc_fleet_print_failures(top->fleet);
        if (top->as_json) {
            pmc_print_json(stdout, top->frame, JSON_COMPACT);
            fflush(stdout);
        } else {
            fputs(frame ? "\n" : "", stdout);
            draw(top);
        }
    }
    return 0;
}

static bool check_usage(const struct pmc_invocation *invocation, struct pmc_cpus *cpus,
                        struct pmc_error *error)
{
    const char *list = pmc_setting_text(invocation, "cpus");

    if (pmc_setting(invocation, "hosts"))
        return pmc_fail(error, PMC_INVALID, "name one with --url; the dashboards show a fleet",
                        "top watches one node");
    return !list || pmc_cpus_parse(list, cpus, error) || pmc_fail_within(error, "--cpus");
}

static int run_top(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const json_t *frames = pmc_setting(invocation, "frames");
    struct pmc_cpus cpus;
    struct top top = {
        .fleet = fleet,
        .rates = {.cpus = pmc_setting(invocation, "cpus") ? &cpus : NULL,
                  .only = pmc_setting_text(invocation, "only")},
        .interval = pmc_setting_duration(invocation, "interval", PMC_SECOND),
        .sort = pmc_setting_text(invocation, "sort"),
        .as_json = pmc_setting(invocation, "json"),
    };
    struct pmc_error error;
    int status;

    if (!check_usage(invocation, &cpus, &error))
        return pmc_print_error(&error);
    top.has_screen = !frames && !top.as_json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (top.has_screen) /* a write for each line would flicker */
        setvbuf(stdout, NULL, _IOFBF, 0);

    if (!sample(&top))
        status = pmc_fleet_print_failures(fleet);
    else if (top.has_screen)
        status = watch(&top);
    else
        status = print_frames(&top, frames ? json_integer_value(frames) : INT64_MAX);
    free(top.chosen);
    json_decref(top.frame);
    pmc_rates_free(&top.rates);
    return status;
}

// clang-format off
static const struct pmc_option top_options[] = {
    {SETTING("interval"), "DURATION", "The time between frames; 1s by default", LETTER('i'), LOCAL,
     AS(DURATION)},
    {SETTING("frames"), "N", "Print this many frames, then exit", LETTER('n'), LOCAL, AS(NUMBER)},
    {SETTING("cpus"), "CPUS", "Show these CPUs only: 0-3,8", LETTER('C'), LOCAL},
    {SETTING("only"), "NAME", "Show this group or slice only", LOCAL, AS(NAME)},
    {SETTING("sort"), "COLUMN", "The event or metric that says what is busiest", LETTER('s'), LOCAL,
     .excludes = "json"},
    {0},
};

const struct pmc_command pmc_command_top = {
    "top", "Watch the rates of CPUs, cgroups and NICs, busiest first",
    "top\n"
    "top --interval 5s --frames 12 --json",
    .options = {top_options, pmc_scrape_options}, .run = run_top};
// clang-format on
