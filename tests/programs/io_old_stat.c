/* Calls stat() as a program built with glibc before 2.33 does, three times on "." */
#include <fcntl.h>
#include <sys/stat.h>

#if defined(__x86_64__)
#define STAT_VERSION 1
#define FIRST_GLIBC "@GLIBC_2.2.5"
#else
#define STAT_VERSION 0
#define FIRST_GLIBC "@GLIBC_2.17"
#endif

int old_stat(int version, const char *path, struct stat *status);
int old_lstat(int version, const char *path, struct stat *status);
int old_fstat(int version, int fd, struct stat *status);
__asm__(".symver old_stat,__xstat" FIRST_GLIBC);
__asm__(".symver old_lstat,__lxstat64" FIRST_GLIBC);
__asm__(".symver old_fstat,__fxstat" FIRST_GLIBC);

int main(void)
{
    struct stat status;

    return old_stat(STAT_VERSION, ".", &status) || old_lstat(STAT_VERSION, ".", &status) ||
           old_fstat(STAT_VERSION, open(".", O_RDONLY), &status) || !S_ISDIR(status.st_mode);
}
