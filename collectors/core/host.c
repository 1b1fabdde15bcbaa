#include "pmc/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pmc/file.h"

#define CPU_FOLDER "%s/devices/system/cpu/"

#define WORD(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

enum { KERNEL_UEVENTS = 1 };

/* Whether the list has changed. */
static bool read_online(struct pmc_host *host)
{
    char text[sizeof host->online_text];
    ssize_t length = pread(host->online_fd, text, sizeof text - 1, 0);
    struct pmc_error ignored;
    struct pmc_cpus online;

    if (length <= 0)
        return false;
    text[length] = '\0';
    text[strcspn(text, "\n")] = '\0';
    if (strcmp(text, host->online_text) == 0 || !pmc_cpus_parse(text, &online, &ignored))
        return false;
    memcpy(host->online_text, text, length + 1);
    host->online = online;
    host->generation++;
    return true;
}

void pmc_host_listen(struct pmc_host *host, struct pmc_host_listener *listener)
{
    LIST_INSERT_HEAD(&host->listeners, listener, link);
}

void pmc_host_notify(struct pmc_host *host)
{
    struct pmc_host_listener *listener, *next;

    for (listener = LIST_FIRST(&host->listeners); listener; listener = next) {
        next = LIST_NEXT(listener, link);
        listener->changed(listener->data);
    }
}

void pmc_host_refresh(struct pmc_host *host)
{
    if (read_online(host))
        pmc_host_notify(host);
}

/* The list is the same if a CPU has gone and returned, but its counters have died. */
static void hotplugged(void *data)
{
    struct pmc_host *host = data;
    char ignored;

    while (recv(host->uevents, &ignored, 1, 0) >= 0)
        continue;
    read_online(host);
    pmc_host_notify(host);
}

/* Only "online@...", "offline@..." and "add@/module/kvm_..." pass, so no other device wakes us. */
static int listen_for_uevents(struct pmc_host *host)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('o', 'n', 'l', 'i'), 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('o', 'f', 'f', 'l'), 2, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, sizeof "add@/module/" - 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('k', 'v', 'm', '_'), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {PMC_COUNT(code), code};
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    struct pmc_error ignored;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

    if (fd < 0)
        return -1;
    host->hotplug = (struct pmc_watch){hotplugged, host};
    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        pmc_loop_watch(host->loop, fd, &host->hotplug, &ignored))
        return fd;
    close(fd);
    return -1;
}

struct pmc_host *pmc_host_new(const char *sysfs, const char *procfs, struct pmc_error *error)
{
    struct pmc_host *host = calloc(1, sizeof *host);
    struct pmc_cpus tickless;
    char path[PATH_MAX];

    if (!host) {
        pmc_fail_memory(error);
        return NULL;
    }
    host->sysfs = sysfs;
    host->procfs = procfs;
    host->uevents = -1;

    snprintf(path, sizeof path, CPU_FOLDER "online", sysfs);
    host->online_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (host->online_fd < 0)
        pmc_error_set(error, PMC_INVALID, "point --path.sysfs at a mounted sysfs",
                      "cannot read %s: %m", path);
    if (host->online_fd < 0 || !(host->loop = pmc_loop_new(error))) {
        pmc_host_free(host);
        return NULL;
    }

    host->uevents = listen_for_uevents(host);
    read_online(host);
    if (!pmc_cpus_read(&host->possible, CPU_FOLDER "possible", sysfs))
        host->possible = host->online;
    pmc_cpus_read(&host->isolated, CPU_FOLDER "isolated", sysfs);
    pmc_cpus_read(&tickless, CPU_FOLDER "nohz_full", sysfs);
    pmc_cpus_unite(&host->isolated, &tickless);
    return host;
}

void pmc_host_free(struct pmc_host *host)
{
    if (!host)
        return;
    if (host->online_fd >= 0)
        close(host->online_fd);
    if (host->uevents >= 0)
        close(host->uevents);
    pmc_loop_free(host->loop);
    free(host);
}

bool pmc_host_paranoia(const struct pmc_host *host, int *level)
{
    char text[16];
    bool known =
        pmc_read_text(text, sizeof text, "%s/sys/kernel/perf_event_paranoid", host->procfs);

    *level = (int)strtol(text, NULL, 10);
    return known;
}

static void hint_privilege(const struct pmc_host *host, struct pmc_error *error)
{
    char program[PATH_MAX] = "";
    int paranoid;

    pmc_host_paranoia(host, &paranoid);
    if (geteuid() == 0)
        pmc_error_hint(error, "give the service or container CAP_SYS_ADMIN, and allow "
                              "perf_event_open in its system call filter");
    else if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        pmc_error_hint(error, "run `sudo %s`, or give it %s (kernel.perf_event_paranoid is %d)",
                       program, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", paranoid);
}

bool pmc_host_refusal(const struct pmc_host *host, const char *what, int number,
                      struct pmc_error *error)
{
    static const struct refusal {
        int number;
        enum pmc_error_kind kind;
        const char *hint;
    } refusals[] = {
        {EACCES, PMC_PERMISSION, "run as root"},
        {EPERM, PMC_PERMISSION, "run as root"},
        {EMFILE, PMC_LIMIT, "raise the hard descriptor limit (LimitNOFILE=, or ulimit -Hn)"},
        {ENFILE, PMC_LIMIT, "raise the sysctl fs.file-max"},
        {ENOMEM, PMC_LIMIT, "free some memory, or count fewer events"},
        {EBUSY, PMC_STARVED, "another program holds the PMU for itself: end it"},
        {ENOSYS, PMC_UNSUPPORTED, "use a kernel with CONFIG_PERF_EVENTS"},
        {0, PMC_UNSUPPORTED, "GET /api/v1/host says what this host can count"},
    };
    const struct refusal *refusal = refusals;

    while (refusal->number && refusal->number != number)
        refusal++;
    errno = number;
    pmc_error_set(error, refusal->kind, refusal->hint, "the kernel will not count %s: %m", what);
    if (refusal->kind == PMC_PERMISSION)
        hint_privilege(host, error);
    return false;
}
