#include "probe/mpi/attach.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "probe/mpi/library.h"
#include "probe/next.h"
#include "probe/process.h"

#if defined(__x86_64__)
enum {
    LAZY_ADDRESS = R_X86_64_JUMP_SLOT
};
#elif defined(__aarch64__)
enum {
    LAZY_ADDRESS = R_AARCH64_JUMP_SLOT
};
#else
enum {
    LAZY_ADDRESS = -1
};
#endif

/* Tools that stand in for MPI_Init do not define this. */
#define LIBRARY_MARK "PMPI_Get_version"
#define PREFIX_LENGTH (sizeof("MPI_") - 1)
#define LOADER_HOOK "__gmon_start__"

struct library library;

static struct {
    const struct link_map *last_seen, *mpi;
    const void *last_seen_dynamic, *mpi_dynamic;
    unsigned long long loads;
    bool has_rival; /* a second MPI library, to which an unresolved name may belong */
} attached;

/* One loaded object, while its tables are being changed. */
struct object {
    const struct dl_phdr_info *info;
    const struct link_map *map;
    const ElfW(Sym) * symbols;
    const char *names;
    word protected_start, protected_end;
    bool is_unprotected, is_binding;
};

static const char *file_name_of(const struct link_map *map)
{
    const char *name = words_after_last(map->l_name, "/");

    return name ? name : map->l_name;
}

/* What the loader would bind the name to. */
static void *first_definition(const char *name, const struct link_map **owner)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        void *address = probe_find_in(map, name);
        if (address && owner)
            *owner = map;
        if (address)
            return address;
    }
    return NULL;
}

static bool adopt_abi(const struct abi *abi)
{
#define QUERY_NAME(name) "PMPI_" #name,
    static const char queries[QUERY_COUNT][32] = {LIBRARY_QUERIES(QUERY_NAME)};
    /* A library with the standard's own ABI can be built from either family's code. */
    bool is_whole =
        probe_find_in(attached.mpi, abi->mark) && !words_after_last(library.file_name, "_abi");

    library.abi = *abi;
    for (int i = 0; i < ABI_HANDLES && is_whole; i++)
        if (abi->symbols[i][0]) /* the program may hold the copy that counts */
            is_whole = (library.abi.handles[i] = (word)first_definition(abi->symbols[i], NULL));
    for (int i = 0; i < QUERY_COUNT && is_whole; i++)
        is_whole = (library.queries[i] = probe_find_in(attached.mpi, queries[i]));
    return is_whole;
}

static void adopt(const struct link_map *map)
{
    static const struct abi abis[] = {ABI_OPEN_MPI, ABI_MPICH};

    attached.mpi = map;
    attached.mpi_dynamic = map->l_ld;
    attached.loads = 0;
    library = (struct library){0};
    words_put_some(library.file_name, file_name_of(map), sizeof(library.file_name) - 1);
    for (size_t i = 0; i < sizeof(abis) / sizeof(*abis) && !library.is_known; i++)
        library.is_known = adopt_abi(&abis[i]);
}

/* The entry for the part of a name after "MPI_", or -1. */
static int find_entry(const char *name, bool is_fortran)
{
    static const char endings[][16] = {"_", "__", "", "_f08_", "_f08ts_", "_f08ts_large_"};

    for (unsigned call = 0; call < PROBE_MPI_CALL_COUNT; call++) {
        const char *known = call_name(call) + PREFIX_LENGTH;
        if (name[0] != (is_fortran ? known[0] - 'A' + 'a' : known[0]) ||
            !words_after(name + 1, known + 1))
            continue;
        const char *ending = name + words_length(known);
        if (!is_fortran && (!*ending || words_equal(ending, "_c")))
            return (int)(2 * call) + (*ending != '\0');
        for (size_t i = 0; is_fortran && i < sizeof(endings) / sizeof(*endings); i++)
            if (words_equal(ending, endings[i]))
                return (int)(2 * call);
    }
    return -1;
}

static bool is_binding(const struct link_map *map)
{
    return probe_find_in(map, "pmpi_init_") || probe_find_in(map, "pmpi_init_f08_");
}

/* Another tool may define MPI_x. It keeps its calls, and the probe sees what it passes on. */
static void *c_replacement(const char *name, int entry, void *target, const struct link_map *owner)
{
    char profiled[48] = "P";
    bool starts_mpi = entry / 2 == CALL_Init || entry / 2 == CALL_Init_thread;

    words_put_some(profiled + 1, name + (name[0] == 'P'), sizeof(profiled) - 2);
    void *function = first_definition(profiled, NULL);
    if (!function || (target != function && owner != attached.mpi) ||
        (!library.is_known && !starts_mpi))
        return NULL;
    if (owner == attached.mpi)
        function = probe_find_in(owner, profiled);
    if (library.functions[entry] != function) /* other threads may be calling it already */
        library.functions[entry] = function;
    return function ? wrapper_of((unsigned)entry) : NULL;
}

