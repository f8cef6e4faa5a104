#include "record/system_files.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum place {
    USERS,
    MIXED, /* users keep data there too, so a file that was read stays */
    SYSTEMS,
    KERNELS, /* what is written there is no data either */
};

struct pass {
    const struct io_visitor *visitor;
};

static enum place place_of(const char *path)
{
    /* The first that fits counts. */
    static const struct {
        const char *folder;
        enum place place;
    } folders[] = {{"/dev/shm", MIXED}, {"/opt", MIXED},     {"/var", MIXED},   {"/dev", KERNELS},
                   {"/proc", KERNELS},  {"/sys", KERNELS},   {"/etc", SYSTEMS}, {"/usr", SYSTEMS},
                   {"/lib", SYSTEMS},   {"/lib64", SYSTEMS}, {"/bin", SYSTEMS}, {"/sbin", SYSTEMS},
                   {"/run", SYSTEMS},   {"/boot", SYSTEMS}};
    static const char *const mpi_folders[] = {"/ompi.", "/.openmpi", "/.pmix"};

    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        if (text_starts_with(path, folders[i].folder) &&
            strchr("/", path[strlen(folders[i].folder)]))
            return folders[i].place;
    for (size_t i = 0; i < ARRAY_LENGTH(mpi_folders); i++)
        if (strstr(path, mpi_folders[i]))
            return MIXED;
    return strcmp(path, "/") == 0 ? MIXED : USERS;
}

static bool is_shown(const char *path, bool was_read, bool was_written)
{
    enum place place = place_of(path);

    return place == USERS || (place == MIXED && was_read) || (place != KERNELS && was_written);
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    const struct io_visitor *visitor = ((const struct pass *)context)->visitor;
    bool is_posix = file->module == IO_POSIX;

    if (file->module != IO_MPIIO &&
        !is_shown(file->path, file->counters[is_posix ? POSIX_BYTES_READ : STDIO_BYTES_READ] > 0,
                  file->counters[is_posix ? POSIX_BYTES_WRITTEN : STDIO_BYTES_WRITTEN] > 0))
        return 0;
    return visitor->file(visitor->context, file, error);
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    const struct io_visitor *visitor = ((const struct pass *)context)->visitor;
    bool moves_data = operation->bytes > 0;

    return is_shown(operation->path, moves_data, moves_data && operation->call == IO_WRITE)
               ? visitor->operation(visitor->context, operation, error)
               : 0;
}

static int heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    const struct io_visitor *visitor = ((const struct pass *)context)->visitor;

    return visitor->heat(visitor->context, heat, error);
}

static int stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    const struct io_visitor *visitor = ((const struct pass *)context)->visitor;

    return visitor->stripes(visitor->context, stripes, error);
}

static int visit(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct job_io *whole = source;
    struct io_visitor sieve = {
        .file = visitor->file ? file_cb : NULL,
        .operation = visitor->operation ? operation_cb : NULL,
        .heat = visitor->heat ? heat_cb : NULL,
        .stripes = visitor->stripes ? stripes_cb : NULL,
        .context = &(struct pass){visitor},
    };

    return whole->visit(whole->source, &sieve, error);
}

int system_files_hide(struct job *job, struct error *error)
{
    struct job_io *whole = arena_alloc(&job->arena, 1, sizeof(*whole));

    if (!whole)
        return error_no_memory(error);
    *whole = job->io;
    job->io.visit = whole->visit ? visit : NULL;
    job->io.source = whole;
    job->io.source_format = NULL;
    return 0;
}
