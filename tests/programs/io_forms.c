/* Makes a known number of calls of each kind in the working directory. It is built in several ways,
 * in which libc's headers turn the same source into different functions. */
#include <aio.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

/* The compiler cannot know these, so a fortified build calls the checking functions. */
static volatile size_t ten = 10;
static volatile int read_only = O_RDONLY;
static char data[1 << 20] __attribute__((aligned(8)));

static void transfers(void)
{
    struct iovec parts[] = {{data, 10}, {data + 1, 20}};
    int fd = open("d/../d/./plain", O_RDWR | O_CREAT, 0640);
    struct stat status;

    for (int i = 0; i < 3; i++)
        CHECK(write(fd, data, 100) == 100);
    CHECK(writev(fd, parts, 2) == 30);
    for (int i = 1; i <= 3; i++)
        CHECK(pwrite(fd, data, 1024, i * 4096) == 1024);
    CHECK(pwritev(fd, parts, 2, 0) == 30);
    CHECK(fsync(fd) == 0 && fdatasync(fd) == 0 && fstat(fd, &status) == 0);
    CHECK(lseek(fd, 50, SEEK_SET) == 50 && read(fd, data, ten) == 10 && readv(fd, parts, 2) == 30);
    CHECK(pread(fd, data, ten, 200) == 10 && preadv(fd, parts, 2, 300) == 30);
    CHECK(pread(fd, data, ten, 1 << 30) == 0);
    CHECK(mmap(NULL, 100, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED && close(fd) == 0);

    fd = creat("mebibyte", 0600);
    CHECK(write(fd, data, sizeof(data)) == sizeof(data) && close(fd) == 0);
}

static void copies(void)
{
    int from = open("d/plain", read_only), to = creat("copy", 0600);
    off_t offset = 1000;

    CHECK(copy_file_range(from, NULL, to, NULL, 500, 0) == 500);
    CHECK(sendfile(to, from, &offset, 200) == 200 && close(from) == 0 && close(to) == 0);

    to = open("copy", O_WRONLY | O_APPEND);
    CHECK(write(to, data, 1) == 1 && close(to) == 0);

    to = creat("duplicated", 0600);
    int second = dup(to), third = fcntl(to, F_DUPFD, 100);
    for (int i = 0; i < 100; i++)
        CHECK(write(to, data, 2) == 2 && write(second, data, 2) == 2 && write(third, data, 2) == 2);

    struct aiocb request = {.aio_fildes = creat("later", 0600), .aio_buf = data, .aio_nbytes = 7};
    CHECK(aio_write(&request) == 0);
    CHECK(aio_suspend((const struct aiocb *[]){&request}, 1, NULL) == 0 &&
          aio_return(&request) == 7);
}

static void names(void)
{
    char temporary[] = "d/temporary.XXXXXX";
    struct stat status;
    struct statx extended;
    int directory = open("d", O_RDONLY | O_DIRECTORY), fd = mkstemp(temporary);

    CHECK(write(fd, data, 5) == 5 && close(fd) == 0 && rename(temporary, "d/renamed") == 0);
    CHECK(stat("d/renamed", &status) == 0 && lstat("d//renamed", &status) == 0);
    CHECK(fstatat(directory, "renamed", &status, 0) == 0);
    CHECK(statx(directory, "../d/renamed", 0, STATX_SIZE, &extended) == 0);
    CHECK(close(openat(directory, "renamed", read_only)) == 0);
    CHECK(fchdir(directory) == 0 && access("renamed", R_OK) == 0 && chmod("renamed", 0644) == 0);
    CHECK(chdir("..") == 0 && unlinkat(directory, "renamed", 0) == 0);
    CHECK(open("d/absent", read_only) < 0 && errno == ENOENT);
    CHECK(stat("d/absent", &status) < 0 && !fopen("d/absent", "r") && errno == ENOENT);

    DIR *listing = opendir("d");
    while (readdir(listing))
        continue;
    CHECK(closedir(listing) == 0);
}

static void streams(void)
{
    FILE *stream = fopen("text", "w+");
    char line[64], *whole = NULL;
    size_t room = 0;
    int number = 0;

    CHECK(fprintf(stream, "%zu\n", ten) == 3 && fputs("first line\nsecond line\n", stream) >= 0);
    CHECK(fputc('x', stream) == 'x' && fwrite(data, 4, 5000, stream) == 5000 &&
          fflush(stream) == 0);
    rewind(stream);
    CHECK(fscanf(stream, "%d ", &number) == 1 && number == 10); /* NOLINT(cert-err34-c) */
    CHECK(fgets(line, 6 * (int)ten, stream) && getline(&whole, &room, stream) == 12);
    CHECK(fgetc(stream) == 'x' && fseek(stream, 1000, SEEK_SET) == 0);
    CHECK(fread(line, 2, ten, stream) == 10 && freopen("text", "a", stream));
    CHECK(fwrite(data, 1, ten, stream) == 10 && fclose(stream) == 0);
    free(whole);

    stream = fdopen(open("bytes", O_RDWR | O_CREAT, 0600), "w+");
    for (int i = 0; i < 10000; i++)
        CHECK(putc_unlocked('x', stream) == 'x');
    rewind(stream);
    while (getc_unlocked(stream) != EOF)
        continue;
    CHECK(fileno(stream) > 2 && fclose(stream) == 0);
    printf("%zu\n", ten);
}

int main(void)
{
    CHECK(mkdir("d", 0700) == 0);
    transfers();
    copies();
    names();
    streams();
    return 0;
}
