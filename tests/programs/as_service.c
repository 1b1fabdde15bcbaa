/*
 * as_service UID MASK COMMAND...: runs a command as systemd runs a service that has User=,
 * NoNewPrivileges=, and the capabilities in MASK as its ambient and bounding sets.
 */
#include <err.h>
#include <grp.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

static void must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
}

int main(int count, char **words)
{
    if (count < 4)
        errx(2, "usage: as_service UID MASK COMMAND...");

    uid_t uid = strtoul(words[1], NULL, 0);
    uint64_t mask = strtoull(words[2], NULL, 0);
    uint32_t low = mask, high = mask >> 32;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[] = {{low, low, low}, {high, high, high}};

    for (unsigned long bit = 0; prctl(PR_CAPBSET_READ, bit) >= 0; bit++)
        if (!(mask >> bit & 1))
            must(prctl(PR_CAPBSET_DROP, bit), "PR_CAPBSET_DROP");
    must(prctl(PR_SET_KEEPCAPS, 1L), "PR_SET_KEEPCAPS");
    must(setgroups(0, NULL), "setgroups");
    must(setresgid(uid, uid, uid), "setresgid");
    must(setresuid(uid, uid, uid), "setresuid");
    must(syscall(SYS_capset, &header, sets), "capset");
    for (unsigned long bit = 0; bit < 64; bit++)
        if (mask >> bit & 1)
            must(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0L, 0L), "PR_CAP_AMBIENT");
    must(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "PR_SET_NO_NEW_PRIVS");
    execvp(words[3], words + 3);
    err(1, "%s", words[3]);
}
