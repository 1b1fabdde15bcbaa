#include "child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exporter/pmcctl/output/terminal.h"
#include "pmc/duration.h"

/* As shells have them. */
enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

/* Those that end a process, less any that nohup or a shell has told us to ignore. */
static sigset_t ending_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < PMC_COUNT(numbers); i++)
        if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    return set;
}

static _Noreturn void exec_when_released(char **program, int gate)
{
    int number;
    char go;

    if (read(gate, &go, 1) != 1)
        _exit(NOT_EXECUTABLE);
    execvp(program[0], program);
    number = errno;
    send(gate, &number, sizeof number, MSG_NOSIGNAL);
    _exit(number == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

/* The signal that came, or -1. */
static int take_signal(const sigset_t *set, siginfo_t *info, int64_t timeout)
{
    timeout = PMC_MAX(timeout, 0);
    return sigtimedwait(set, info, &(struct timespec){timeout / PMC_SECOND, timeout % PMC_SECOND});
}

bool pmc_signal_wait(int64_t timeout)
{
    sigset_t ending = ending_signals();

    return take_signal(&ending, NULL, timeout) > 0;
}

void pmc_child_init(struct pmc_child *child, char **program)
{
    sigset_t held = ending_signals();

    *child = (struct pmc_child){.program = program};
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGPIPE); /* a closed standard error must not keep us from cleaning up */
    signal(SIGCHLD, SIG_DFL);  /* if it were ignored, the exit status would be lost */
    sigprocmask(SIG_BLOCK, &held, &child->mask);
}

bool pmc_child_hold(struct pmc_child *child, struct pmc_error *error)
{
    int gate[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return pmc_fail(error, PMC_INTERNAL, "raise `ulimit -n`", "cannot make a socket: %m");

    child->gate = gate[0];
    child->pid = fork();
    if (child->pid == 0) {
        close(gate[0]);
        sigprocmask(SIG_SETMASK, &child->mask, NULL);
        exec_when_released(child->program, gate[1]);
    }
    if (child->pid < 0) {
        pmc_error_set(error, PMC_INTERNAL, "raise `ulimit -u`", "cannot fork: %m");
        close(gate[0]);
    }
    close(gate[1]);
    return child->pid > 0;
}

/* Leaves it a zombie. */
static bool has_exited(struct pmc_child *child, int options)
{
    siginfo_t info = {0};

    if (waitid(P_PID, child->pid, &info, WEXITED | WNOWAIT | options) || !info.si_pid)
        return false;
    child->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : SIGNALLED);
    return true;
}

void pmc_child_reap(struct pmc_child *child)
{
    if (child->pid > 0)
        wait4(child->pid, NULL, 0, &child->usage);
    child->pid = 0;
}

void pmc_child_cancel(struct pmc_child *child)
{
    close(child->gate);
    has_exited(child, 0);
    pmc_child_reap(child);
}

bool pmc_child_release(struct pmc_child *child)
{
    sigset_t ending = ending_signals();
    int number, arrived = take_signal(&ending, NULL, 0);
    struct pmc_error error;

    if (arrived > 0) {
        pmc_child_cancel(child);
        child->status = SIGNALLED + arrived;
        return false;
    }
    /* An exec closes the gate; a failure sends its errno first. */
    send(child->gate, "", 1, MSG_NOSIGNAL);
    if (read(child->gate, &number, sizeof number) != sizeof number) {
        close(child->gate);
        return true;
    }
    pmc_child_cancel(child);
    pmc_error_set(&error, PMC_NOT_FOUND, "check the command's name, and PATH", "cannot run %s: %s",
                  child->program[0], strerror(number));
    pmc_print_error(&error);
    return false;
}

bool pmc_child_wait(struct pmc_child *child, int64_t timeout)
{
    int64_t deadline = pmc_now() + timeout;
    sigset_t awaited = ending_signals();

    sigaddset(&awaited, SIGCHLD);
    while (!has_exited(child, WNOHANG)) {
        int64_t left = deadline - pmc_now();
        siginfo_t info;
        int number;

        if (left <= 0)
            return false;
        number = take_signal(&awaited, &info, left);
        if (number < 0 || number == SIGCHLD)
            continue;
        child->interrupted = true;
        /* The terminal has sent its keys' signals to the child as well. */
        if (info.si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT))
            kill(child->pid, number);
    }
    return true;
}
