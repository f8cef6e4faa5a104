/* What a wrapper calls where libc lacks the function that it wraps. */
#pragma once

/* A program that looks a function up by name finds the wrapper, and so takes it that libc has one.
 * Java does so with fstatat64(), which glibc exports only since 2.33. The forms of stat() therefore
 * work. Any other name gives a function that fails with ENOSYS, as on an old kernel. */
void *probe_stand_in(const char *name);
