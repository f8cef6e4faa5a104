#include "probe/heritage.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>

#include "probe/environment.h"
#include "probe/launchers.h"
#include "probe/process.h"
#include "probe/words.h"
#include "wire/door.h"

#define PRELOAD "LD_PRELOAD="
#define LIBRARY_PREFIX "libsonde-"

enum {
    /* Longer lists pass as they are, to spare the stack. */
    MAX_ENTRIES = 4096,
    MAX_TEXT_BYTES = 8192,
    ADDED_ENTRIES = 6,
};

/* As they were at the start of a launcher, which may change its own environment. */
static char own_preload[sizeof(PRELOAD) + PATH_MAX];
static const char *invitation_entry, *recorder_entry;
static char folder_entry[sizeof(PROBE_FOLDER_VARIABLE "=") + sizeof(probe.settings.folder)];
static bool is_mpi_launcher;

/* A process of the run in whose root the probe can be seen, or 0. */
static long keeper;

static const char *find_entry(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (words_after(*environment, prefix))
            return *environment;
    return NULL;
}

static size_t count_entries(char *const *list)
{
    size_t count = 0;

    while (list && list[count])
        count++;
    return count;
}

static size_t library_length(const char *library)
{
    size_t length = 0;

    while (library[length] && library[length] != ':' && library[length] != ' ')
        length++;
    return length;
}

static bool is_ours(const char *library, size_t length)
{
    const char *name = library + length;

    while (name > library && name[-1] != '/')
        name--;
    return *library == '/' && words_after(name, LIBRARY_PREFIX);
}

#define EACH_LIBRARY(library, length, entry)                     \
    for (const char *library = (entry) + sizeof(PRELOAD) - 1;    \
         *library && ((length) = library_length(library), true); \
         library += (length) + (library[length] != '\0'))

static char *add_library(char *end, const char *library, size_t length)
{
    return length ? words_put_some(end[-1] == '=' ? end : words_put(end, ":"), library, length)
                  : end;
}

/* Adds either Sonde's libraries in an LD_PRELOAD entry, or the others. */
static char *add_libraries(char *end, const char *entry, bool ours)
{
    size_t length;

    EACH_LIBRARY(library, length, entry)
    if (is_ours(library, length) == ours)
        end = add_library(end, library, length);
    return end;
}

static bool can_read(const char *path)
{
    long result = KERNEL(faccessat, AT_FDCWD, path, R_OK);

    return result != -ENOENT && result != -EACCES && result != -ENOTDIR;
}

/* Leaves the path of the first of Sonde's libraries in `path`, or "". */
static void first_library(const char *entry, char *path)
{
    size_t length;

    *path = '\0';
    EACH_LIBRARY(library, length, entry)
    if (!*path && is_ours(library, length))
        words_put_some(path, library, length);
}

static bool is_hidden(const char *entry)
{
    size_t bytes = entry ? words_length(entry) : 0;

    if (!bytes || bytes > MAX_TEXT_BYTES)
        return false;

    char path[bytes];
    first_library(entry, path);
    return *path && !can_read(path);
}

/* The probe needs the libc that it runs with now: an older one, or musl, would refuse to start. */
static bool has_same_libc(const char *root)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        size_t length = words_length(map->l_name), tail = sizeof("/libc.so.6") - 1;
        struct stat inside = {0}, outside = {0};
        if (length < tail || length > PATH_MAX ||
            !words_equal(map->l_name + length - tail, "/libc.so.6"))
            continue;
        char path[length + 32];
        words_put(words_put(path, root), map->l_name);
        return KERNEL(newfstatat, AT_FDCWD, map->l_name, &inside, 0) == 0 &&
               KERNEL(newfstatat, AT_FDCWD, path, &outside, 0) == 0 &&
               inside.st_dev == outside.st_dev && inside.st_ino == outside.st_ino;
    }
    return false;
}

/* Adds Sonde's libraries by way of the recorder's root, if they can be reached and loaded so. */
static char *carry_libraries(char *end, const char *entry)
{
    char root[32], path[words_length(entry) + sizeof(root)];
    size_t length;

    words_put(words_put_number(words_put(root, "/proc/"), (uint64_t)keeper), "/root");
    first_library(entry, words_put(path, root));
    if (!keeper || !can_read(path) || !has_same_libc(root))
        return end;
    EACH_LIBRARY(library, length, entry)
    if (is_ours(library, length))
        end = words_put_some(add_library(end, root, words_length(root)), library, length);
    return end;
}

