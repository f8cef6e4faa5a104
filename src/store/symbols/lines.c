#include "store/symbols/lines.h"

#include <dwarf.h>
#include <fnmatch.h>

#include "base/array.h"
#include "store/symbols/function_name.h"

enum {
    /* Templates reach about 50. */
    MAX_SCOPE_DEPTH = 256
};

/* A call inlined from these is placed where the program's own code led to it. */
static const char *const LIBRARY_HEADERS[] = {"/usr/include/*", "*/ompi/mpi/cxx/*", "*/mpicxx.h",
                                              "*/sonde.h"};

struct search {
    const struct elfutils *dw;
    struct mpi_site *const *sites;
    size_t count;
    struct arena *arena;
    Dwarf_Die unit;
};

size_t sites_lower_bound(struct mpi_site *const *sites, size_t count, uint64_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sites[middle]->offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const char *text_of(const struct search *search, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute room;

    return search->dw->dwarf_formstring(search->dw->dwarf_attr_integrate(entry, name, &room));
}

static bool number_of(const struct search *search, Dwarf_Die *entry, unsigned name,
                      Dwarf_Word *number)
{
    Dwarf_Attribute room;

    return search->dw->dwarf_formudata(search->dw->dwarf_attr_integrate(entry, name, &room),
                                       number) == 0;
}

static void place(struct search *search, struct mpi_site *site, const char *file, int64_t line)
{
    const char *folder = text_of(search, &search->unit, DW_AT_comp_dir);

    /* Line 0 marks code that belongs to no line. */
    if (!file || line <= 0 || line > INT32_MAX)
        return;
    site->file = file[0] != '/' && folder && folder[0] == '/'
                     ? arena_printf(search->arena, "%s/%s", folder, file)
                     : arena_text(search->arena, file);
    site->line = (int32_t)line;
}

static void find_line(struct search *search, Dwarf_Die *unit, struct mpi_site *site)
{
    Dwarf_Line *row = search->dw->dwarf_getsrc_die(unit, site->offset);
    int line;

    if (row && search->dw->dwarf_lineno(row, &line) == 0)
        place(search, site, search->dw->dwarf_linesrc(row, NULL, NULL), line);
}

static bool is_in_library_header(const struct mpi_site *site)
{
    for (size_t i = 0; site->file && i < ARRAY_LENGTH(LIBRARY_HEADERS); i++)
        if (fnmatch(LIBRARY_HEADERS[i], site->file, 0) == 0)
            return true;
    return false;
}

static bool step_to_caller(struct search *search, Dwarf_Die *inlined, struct mpi_site *site)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;

    if (!number_of(search, inlined, DW_AT_call_file, &file) ||
        !number_of(search, inlined, DW_AT_call_line, &line) ||
        search->dw->dwarf_getsrcfiles(&search->unit, &files, NULL) < 0)
        return false;
    place(search, site, search->dw->dwarf_filesrc(files, file, NULL, NULL), (int64_t)line);
    return true;
}

/* The innermost function comes first. */
static void find_function(struct search *search, Dwarf_Die *function, struct mpi_site *site)
{
    if (site->function || (is_in_library_header(site) && step_to_caller(search, function, site)))
        return;
    const char *symbol = text_of(search, function, DW_AT_linkage_name);
    const char *name = text_of(search, function, DW_AT_name);

    /* Only the symbols of C++ and of Fortran's modules, which start so, say more than the name. */
    if (symbol && (symbol[0] == '_' || !name))
        name = symbol;
    if (name)
        site->function = function_name(search->arena, name);
}

/* Gives whether any site lies in the entry's code. */
static bool each_site_in(struct search *search, Dwarf_Die *entry,
                         void (*visit)(struct search *, Dwarf_Die *, struct mpi_site *))
{
    Dwarf_Addr base, start, end;
    bool any = false;

    for (ptrdiff_t next = 0;
         (next = search->dw->dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        /* The linker moves what it discards to address 0, where it would cover other code. */
        for (size_t i = sites_lower_bound(search->sites, search->count, start);
             start > 1 && i < search->count && search->sites[i]->offset < end; i++) {
            visit(search, entry, search->sites[i]);
            any = true;
        }
    }
    return any;
}

/* A nested function's code lies outside its parent's, so no branch can be left out. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_SCOPE_DEPTH */
static void walk(struct search *search, Dwarf_Die *scope, int depth)
{
    int tag = search->dw->dwarf_tag(scope);
    Dwarf_Die child;

    if (depth < MAX_SCOPE_DEPTH && search->dw->dwarf_child(scope, &child) == 0) {
        do
            walk(search, &child, depth + 1);
        while (search->dw->dwarf_siblingof(&child, &child) == 0);
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
        each_site_in(search, scope, find_function);
}

void lines_resolve(const struct elfutils *dw, Dwarf *dwarf, struct mpi_site *const *sites,
                   size_t count, struct arena *arena)
{
    struct search search = {.dw = dw, .sites = sites, .count = count, .arena = arena};

    /* Clang writes no table of the units' addresses, so each unit is asked. */
    for (Dwarf_CU *unit = NULL;
         dw->dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &search.unit, NULL) == 0;)
        if (search.unit.addr && each_site_in(&search, &search.unit, find_line))
            walk(&search, &search.unit, 0);
}
