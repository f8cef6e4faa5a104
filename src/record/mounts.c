#include "record/mounts.h"

#include <mntent.h>
#include <string.h>

#include "base/text.h"

static bool holds_files(const struct mntent *mount)
{
    return !text_starts_with(mount->mnt_dir, "/proc/") && strcmp(mount->mnt_type, "proc") != 0 &&
           !text_starts_with(mount->mnt_dir, "/sys/") && strcmp(mount->mnt_type, "sysfs") != 0 &&
           strcmp(mount->mnt_type, "autofs") != 0;
}

void mounts_write(struct io_writer *writer, uint32_t *checksum)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct buffer texts = {0};

    if (!table)
        return;
    for (const struct mntent *mount; (mount = getmntent(table));) {
        if (holds_files(mount)) {
            buffer_append(&texts, mount->mnt_dir, strlen(mount->mnt_dir) + 1);
            buffer_append(&texts, mount->mnt_type, strlen(mount->mnt_type) + 1);
        }
    }
    endmntent(table);

    struct bytes rest = bytes_of(&texts);
    uint32_t last_checksum = *checksum;
    *checksum = bytes_checksum(0, rest);
    while (*checksum != last_checksum && rest.length && !rest.failed) {
        struct io_mount mount = {.path = bytes_take_text(&rest)};
        mount.type = bytes_take_text(&rest);
        io_writer_add_mount(writer, &mount);
    }
    buffer_release(&texts);
}
