/* The private folder in node-local memory where a job's probes keep their files. */
#pragma once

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
/* Removes any folder that holds only files. */
void workspace_remove_folder(int parent_fd, const char *name);
