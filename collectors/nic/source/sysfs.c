#include "sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmc/file.h"
#include "pmc/text.h"
#include "stat_names.h"

/* Each refused read is a command to the firmware, and can be a line in the kernel's log. */
enum { RETRY_SECONDS = 600 };

int pmc_sysfs_discover(struct pmc_device_list *list)
{
    DIR *folder = opendir(list->folder);
    if (!folder && errno != ENOENT)
        return errno;
    int number = 0;
    pmc_device_list_begin(list);
    for (const struct dirent *entry; folder && !number && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            number = pmc_device_list_see(list, entry->d_ino, entry->d_name);
    pmc_device_list_end(list);
    if (folder)
        closedir(folder);
    return number;
}

bool pmc_sysfs_may_have_changed(const struct pmc_device_list *list)
{
    if (list->devices)
        return true;
    DIR *folder = opendir(list->folder);
    if (!folder)
        return errno != ENOENT;
    const struct dirent *entry = readdir(folder);
    while (entry && entry->d_name[0] == '.')
        entry = readdir(folder);
    bool has_device = entry;
    closedir(folder);
    return has_device;
}

bool pmc_sysfs_has_its_name(const struct pmc_device *device, PMC_UNUSED struct pmc_batch *batch)
{
    struct stat status;
    return lstat(device->path, &status) == 0 && status.st_ino == device->id;
}

int pmc_sysfs_list(const struct pmc_device *device, const char *folder, FILE *listing)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", device->path, folder);
    DIR *stream = opendir(path);
    if (!stream)
        return errno == ENOENT || errno == ENOTDIR ? 0 : errno;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_DIR)
            fprintf(listing, "%s/%s%c", folder, entry->d_name, '\0');
    closedir(stream);
    return 0;
}

const char *pmc_sysfs_text(char out[PMC_SYSFS_TEXT_SIZE], const struct pmc_device *device,
                           const char *format, ...)
{
    char file[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file, sizeof file, format, arguments);
    va_end(arguments);
    return pmc_read_text(out, PMC_SYSFS_TEXT_SIZE, "%s/%s", device->path, file) ? out : "";
}

const char *pmc_sysfs_driver_at(const char *folder, char out[PMC_DRIVER_NAME_SIZE])
{
    char link[PATH_MAX], target[PATH_MAX];
    snprintf(link, sizeof link, "%.4000s/device/driver", folder);
    ssize_t length = readlink(link, target, sizeof target - 1);
    if (length < 0)
        return "";
    target[length] = '\0';
    snprintf(out, PMC_DRIVER_NAME_SIZE, "%s", basename(target));
    return out;
}

const char *pmc_sysfs_driver(const struct pmc_device_list *list, const char *name,
                             char out[PMC_DRIVER_NAME_SIZE])
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s", list->folder, name);
    return pmc_sysfs_driver_at(folder, out);
}

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

int pmc_sysfs_describe(struct pmc_registers *catalogue,
                       int (*add)(struct pmc_registers *, const char *path, struct pmc_mmr mmr))
{
    const char *listing = catalogue->listing;
    size_t count = 0;
    for (size_t i = 0; i < catalogue->listing_length; i++)
        if (listing[i] == '\0')
            count++;
    const char **paths = calloc(count + 1, sizeof *paths);
    if (!paths)
        return ENOMEM;
    paths[0] = listing;
    for (size_t i = 1; i < count; i++)
        paths[i] = paths[i - 1] + strlen(paths[i - 1]) + 1;
    qsort(paths, count, sizeof *paths, compare_paths);

    int number = 0;
    for (size_t i = 0; i < count && !number; i++) {
        const char *name = strrchr(paths[i], '/') + 1;
        struct pmc_mmr mmr = {
            .name = name, .address = paths[i] - listing, .kind = pmc_stat_kind(name), .width = 64};
        number = add(catalogue, paths[i], mmr);
    }
    free(paths);
    return number;
}

static int read_number(int device, const char *path, uint64_t *magnitude, bool *negative)
{
    int fd = openat(device, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    char text[64];
    ssize_t length = read(fd, text, sizeof text - 1);
    int number = errno;
    close(fd);
    if (length < 0)
        return number;

    text[length] = '\0';
    if (strncmp(text, "N/A", 3) == 0) /* older kernels' way to refuse */
        return ENOSYS;
    text[strcspn(text, "@\n")] = '\0';
    bool has_minus = text[0] == '-';
    if (!pmc_parse_u64(has_minus ? text + 1 : text, magnitude))
        return EBADMSG;
    if (has_minus && *magnitude > (uint64_t)INT64_MAX + 1)
        return EBADMSG;
    *negative = has_minus && *magnitude > 0;
    return 0;
}

static void read_register(int device, const char *path, const struct pmc_mmr *mmr,
                          struct pmc_mmr_state *states, uint32_t now)
{
    struct pmc_mmr_state *state = &states[mmr->slot];
    bool refused = pmc_mmr_refused(state);
    if (refused && now < state->retry_at)
        return;
    bool never_read = refused || state->failure == ENODATA;
    uint64_t magnitude = 0;
    bool negative = false;
    int number = read_number(device, path, &magnitude, &negative);
    if (!number && !negative) {
        pmc_mmr_take(states, mmr, magnitude);
    } else if (!number) {
        *state = (struct pmc_mmr_state){.raw = -magnitude, .total = state->total, .negative = true};
    } else if (never_read && (number == EINVAL || number == EOPNOTSUPP || number == ENOSYS)) {
        state->failure = number == EINVAL ? EOPNOTSUPP : number;
        state->retry_at = now + RETRY_SECONDS;
    } else {
        state->failure = number;
    }
}

int pmc_sysfs_read(const struct pmc_device *device, struct pmc_batch *batch)
{
    int fd = open(device->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? ENODEV : errno;
    uint32_t now = pmc_now() / PMC_SECOND;
    for (size_t i = 0; i < batch->count; i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[batch->indexes[i]];
        read_register(fd, device->catalogue->listing + mmr->address, mmr, batch->states, now);
    }
    close(fd);
    return 0;
}
