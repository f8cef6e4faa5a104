/* A disk on which pwrite() takes a millisecond for each byte. It lies between the probe and libc.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *data, size_t bytes, off_t offset)
{
    nanosleep(&(struct timespec){(time_t)bytes / 1000, (long)bytes % 1000 * 1000000}, NULL);
    return syscall(SYS_pwrite64, fd, data, bytes, offset);
}