bool probe_heritage_matters(char *const *environment)
{
    return is_mpi_launcher || is_hidden(find_entry(environment, PRELOAD));
}

/* Copies the list, with each of `entries` in the place of that of the same name. */
static void replace_entries(char **copy, char *const *environment, char *const *entries)
{
    for (; environment && *environment; environment++) {
        bool replaced = false;
        for (char *const *entry = entries; *entry && !replaced; entry++) {
            size_t at = 0;
            while ((*entry)[at] != '=' && (*entry)[at] == (*environment)[at])
                at++;
            replaced = (*entry)[at] == '=' && (*environment)[at] == '=';
        }
        if (!replaced)
            *copy++ = *environment;
    }
    for (; *entries; entries++)
        if (!words_equal(*entries, PRELOAD))
            *copy++ = *entries;
    *copy = NULL;
}

/* Gives the place of a daemon's path, which ends a word and may be in quotes, or NULL. */
static const char *find_daemon(const char *word)
{
    const char *end = word + words_length(word), *start = end;

    if (end > word && end[-1] == '"') {
        for (start = --end; start > word && start[-1] != '"';)
            start--;
        return start > word &&
                       probe_launcher_role_of(start, (size_t)(end - start)) == LAUNCHER_DAEMON
                   ? start - 1
                   : NULL;
    }
    while (start > word && start[-1] != ' ')
        start--;
    return probe_launcher_role_of(start, (size_t)(end - start)) == LAUNCHER_DAEMON ? start : NULL;
}

/* The word of a remote shell's command that names a daemon, or 0. Options follow such a word. The
 * environment reaches the daemons that srun starts. */
static size_t find_remote_word(char *const *arguments, size_t count)
{
    if (!count || probe_launcher_role_of(arguments[0], words_length(arguments[0])))
        return 0;
    for (size_t i = 1; i + 1 < count; i++)
        if (arguments[i + 1][0] == '-' && words_length(arguments[i]) < MAX_TEXT_BYTES &&
            find_daemon(arguments[i]))
            return i;
    return 0;
}

/* Whether a remote shell would leave it as it is. */
static bool is_plain(const char *text)
{
    for (; *text; text++) {
        bool plain = (unsigned)((*text | 32) - 'a') < 26 || (*text >= '-' && *text <= ':');
        if (!plain && *text != '_' && *text != '=' && *text != '@' && *text != '+')
            return false;
    }
    return true;
}

static int launch(int (*start)(void *, char *const *, char *const *), void *context,
                  char *const *arguments, char *const *environment)
{
    size_t count = count_entries(arguments), remote = find_remote_word(arguments, count);

    if (!remote || !is_plain(own_preload) || find_entry(environment, "PMIX_RANK=") ||
        find_entry(environment, "PMI_RANK="))
        return start(context, arguments, environment);

    const char *daemon = find_daemon(arguments[remote]);
    char *words[count + ADDED_ENTRIES + 1], **word = words;
    char before[words_length(arguments[remote]) + sizeof("/usr/bin/env")];
    words_put(words_put_some(before, arguments[remote], (size_t)(daemon - arguments[remote])),
              "/usr/bin/env");
    for (size_t i = 0; i <= count; i++) {
        if (i == remote) {
            *word++ = before;
            *word++ = own_preload;
            *word++ = (char *)invitation_entry;
        }
        *word++ = i == remote ? (char *)daemon : arguments[i];
    }
    return start(context, words, environment);
}

int probe_heritage_start_program(int (*start)(void *context, char *const *arguments,
                                              char *const *environment),
                                 void *context, char *const *arguments, char *const *environment)
{
    const char *given = find_entry(environment, PRELOAD);
    size_t count = count_entries(environment),
           bytes = words_length(given = given ? given : PRELOAD);

    if (count > MAX_ENTRIES || count_entries(arguments) > MAX_ENTRIES || bytes > MAX_TEXT_BYTES)
        return start(context, arguments, environment);

    /* Each library's name is longer than a third of the root that may be put before it. */
    char preload[4 * bytes + words_length(own_preload) + 1], *copy[count + ADDED_ENTRIES + 2];
    char *end = add_libraries(words_put(preload, PRELOAD), given, false);
    if (!is_mpi_launcher) {
        carry_libraries(end, given);
        replace_entries(copy, environment, (char *[]){preload, NULL});
        return start(context, arguments, copy);
    }
    add_libraries(end, own_preload, true);
    replace_entries(copy, environment,
                    (char *[]){preload, (char *)invitation_entry, folder_entry,
                               (DOOR_MEMBER_VARIABLE "=0"), (char *)recorder_entry,
                               probe.settings.trace ? PROBE_TRACE_VARIABLE "=1" : NULL, NULL});
    return launch(start, context, arguments, copy);
}

