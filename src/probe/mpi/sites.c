/* Turns a return address into an object's path and an offset, which outlast the process. */
#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "probe/io/path.h"
#include "probe/mpi/caller.h"

struct search {
    word address, base;
    const char *name;
};

static int find_object_cb(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;

    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->base = info->dlpi_addr;
            search->name = info->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* The program itself has no name in the loader's list. Gives a link, or 0. */
static int64_t store_path(const char *name)
{
    static char text[PROBE_NAME_BYTES];
    struct path path = {text, 0};

    if (!name[0]) {
        long length = KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", text, sizeof(text) - 1);
        path.length = length > 0 ? (size_t)length : 0;
    } else if (name[0] == '/') {
        path.length = (size_t)(words_put_some(text, name, sizeof(text) - 1) - text);
    } else if (path_of_working_directory(&path)) {
        path_walk(&path, name);
    }
    if (path.length == 0)
        return 0;
    struct probe_block block = probe_allocate_shared(path.length + 1, PROBE_FOR_COUNTERS);
    if (block.address)
        memcpy(block.address, text, path.length);
    return block.link;
}

void site_locate(word return_address, struct probe_mpi_row *row)
{
    struct search search = {.address = return_address - 1};

    if (!dl_iterate_phdr(find_object_cb, &search))
        return;
    struct probe_lock lock = probe_lock();
    struct map_entry *object = map_get(&world.objects, hash_with_text(1, search.name));
    if (object && !object->number)
        object->number = store_path(search.name);
    row->object = object ? (uint32_t)(object->number / 8) : 0;
    row->offset = (int64_t)(search.address - search.base);
    probe_unlock(lock);
}
