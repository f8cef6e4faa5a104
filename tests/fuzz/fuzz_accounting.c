/* Listings of jobs in every shape, and descriptions of clusters. A first line "--fields=..." names
 * the columns. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/accounting/accounting.h"
#include "formats/cluster.h"
#include "fuzz/foreign.h"

static int take_account_cb(const struct account *account, void *context, struct error *error)
{
    size_t *count = context;

    require(account->id && *account->id);
    require(!(account->duration_s < 0) && !(account->end_unix_s < account->start_unix_s));
    for (size_t i = 0; i < account_number_count; i++)
        require(!isinf(ACCOUNT_NUMBER(account, i)));
    if ((*count)++ || account->nodes > 50)
        return 0;

    struct job *job = job_create();
    require(job);
    if (account_describe(account, job, error) == 0)
        foreign_report(job);
    job_destroy(job);
    return 0;
}

static void take_message_cb(size_t line, const char *message, void *context)
{
    (void)context;
    require(line > 0 && *message);
}

/* Whatever was read can be written, and that can be read. */
static void read_cluster(const char *text)
{
    struct cluster cluster = {0}, again = {0};
    struct buffer written = {0};
    struct error error;

    if (cluster_read_text(text, &cluster, &error) > 0) {
        cluster_write(&cluster, &written);
        require(cluster_read_text(buffer_text(&written), &again, &error) > 0);
        require(again.partition_count == cluster.partition_count);
    }
    buffer_release(&written);
    cluster_release(&cluster);
    cluster_release(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text;
    struct accounting_options options = {0};
    size_t count = 0;
    struct accounting_visitor visitor = {take_account_cb, take_message_cb, take_message_cb,
                                         .context = &count};
    struct error error;

    /* A zone with daylight time, which needs no file. */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    if (text_starts_with(text, "--fields=") && strchr(text, '\n'))
        options.fields = strsep(&rest, "\n") + strlen("--fields=");
    accounting_read_text(rest, &options, &visitor, &error);
    read_cluster(rest);
    free(text);
    return 0;
}
