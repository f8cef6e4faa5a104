#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/fuzz.h"

static char folder[PATH_MAX];

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1);

    require(text);
    return size ? memcpy(text, data, size) : text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    return place->level ? remove(path) : 0;
}

void fuzz_empty_folder(void)
{
    require(nftw(fuzz_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_folder(void)
{
    fuzz_empty_folder();
    rmdir(folder);
}

const char *fuzz_folder(void)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");

        snprintf(folder, sizeof(folder), "%s/sonde-fuzz-XXXXXX", parent ? parent : "/tmp");
        require(mkdtemp(folder));
        atexit(remove_folder);
    }
    return folder;
}

const char *fuzz_file(const char *name, const void *data, size_t size)
{
    static char path[2 * PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", fuzz_folder(), name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "w");
    require(file && (!size || fwrite(data, size, 1, file) == 1) && fclose(file) == 0);
    return path;
}
