#include "store/symbols/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "store/symbols/function_name.h"
#include "store/symbols/lines.h"
#include "wire/bytes.h"

static const char DEBUG_ROOT[] = "/usr/lib/debug";

/* Where GDB's manual says to look for a linked debug file, around the binary's folder. */
static const struct {
    const char *before, *after;
} LINK_PLACES[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};

struct binary {
    const struct elfutils *dw;
    Elf *elf;
    int fd;
};

/* In hex, and empty if there is none. */
struct build_id {
    char text[132];
};

static struct build_id build_id_of(const struct binary *binary)
{
    struct build_id id = {""};
    const void *bytes = NULL;
    ssize_t length = binary->dw->dwelf_elf_gnu_build_id(binary->elf, &bytes);

    for (ssize_t i = 0; i < length && 2 * i + 2 < (ssize_t)sizeof(id.text); i++)
        snprintf(id.text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return id;
}

static void close_binary(struct binary *binary)
{
    binary->dw->elf_end(binary->elf);
    if (binary->fd >= 0)
        close(binary->fd);
    binary->elf = NULL;
    binary->fd = -1;
}

/* It is read and not mapped, since a mapped file that a build cuts short raises SIGBUS. */
static bool open_binary(struct binary *binary, const char *path)
{
    if ((binary->fd = stamp_open(path)) >= 0 &&
        (binary->elf = binary->dw->elf_begin(binary->fd, ELF_C_READ, NULL)))
        return true;
    close_binary(binary);
    return false;
}

static bool open_by_build_id(struct binary *debug, const char *id)
{
    char path[PATH_MAX];

    if (strlen(id) < 4)
        return false;
    snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s.debug", DEBUG_ROOT, id, id + 2);
    if (open_binary(debug, path) && strcmp(build_id_of(debug).text, id) == 0)
        return true;
    close_binary(debug);
    return false;
}

static bool has_checksum(const struct binary *debug, uint32_t checksum)
{
    struct bytes contents = {0};

    contents.data = (const uint8_t *)debug->dw->elf_rawfile(debug->elf, &contents.length);
    return contents.data && bytes_checksum(0, contents) == checksum;
}

static bool open_by_link(struct binary *debug, const struct binary *binary, const char *binary_path)
{
    struct build_id id = build_id_of(binary);
    GElf_Word checksum;
    const char *name = binary->dw->dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    int folder_length = (int)(basename(binary_path) - binary_path);
    char path[PATH_MAX];

    for (size_t i = 0; name && i < ARRAY_LENGTH(LINK_PLACES); i++) {
        snprintf(path, sizeof(path), "%s%.*s%s%s", LINK_PLACES[i].before, folder_length,
                 binary_path, LINK_PLACES[i].after, name);
        if (open_binary(debug, path) && strcmp(path, binary_path) != 0 &&
            (id.text[0] ? strcmp(build_id_of(debug).text, id.text) == 0
                        : has_checksum(debug, checksum)))
            return true;
        close_binary(debug);
    }
    return false;
}

static bool read_lines(const struct binary *binary, struct mpi_site **sites, size_t count,
                       struct arena *arena)
{
    Dwarf *dwarf = binary->dw->dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);

    if (!dwarf)
        return false;
    lines_resolve(binary->dw, dwarf, sites, count, arena);
    binary->dw->dwarf_end(dwarf);
    return true;
}

/* Only a symbol that covers a site names it: in a stripped binary, the nearest is another's. */
static void read_symbols(const struct binary *binary, struct mpi_site **sites, size_t count,
                         struct arena *arena)
{
    const struct elfutils *dw = binary->dw;
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = dw->elf_nextscn(binary->elf, section));) {
        if (!dw->gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *table = dw->elf_getdata(section, NULL);
        for (int number = 0; dw->gelf_getsym(table, number, &symbol); number++) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            for (size_t i = sites_lower_bound(sites, count, symbol.st_value);
                 i < count && sites[i]->offset - symbol.st_value < symbol.st_size; i++) {
                const char *name = dw->elf_strptr(binary->elf, header.sh_link, symbol.st_name);
                if (name && !sites[i]->function)
                    sites[i]->function = function_name(arena, name);
            }
        }
    }
}

static int compare_sites(const void *a, const void *b)
{
    uint64_t left = (*(struct mpi_site *const *)a)->offset;
    uint64_t right = (*(struct mpi_site *const *)b)->offset;

    return (left > right) - (left < right);
}

enum symbols_result symbols_resolve(const char *path, struct binary_stamp stamp,
                                    struct mpi_site **sites, size_t count, struct arena *arena)
{
    struct binary binary = {.dw = elfutils_load(), .fd = -1}, debug = binary;

    if (!binary.dw)
        return SYMBOLS_NO_LIBDW;
    if (!open_binary(&binary, path) || !stamp_matches(binary.fd, stamp)) {
        close_binary(&binary);
        return SYMBOLS_CHANGED;
    }
    qsort(sites, count, sizeof(struct mpi_site *), compare_sites);
    if (!read_lines(&binary, sites, count, arena) &&
        (open_by_build_id(&debug, build_id_of(&binary).text) ||
         open_by_link(&debug, &binary, path)))
        read_lines(&debug, sites, count, arena);
    read_symbols(&binary, sites, count, arena);
    read_symbols(&debug, sites, count, arena);
    close_binary(&binary);
    close_binary(&debug);
    return SYMBOLS_READ;
}
