#include "probe/next.h"

#include <link.h>
#include <stddef.h>
#include <sys/auxv.h>

#include "probe/stand_in.h"
#include "probe/words.h"

enum {
    OLD_VERSION = 0x8000 /* in a symbol's version: not the one that programs link to today */
};

struct symbols {
    const ElfW(Sym) * entries;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *old_hash;
};

static void *address_of(ElfW(Addr) number)
{
    return (void *)number;
}

static struct symbols symbols_of(const struct link_map *library)
{
    struct symbols symbols = {0};

    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader leaves offsets in a dynamic section that it cannot write to. */
        ElfW(Addr) at = entry->d_un.d_ptr;
        const void *table = address_of(at < library->l_addr ? at + library->l_addr : at);
        if (entry->d_tag == DT_SYMTAB)
            symbols.entries = table;
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = table;
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = table;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            symbols.old_hash = table;
    }
    return symbols;
}

/* The run of symbols that can hold the name: its chain in the GNU table, or else all of them. */
static void find_candidates(const struct symbols *symbols, const char *name, uint32_t *first,
                            uint32_t *end)
{
    const uint32_t *table = symbols->gnu_hash;

    *first = 0;
    *end = !table && symbols->old_hash ? symbols->old_hash[1] : 0;
    if (!table || table[0] == 0)
        return;

    uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    /* The filter is in memory, since the loader has used it. The rest may yet have to be mapped. */
    const ElfW(Addr) *filter = (const ElfW(Addr) *)(table + 4);
    uint32_t word_bits = 8 * sizeof(*filter);
    if (!(filter[hash / word_bits & (filter_words - 1)] >> hash % word_bits & 1))
        return;
    const uint32_t *buckets = (const uint32_t *)(filter + filter_words);
    uint32_t index = buckets[hash % bucket_count];
    if (index == 0)
        return;
    *first = index;
    while (!(buckets[bucket_count + index - first_hashed] & 1))
        index++;
    *end = index + 1;
}

void *probe_find_in(const struct link_map *library, const char *name)
{
    struct symbols symbols = symbols_of(library);
    const ElfW(Sym) *found = NULL;
    uint32_t index, end;

    if (!symbols.entries || !symbols.names)
        return NULL;
    for (find_candidates(&symbols, name, &index, &end); index < end; index++) {
        const ElfW(Sym) *symbol = &symbols.entries[index];
        if (symbol->st_shndx == SHN_UNDEF || !words_equal(symbols.names + symbol->st_name, name))
            continue;
        if (!found || (symbols.versions && !(symbols.versions[index] & OLD_VERSION)))
            found = symbol;
    }
    if (!found)
        return NULL;
    void *function = address_of(library->l_addr + found->st_value);
    if (ELF64_ST_TYPE(found->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))function)(getauxval(AT_HWCAP));
    return function;
}

void *probe_find_next(const char *name)
{
    const struct link_map *own = _r_debug.r_map;
    void *function = NULL;

    while (own && own->l_ld != _DYNAMIC)
        own = own->l_next;
    if (!own)
        return probe_stand_in(name);
    for (const struct link_map *later = own->l_next; later && !function; later = later->l_next)
        function = probe_find_in(later, name);
    /* A program that was linked to the probe can have loaded libc before it. */
    for (const struct link_map *before = own->l_prev; before && !function; before = before->l_prev)
        function = probe_find_in(before, name);
    return function ? function : probe_stand_in(name);
}
