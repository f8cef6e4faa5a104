/* Tells CLOG2 files, and the spill files that an aborted run leaves for each rank. */
#include "formats/mpe/clog2.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/mpe/clog2_file.h"

static bool recognises(const char *start, size_t length)
{
    return length >= sizeof(CLOG2_VERSION) && text_starts_with(start, "CLOG-02.") &&
           !start[strlen(CLOG2_VERSION)];
}

static bool is_spill(const char *path)
{
    struct clog2_preamble preamble;
    struct source source;
    struct error error;
    struct stat status;
    size_t length;

    /* Looking into a pipe would use it up. */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        source_open(&source, path, &error) < 0)
        return false;
    const char *start = source_ahead(&source, &length);
    bool spill = clog2_parse_preamble(start, length, &preamble, &error) == 0 && !preamble.merged;
    source_close(&source);
    return spill;
}

struct spills {
    const char **paths;
    size_t count;
    struct arena arena;
};

/* Those that have MPE's name for them; or, if they were renamed, all the folder's files. */
static void find_spills(const char *folder, struct spills *spills)
{
    DIR *listing = opendir(folder);
    bool only_spills = true, has_own_names = false;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        bool own_name = fnmatch("clog2_*taskID*", entry->d_name, 0) == 0;
        if (entry->d_name[0] == '.' || !(own_name || only_spills))
            continue;
        const char *path = arena_printf(&spills->arena, "%s/%s", folder, entry->d_name), **slot;
        if (!is_spill(path))
            only_spills = false;
        else if ((slot = ARRAY_APPEND(spills->paths, spills->count)))
            *slot = path, has_own_names |= own_name;
        else
            spills->arena.failed = true;
    }
    if (!only_spills && !has_own_names)
        spills->count = 0;
    if (listing)
        closedir(listing);
}

static void release_spills(struct spills *spills)
{
    free(spills->paths);
    arena_release(&spills->arena);
}

static bool recognises_folder(const char *path)
{
    struct spills spills = {0};

    find_spills(path, &spills);
    release_spills(&spills);
    return spills.count > 0;
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static int read_folder(const char *path, struct job *job, struct error *error)
{
    struct spills spills = {0};
    int status;

    find_spills(path, &spills);
    if (spills.arena.failed || !spills.count) {
        status = error_set(error, "cannot list the spill files");
    } else {
        qsort(spills.paths, spills.count, sizeof(*spills.paths), compare_paths);
        status = clog2_read_spills(spills.paths, spills.count, job, error);
    }
    release_spills(&spills);
    return status;
}

const struct format clog2_format = {
    .name = "clog2",
    .recognises = recognises,
    .read = clog2_read,
    .recognises_folder = recognises_folder,
    .read_folder = read_folder,
    .is_piece = is_spill,
    .read_pieces = clog2_read_spills,
    .write = clog2_write,
    .needs_path = true,
};
