/* A store's URL on the first line, and then what two shards answer. Nothing is connected to. */
#include <string.h>

#include "centre/figures.h"
#include "fuzz/fuzz.h"
#include "store/db/clickhouse.h"

enum {
    SHARDS = 2
};

/* The name of the database goes into SQL as it is. */
static void parse_url(const char *url)
{
    struct shard_link link = {0};
    struct error error;

    if (db_is_url(url) && link_open(&link, url, &error) == 0)
        require(link.shard_count && !strpbrk(link.database, "`'\\ "));
    link_close(&link);
}

static void read_answers(const uint8_t *data, size_t size)
{
    const struct db_query query = {&load_table, .order = "start_unix_s,cluster"};
    struct db_columns columns = db_find_columns(&load_table, "start_unix_s,cluster,figures");
    struct exchange exchanges[SHARDS] = {0};
    struct load loads[RESOURCE_COUNT];
    struct footprint footprint;
    struct error error;
    const void *row;

    for (size_t i = 0; i < SHARDS; i++)
        scratch_append(&exchanges[i].answer, data + i * (size / SHARDS), size / SHARDS, &error);
    struct merger *merger = merger_create(&query, &columns, exchanges, SHARDS);
    while (merger_next(merger, &row, &error) > 0) {
        const struct load_row *load = row;
        require(strlen(load->cluster) + load->figures.length < size);
        figures_read_loads(load, loads);
        figures_read_footprint(&(struct job_row){.figures = load->figures}, &footprint);
    }
    merger_destroy(merger);
    for (size_t i = 0; i < SHARDS; i++)
        scratch_release(&exchanges[i].answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
    size_t length = end ? (size_t)(end - data) : size;
    char *url = fuzz_text(data, length);

    parse_url(url);
    free(url);
    if (end)
        read_answers(end + 1, size - length - 1);
    return 0;
}
