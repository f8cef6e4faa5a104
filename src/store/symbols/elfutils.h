/* The calls of libelf and libdw that name call sites. They are loaded only for a job that has
 * sites, which keeps short runs quick. Their dwfl layer is left alone: it may ask debuginfod. */
#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#define ELFUTILS_CALLS(X)      \
    X(elf_version)             \
    X(elf_begin)               \
    X(elf_end)                 \
    X(elf_nextscn)             \
    X(elf_getdata)             \
    X(elf_strptr)              \
    X(elf_rawfile)             \
    X(gelf_getshdr)            \
    X(gelf_getsym)             \
    X(dwelf_elf_gnu_build_id)  \
    X(dwelf_elf_gnu_debuglink) \
    X(dwarf_begin_elf)         \
    X(dwarf_end)               \
    X(dwarf_get_units)         \
    X(dwarf_child)             \
    X(dwarf_siblingof)         \
    X(dwarf_tag)               \
    X(dwarf_ranges)            \
    X(dwarf_attr_integrate)    \
    X(dwarf_formstring)        \
    X(dwarf_formudata)         \
    X(dwarf_getsrc_die)        \
    X(dwarf_getsrcfiles)       \
    X(dwarf_filesrc)           \
    X(dwarf_linesrc)           \
    X(dwarf_lineno)

struct elfutils {
#define ELFUTILS_MEMBER(name) __typeof__(name) *(name);
    ELFUTILS_CALLS(ELFUTILS_MEMBER)
#undef ELFUTILS_MEMBER
};

/* NULL where libdw is not installed. */
const struct elfutils *elfutils_load(void);
