#include "record/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "record/file_sum.h"

enum {
    MAX_FILES = 2048
};

struct pooled_file {
    struct io_file sum;
    uint32_t number;
    bool changed;
    bool recurs; /* it has come again since room was last made */
    UT_hash_handle hh;
    char path[];
};

void pool_flush(struct pool *pool)
{
    for (size_t module = 0; module < IO_MODULE_COUNT; module++) {
        for (struct pooled_file *file = pool->files[module]; file; file = file->hh.next) {
            if (file->changed)
                io_writer_add_file(pool->writer, file->number, &file->sum);
            file->changed = false;
        }
    }
}

/* Keeps at most `most` files, of those that recur. */
static void forget(struct pool *pool, size_t most)
{
    struct pooled_file *file, *next;

    pool->count = 0;
    for (size_t module = 0; module < IO_MODULE_COUNT; module++) {
        HASH_ITER (hh, pool->files[module], file, next) {
            if (file->recurs && pool->count < most) {
                file->recurs = false;
                pool->count++;
            } else {
                /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's head */
                HASH_DEL(pool->files[module], file);
                free(file);
            }
        }
    }
}

static void add_new(struct pool *pool, const struct io_file *file, size_t length)
{
    struct pooled_file *pooled = calloc(1, sizeof(*pooled) + length + 1);

    if (pooled) {
        pooled->sum = *file;
        pooled->sum.path = memcpy(pooled->path, file->path, length);
        pooled->sum.process.pid = 0;
        pooled->number = ++*pool->last_number;
        pooled->changed = true;
        HASH_ADD_KEYPTR(hh, pool->files[file->module], pooled->path, length, pooled);
    }
    if (pooled && HASH_ADDED(pooled)) {
        pool->count++;
    } else {
        free(pooled);
        io_writer_add_file(pool->writer, ++*pool->last_number, file);
    }
}

void pool_add(struct pool *pool, const struct io_file *file)
{
    size_t length = strlen(file->path);
    struct pooled_file *pooled;

    HASH_FIND(hh, pool->files[file->module], file->path, length, pooled);
    if (pooled) {
        file_sum_add(&pooled->sum, file);
        pooled->changed = pooled->recurs = true;
        return;
    }
    if (pool->count == MAX_FILES) {
        pool_flush(pool);
        forget(pool, MAX_FILES * 3 / 4);
    }
    add_new(pool, file, length);
}

void pool_release(struct pool *pool)
{
    forget(pool, 0);
}
