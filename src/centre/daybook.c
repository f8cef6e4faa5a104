#include "centre/daybook.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "centre/notes.h"
#include "centre/settle.h"

struct page {
    struct note_row rows[DAYBOOK_PAGE_JOBS];
    const char *ids[DAYBOOK_PAGE_JOBS], *aliases[DAYBOOK_PAGE_JOBS];
    size_t count;
    struct arena arena;
};

/* Takes one step at each turn, on a thread and a connection of its own. */
struct clerk {
    struct centre *centre;
    struct page *page;
    struct settling *settling;
    pthread_t thread;
    bool runs;
    int status;
    struct error error;
};

/* At each turn, the writer stores the notes of the page that was just filled, the analyst works out
 * the jobs of the page before, and the writer stores those of the page before that. So SQLite's one
 * writer does nothing but write, and all three steps keep the order of the pages. */
struct daybook {
    struct page pages[3];
    size_t filled_pages;
    struct clerk writer, analyst;
};

struct daybook *daybook_open(struct centre *centre, struct error *error)
{
    struct daybook *daybook = calloc(1, sizeof(*daybook));

    if (!daybook) {
        (void)error_no_memory(error);
        return NULL;
    }
    daybook->writer.centre = daybook->analyst.centre = centre;
    return daybook;
}

static void *write_cb(void *context)
{
    struct clerk *clerk = context;
    const struct page *page = clerk->page;
    struct error *error = &clerk->error;
    int status = page && page->arena.failed ? error_no_memory(error) : 0;

    if (status == 0 && clerk->settling)
        status = settle_write(clerk->centre, clerk->settling, error);
    for (size_t i = 0; status == 0 && page && i < page->count; i++)
        status = notes_put(clerk->centre, &page->rows[i], page->aliases[i], error);
    clerk->status = centre_commit(clerk->centre, status, error);
    settle_destroy(clerk->settling);
    clerk->settling = NULL;
    if (page && page->count == DAYBOOK_PAGE_JOBS)
        usleep(DB_TURN_US);
    return NULL;
}

static void *analyse_cb(void *context)
{
    struct clerk *clerk = context;
    struct page *page = clerk->page;

    clerk->settling =
        settle_work_out(clerk->centre, page->ids, page->count, SETTLE_ACCOUNTS, &clerk->error);
    clerk->status = clerk->settling ? 0 : -1;
    page->count = 0;
    arena_release(&page->arena);
    return NULL;
}

static void start_clerk(struct clerk *clerk, void *(*step)(void *))
{
    int code = pthread_create(&clerk->thread, NULL, step, clerk);

    if (!(clerk->runs = code == 0))
        clerk->status = error_set(&clerk->error, "cannot start a thread: %s", strerror(code));
}

static int await_clerk(struct clerk *clerk, struct error *error)
{
    if (clerk->runs)
        pthread_join(clerk->thread, NULL);
    clerk->runs = false;
    if (clerk->status < 0)
        *error = clerk->error;
    return clerk->status;
}

static struct page *filling(struct daybook *daybook)
{
    return &daybook->pages[daybook->filled_pages % ARRAY_LENGTH(daybook->pages)];
}

/* Gives 1, 0 if nothing is left to do, or -1. */
static int turn_pages(struct daybook *daybook, struct error *error)
{
    struct clerk *writer = &daybook->writer, *analyst = &daybook->analyst;

    if (await_clerk(writer, error) + await_clerk(analyst, error) < 0)
        return -1;
    writer->settling = analyst->settling;
    analyst->settling = NULL;
    analyst->page = writer->page;
    writer->page = filling(daybook)->count ? filling(daybook) : NULL;
    daybook->filled_pages += writer->page != NULL;

    /* Only a file of several pages needs the second connection. */
    bool writes = writer->page || writer->settling;
    if (writes && analyst->page && analyst->centre == writer->centre &&
        !(analyst->centre = centre_open_again(writer->centre, &analyst->error))) {
        analyst->status = -1;
        return await_clerk(analyst, error);
    }
    if (writes)
        start_clerk(writer, write_cb);
    if (analyst->page)
        start_clerk(analyst, analyse_cb);
    return writes || analyst->page;
}

int daybook_add(struct daybook *daybook, const struct account *account, struct error *error)
{
    struct page *page = filling(daybook);

    notes_make_account(account, &page->rows[page->count], &page->arena);
    page->ids[page->count] = page->rows[page->count].id;
    page->aliases[page->count] = arena_text(&page->arena, account->alias);
    return ++page->count == DAYBOOK_PAGE_JOBS && turn_pages(daybook, error) < 0 ? -1 : 0;
}

int daybook_close(struct daybook *daybook, struct error *error)
{
    int status;

    while ((status = turn_pages(daybook, error)) > 0)
        ;
    settle_destroy(daybook->writer.settling);
    settle_destroy(daybook->analyst.settling);
    if (daybook->analyst.centre != daybook->writer.centre)
        centre_close(daybook->analyst.centre);
    for (size_t i = 0; i < ARRAY_LENGTH(daybook->pages); i++)
        arena_release(&daybook->pages[i].arena);
    free(daybook);
    return status;
}