static const ElfW(Phdr) * segment_holding(const struct object *object, word address)
{
    for (int i = 0; i < object->info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - object->info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool protect(const struct object *object, int rights)
{
    return KERNEL(mprotect, object->protected_start,
                  object->protected_end - object->protected_start, rights) == 0;
}

static void redirect(struct object *object, const ElfW(Rela) * relocation)
{
    const char *name = object->names + object->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
    const char *plain = name + (name[0] == 'P' || name[0] == 'p');
    bool is_fortran = plain[0] == 'm';

    if (!words_after(plain, is_fortran ? "mpi_" : "MPI_") ||
        (is_fortran && (object->is_binding || !library.is_known)))
        return;
    int entry = find_entry(plain + PREFIX_LENGTH, is_fortran);
    word place = object->info->dlpi_addr + relocation->r_offset;
    const ElfW(Phdr) *segment = segment_holding(object, place);
    const struct link_map *owner = NULL;
    void *target = entry >= 0 ? first_definition(name, &owner) : NULL, **slot = as_pointer(place);
    if (!target || !segment || !(segment->p_flags & PF_W) || place % sizeof(*slot) != 0)
        return;
    /* Until its first call, a lazy slot leads back into its own object. */
    if (*slot != target && ((int)ELF64_R_TYPE(relocation->r_info) != LAZY_ADDRESS ||
                            !segment_holding(object, (word)*slot) || attached.has_rival))
        return;

    void *replacement = !is_fortran         ? c_replacement(name, entry, target, owner)
                        : is_binding(owner) ? fortran_relay_to(target)
                                            : NULL;
    bool is_protected = place >= object->protected_start && place < object->protected_end;
    if (replacement && is_protected && !object->is_unprotected)
        object->is_unprotected = protect(object, PROT_READ | PROT_WRITE);
    if (replacement && (!is_protected || object->is_unprotected))
        RELEASE(*slot, replacement);
}

static word dynamic_value(const struct link_map *map, long tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *dynamic_table(const struct link_map *map, long tag)
{
    word at = dynamic_value(map, tag);

    return as_pointer(at && at < map->l_addr ? at + map->l_addr : at);
}

static void redirect_all(struct object *object, long table_tag, long size_tag, size_t first)
{
    const ElfW(Rela) *table = dynamic_table(object->map, table_tag);
    size_t count = table ? dynamic_value(object->map, size_tag) / sizeof(*table) : 0;

    for (size_t i = first; i < count; i++)
        if (ELF64_R_SYM(table[i].r_info) != 0)
            redirect(object, &table[i]);
}

static void attach_object(const struct dl_phdr_info *info)
{
    struct object object = {.info = info};
    word page_mask = ~(getauxval(AT_PAGESZ) - 1);

    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        word start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            object.protected_start = start & page_mask;
            object.protected_end = (start + segment->p_memsz) & page_mask;
        }
        if (segment->p_type == PT_DYNAMIC)
            for (object.map = _r_debug.r_map; object.map && (word)object.map->l_ld != start;)
                object.map = object.map->l_next;
    }
    /* The library's calls of itself, and those of Open MPI's plug-ins, are not the program's. */
    if (!object.map || object.map == attached.mpi ||
        words_after(file_name_of(object.map), "mca_") ||
        words_after(file_name_of(object.map), "libmca_"))
        return;
    object.symbols = dynamic_table(object.map, DT_SYMTAB);
    object.names = dynamic_table(object.map, DT_STRTAB);
    object.is_binding = is_binding(object.map);
    if (!object.symbols || !object.names)
        return;
    redirect_all(&object, DT_RELA, DT_RELASZ, dynamic_value(object.map, DT_RELACOUNT));
    if (dynamic_value(object.map, DT_PLTREL) == DT_RELA)
        redirect_all(&object, DT_JMPREL, DT_PLTRELSZ, 0);
    if (object.is_unprotected)
        protect(&object, PROT_READ);
}

/* New objects are at the end of the loader's list. */
static int attach_cb(struct dl_phdr_info *info, size_t size, void *context)
{
    unsigned long long *objects_left = context;

    (void)size;
    if (info->dlpi_adds == attached.loads)
        return 1;
    if (*objects_left == 0)
        for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
            ++*objects_left;
    if ((*objects_left)-- <= info->dlpi_adds - attached.loads)
        attach_object(info);
    if (*objects_left == 0)
        attached.loads = info->dlpi_adds;
    return *objects_left == 0;
}

/* This part runs in every program, for each library, so it looks at each only once. */
static void look_for_library(void)
{
    const struct link_map *unseen = _r_debug.r_map;
    bool is_still_loaded = false;

    for (const struct link_map *map = unseen; map; map = map->l_next) {
        if (map == attached.last_seen && map->l_ld == attached.last_seen_dynamic)
            unseen = map->l_next;
        is_still_loaded |= map == attached.mpi && map->l_ld == attached.mpi_dynamic;
    }
    if (!is_still_loaded)
        attached.mpi = NULL;
    for (const struct link_map *map = unseen; map; map = map->l_next) {
        attached.last_seen = map;
        attached.last_seen_dynamic = map->l_ld;
        if (map == attached.mpi || !probe_find_in(map, LIBRARY_MARK))
            continue;
        if (attached.mpi)
            attached.has_rival = true;
        else
            adopt(map);
    }
}

void mpi_attach(void)
{
    unsigned long long objects_left = 0;

    look_for_library();
    if (attached.mpi)
        dl_iterate_phdr(attach_cb, &objects_left);
}

/* Every object calls this, if anything defines it, after the loader has bound it and before its
 * constructors. Wrapping dlopen() instead would change where that looks for libraries. */
EXPORTED void loader_hook(void) __asm__(LOADER_HOOK);
void loader_hook(void)
{
    if (probe_is_running()) {
        mpi_attach();
        return;
    }
    /* The copy of the probe that measures may come later in the list. */
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    void *next_hook = NULL;
    while (map && !next_hook && (map = map->l_next))
        next_hook = probe_find_in(map, LOADER_HOOK);
    if (next_hook)
        ((void (*)(void))next_hook)();
}
