#include "bar.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "pmc/file.h"

/* BAR N is the file resourceN or resourceN_wc. Line N of the file `resource` has its address. */
static bool pci_address(const char *file, uint64_t *address)
{
    char path[PATH_MAX], table[512];
    if (!realpath(file, path))
        return false;
    char *slash = strrchr(path, '/');
    if (fnmatch("/resource[0-5]*", slash, 0) != 0)
        return false;
    int bar = slash[strlen("/resource")] - '0';
    *slash = '\0';
    if (!pmc_read_text(table, sizeof table, "%s/resource", path))
        return false;

    const char *line = table;
    for (int i = 0; i < bar; i++) {
        line = strchr(line, '\n');
        if (!line)
            return false;
        line++;
    }
    *address = strtoull(line, NULL, 16);
    return true;
}

bool pmc_bar_page_offset(const struct pmc_device *device, size_t *offset, struct pmc_error *error)
{
    uint64_t address = 0;
    struct stat status;
    struct statfs system;
    if (fstat(device->fd, &status) != 0 || fstatfs(device->fd, &system) != 0)
        return pmc_device_failed(device, "examine", errno, error);
    if (S_ISCHR(status.st_mode))
        pmc_read_u64(&address, "%s/dev/char/%u:%u/maps/map0/offset", device->sysfs,
                     major(status.st_rdev), minor(status.st_rdev));
    /* A BAR is aligned to its size, so only a small one is in doubt. */
    else if (!pci_address(device->path, &address) && system.f_type == SYSFS_MAGIC &&
             status.st_size < getpagesize())
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "give a path in the PCI device's own folder, beside its file `resource`",
                        "cannot tell where %s starts in its page", device->path);
    *offset = address % getpagesize();
    return true;
}
