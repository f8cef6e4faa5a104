/* A stand-in's side of wire/companion.h. This runs inside the user's program, and bypasses libc's
 * functions wherever the probe or the program may have replaced them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "probe/start.h"
#include "wire/companion.h"

/* What the MPE interface needs of the copy of the probe that measures. */
struct companion_view {
    const char *folder;    /* for notes; NULL without a companion */
    const char *complaint; /* a line that says why there is none, or NULL */
    bool is_for_mpe;       /* and for no Darshan log */
    int (*rank)(void);
    /* Ends this process's share of the log. Rank 0 then waits for the others'. */
    void (*finish)(void);
};

#define COMPANION_VIEW_SYMBOL "sonde_companion_view"
__attribute__((visibility("default"))) const struct companion_view *sonde_companion_view(void);

/* For probe_start_recorder(): joins the launch's companion on this node, or starts it, and takes
 * its leave at exit. Gives the launch's key, or 0 and the view's complaint. */
uint64_t companion_join(enum companion_kind kind, struct probe_settings *settings, int argc,
                        char **argv);
/* For a program that an ancestor or an earlier exec has joined with. `key` is 0 in a descendant. */
void companion_resume(const char *folder, uint64_t key);

/* What the launcher says, or -1. */
int companion_launcher_rank(void);
bool companion_has_mpi_library(void);
/* Writes the texts, each with its NUL, unless the note exists. */
void companion_leave_note(const char *folder, const char *name, char *const *texts, int count);
void companion_say(const char *text);