/* Go's runtime reads the kernel's list, whatever `environ` says. */
static void stay_outside(char **environment)
{
    for (char **entry = environment; entry && *entry; entry++) {
        if (!words_after(*entry, PRELOAD) || words_length(*entry) >= sizeof(own_preload))
            continue;
        char given[sizeof(own_preload)] = "";
        words_put(given, *entry);
        add_libraries(words_put(own_preload, PRELOAD), given, false);
        *entry = words_equal(own_preload, PRELOAD) ? DOOR_MEMBER_VARIABLE "=0" : own_preload;
    }
}

/* The probe is loaded into a task's prolog and epilog too, and does their work: see member.c. */
static void ask_for_task_scripts(void)
{
    static const char names[][20] = {"SLURM_TASK_PROLOG", "SLURM_TASK_EPILOG"};

    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        if (!environment_get(names[i]) && KERNEL(faccessat, AT_FDCWD, "/bin/true", X_OK) == 0)
            environment_set(names[i], "/bin/true");
    if (environment_get(DOOR_MEMBER_VARIABLE))
        environment_remove(DOOR_MEMBER_VARIABLE);
}

static bool lists(const char *list, const char *name)
{
    for (const char *item = list; *item; item++) {
        const char *rest = item == list || item[-1] == ',' ? words_after(item, name) : NULL;
        if (rest && (!*rest || *rest == ',' || *rest == '='))
            return true;
    }
    return false;
}

/* `sbatch --export` leaves this variable, by which srun hands on only those that it lists. */
static void ask_for_export(void)
{
    const char *list = environment_get("SLURM_EXPORT_ENV");

    if (!list || words_length(list) > MAX_TEXT_BYTES || lists(list, "ALL") || lists(list, "all") ||
        lists(list, "NIL") || lists(list, "LD_PRELOAD") || !is_plain(own_preload))
        return;

    char longer[words_length(list) + sizeof(own_preload) + sizeof("," DOOR_RUN_VARIABLE ",")];
    char *end = words_put(words_put(longer, own_preload), "," DOOR_RUN_VARIABLE);
    if (*list && !lists(list, "NONE") && !lists(list, "none"))
        words_put(words_put(end, ","), list);
    environment_set("SLURM_EXPORT_ENV", longer);
}

/* Such a step may have neither the probe nor /bin/true. */
static bool asks_for_container(char **arguments)
{
    for (; arguments && *arguments; arguments++)
        if (words_after(*arguments, "--container"))
            return true;
    return false;
}

void probe_heritage_start(char **arguments, char **first_environment)
{
    enum launcher_role role = probe_launcher_role();
    const char *preload = find_entry(environ, PRELOAD);

    is_mpi_launcher = false;
    invitation_entry = find_entry(environ, DOOR_RUN_VARIABLE "=");
    recorder_entry = find_entry(environ, DOOR_RECORDER_VARIABLE "=");
    recorder_entry = recorder_entry ? recorder_entry : DOOR_RECORDER_VARIABLE "=0";
    keeper = words_number(environment_get(DOOR_RECORDER_VARIABLE));
    keeper = keeper > 0 ? keeper : 0;
    if (role == LAUNCHER_SLURM && asks_for_container(arguments))
        role = LAUNCHER_CONTAINER;
    if (role == LAUNCHER_CONTAINER) {
        stay_outside(environ);
        if (first_environment != environ)
            stay_outside(first_environment);
    }
    /* A daemon that was turned away passes that on to its ranks. */
    bool turned_away = words_equal(invitation_entry, DOOR_RUN_VARIABLE "=");
    if (role == LAUNCHER_BYSTANDER || role == LAUNCHER_CONTAINER || !invitation_entry ||
        (turned_away && role != LAUNCHER_DAEMON) || !preload ||
        words_length(preload) >= sizeof(own_preload))
        return;
    add_libraries(words_put(own_preload, PRELOAD), preload, true);
    if (role == LAUNCHER_SLURM) {
        ask_for_task_scripts();
        ask_for_export();
        return;
    }
    words_put(words_put(folder_entry, PROBE_FOLDER_VARIABLE "="), probe.settings.folder);
    is_mpi_launcher = !words_equal(own_preload, PRELOAD);
}
