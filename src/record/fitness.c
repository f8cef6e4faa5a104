#include "record/fitness.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "record/launch.h"

static bool read_header(const char *path, ElfW(Ehdr) * header)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool whole = fd >= 0 && read(fd, header, sizeof(*header)) == sizeof(*header);

    if (fd >= 0)
        close(fd);
    return whole;
}

static struct fitness judge_elf(int fd, const ElfW(Ehdr) * header)
{
    char loader[PATH_MAX] = "";
    ElfW(Ehdr) own;
    ElfW(Phdr) segment;

    if (read_header("/proc/self/exe", &own) &&
        (header->e_ident[EI_CLASS] != own.e_ident[EI_CLASS] || header->e_machine != own.e_machine))
        return (struct fitness){"is built for another kind of processor", true};
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t offset = (off_t)(header->e_phoff + i * sizeof(segment));
        if (pread(fd, &segment, sizeof(segment), offset) != sizeof(segment))
            return (struct fitness){0};
        if (segment.p_type != PT_INTERP)
            continue;
        bool is_musl = pread(fd, loader, sizeof(loader) - 1, (off_t)segment.p_offset) > 0 &&
                       strstr(loader, "ld-musl");
        return (struct fitness){is_musl ? "is built for the musl C library" : NULL, is_musl};
    }
    return (struct fitness){"is statically linked", false};
}

static bool changes_identity(const char *path, const struct stat *status)
{
    struct statvfs mount;

    return ((status->st_mode & S_ISUID && status->st_uid != getuid()) ||
            (status->st_mode & S_ISGID && status->st_gid != getgid())) &&
           statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOSUID);
}

/* For a script, gives no verdict and replaces the path with that of the interpreter. */
static struct fitness judge(char *path, bool *is_script)
{
    union {
        ElfW(Ehdr) header;
        char line[256];
    } start = {.line = ""};
    struct fitness fitness = {0};
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return fitness;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool readable = fd >= 0 && read(fd, start.line, sizeof(start.line) - 1) > 0;
    if ((*is_script = readable && memcmp(start.line, "#!", 2) == 0)) {
        const char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        *stpncpy(path, interpreter, strcspn(interpreter, " \t\n")) = '\0';
    } else if (changes_identity(path, &status)) {
        fitness.obstacle = "is setuid or setgid";
    } else if (readable && memcmp(start.line, ELFMAG, SELFMAG) == 0) {
        fitness = judge_elf(fd, &start.header);
    }
    if (fd >= 0)
        close(fd);
    return fitness;
}

struct fitness fitness_of(const char *command)
{
    char path[PATH_MAX];
    bool is_script = false;

    if (!launch_find_program(command, X_OK, path))
        return (struct fitness){0};
    struct fitness fitness = judge(path, &is_script);
    return is_script ? judge(path, &is_script) : fitness;
}
