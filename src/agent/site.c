#include "agent/site.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "collect/scan.h"

enum {
    MAX_INCLUDE_DEPTH = 4,
    /* Files that include one another would otherwise be read millions of times. */
    MAX_INCLUDES = 256,
};

/* Of packages, of builds from source, and of a slurmd that fetches it from the controller. */
static const char *const usual_places[] = {
    "etc/slurm/slurm.conf",      "etc/slurm-llnl/slurm.conf",
    "usr/local/etc/slurm.conf",  "opt/slurm/etc/slurm.conf",
    "run/slurm/conf/slurm.conf", "var/spool/slurmd/conf-cache/slurm.conf",
};

/* What follows the keyword, if the line starts with it in any case. */
static const char *after_keyword(const char *line, const char *keyword)
{
    line += strspn(line, " \t");
    if (strncasecmp(line, keyword, strlen(keyword)) != 0 || !strchr("= \t", line[strlen(keyword)]))
        return NULL;
    line += strlen(keyword);
    return line + strspn(line, "= \t\"");
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as MAX_INCLUDE_DEPTH */
static void read_configuration(struct root *root, const char *path, int depth, int *includes,
                               char name[BATCH_MAX_NAME_BYTES])
{
    const char *contents = root_read(root, NULL, "%s", path), *slash = strrchr(path, '/');
    char *text = contents ? strdup(contents) : NULL;

    for (const char *line = text, *value; line; line = scan_next_line(line)) {
        char file[PATH_MAX / 2], included[PATH_MAX];

        if ((value = after_keyword(line, "ClusterName")))
            scan_word(&value, "\"#\r", name, BATCH_MAX_NAME_BYTES);
        if (depth == MAX_INCLUDE_DEPTH || *includes == MAX_INCLUDES ||
            !(value = after_keyword(line, "Include")) ||
            !scan_word(&value, "\"#\r", file, sizeof(file)))
            continue;
        int folder_length = file[0] != '/' && slash ? (int)(slash + 1 - path) : 0;
        snprintf(included, sizeof(included), "%.*s%s", folder_length, path,
                 file + (file[0] == '/' && path[0] != '/'));
        ++*includes;
        read_configuration(root, included, depth + 1, includes, name);
    }
    free(text);
}

void site_find_cluster(struct root *root, char name[BATCH_MAX_NAME_BYTES])
{
    const char *chosen = getenv("SLURM_CONF");

    name[0] = '\0';
    if (chosen && *chosen == '/')
        read_configuration(root, chosen, 0, &(int){0}, name);
    for (size_t i = 0; !*name && i < ARRAY_LENGTH(usual_places); i++)
        read_configuration(root, usual_places[i], 0, &(int){0}, name);
    for (char *letter = name; *letter; letter++) /* as Slurm does */
        *letter = (char)tolower((unsigned char)*letter);
}

void site_find_host(struct root *root, char name[BATCH_MAX_NAME_BYTES])
{
    const char *text = root_read(root, NULL, "proc/sys/kernel/hostname");

    if (!text || !scan_word(&text, "", name, BATCH_MAX_NAME_BYTES))
        if (gethostname(name, BATCH_MAX_NAME_BYTES) < 0 || !*name)
            stpcpy(name, "localhost");
    name[hostlist_short_length(name)] = '\0';
}
