/* Whether the recorder of a part is still at work. File locks cannot tell on Lustre or NFS. */
#pragma once

#include <sys/types.h>

#include "wire/part.h"

/* What cannot be learnt is left empty or 0. */
struct process_identity process_identify_self(void);
/* The letter that ps shows, such as 'R', 'T' or 'Z', or 0 if there is no such process. */
char process_state(pid_t pid);

/* 0 if there is none, or no such process. */
pid_t process_parent(pid_t pid);

/* Whether any thread of it has yet to end. */
bool process_runs(pid_t pid);

/* Looks for the recorder's process or, from another host, at how lately the part was written. A
 * recorder that reads its own part has stopped recording. */
bool part_is_live(const struct part_header *header, time_t modified_unix_s);
