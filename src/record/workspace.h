/* The private folder in node-local memory where a job's probes keep their files. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A zeroed workspace is none. */
struct workspace {
    char *path;
    int fd; /* holds a lock, in forks too, which tells later runs that the folder is in use */
};

/* First removes the folders that this user's crashed runs have left. */
int workspace_create(struct workspace *workspace, struct error *error);
/* Removes the folder with all in it. Several processes may do so. */
void workspace_remove(struct workspace *workspace);

/* The rest is for other folders, such as that of a record's parts. This makes one that only the
 * user can enter, whatever the umask, or leaves errno. */
bool workspace_make_folder(const char *path);
/* Fails for a name that another user has taken, in a folder where anybody may. */
int workspace_check_owner(const char *path, struct error *error);
/* Removes any folder that holds only files. */
void workspace_remove_folder(int parent_fd, const char *name);
