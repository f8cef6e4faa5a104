/* A file that is being written, and will be moved to its place once it is whole. It lies in a
 * folder that only its user can enter, and so can have from the start the mode that the umask and
 * any default ACL give it. That folder is small, so what a crash has left there is cheap to find.
 */
#pragma once

#include <sys/types.h>

struct draft {
    char *folder, *path;
    mode_t mode; /* that it was made with */
};

/* Makes an empty file in the folder "STEM.UID.tmp", and removes the drafts of dead processes there.
 * Gives a descriptor to write to, or -1 with errno set. End the draft in either case. */
int draft_begin(struct draft *draft, const char *stem);
/* Gives a whole draft its mode, less the rights that the file which it will replace lacks. */
void draft_seal(const struct draft *draft, const char *path);
/* Removes all others' too, for when their work has become useless. */
void draft_remove_rivals(const struct draft *draft);
/* Removes the file, unless it was moved, and the folder, unless another is using it. */
void draft_end(struct draft *draft);
