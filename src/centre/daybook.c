#include "centre/daybook.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "centre/notes.h"
#include "centre/settle.h"

struct page {
    struct note_row rows[DAYBOOK_PAGE_JOBS];
    const char *ids[DAYBOOK_PAGE_JOBS], *aliases[DAYBOOK_PAGE_JOBS];
    size_t count;
    struct arena arena;
};

struct daybook {
    struct centre *centre;
    struct page pages[2], *filling, *storing;
    pthread_t thread;
    int status;
    struct error error;
};

struct daybook *daybook_open(struct centre *centre, struct error *error)
{
    struct daybook *daybook = calloc(1, sizeof(*daybook));

    if (!daybook) {
        (void)error_no_memory(error);
        return NULL;
    }
    daybook->centre = centre;
    daybook->filling = daybook->pages;
    return daybook;
}

static void *store_page(void *context)
{
    struct daybook *daybook = context;
    struct page *page = daybook->storing;
    struct error *error = &daybook->error;
    int status = page->arena.failed ? error_no_memory(error) : 0;

    for (size_t i = 0; status == 0 && i < page->count; i++)
        status = notes_put(daybook->centre, &page->rows[i], page->aliases[i], error);
    if (status == 0)
        status = db_barrier(daybook->centre->db, error);
    if (status == 0)
        status = settle_jobs(daybook->centre, page->ids, page->count, SETTLE_ACCOUNTS, error);
    daybook->status = centre_commit(daybook->centre, status, error);
    if (page->count == DAYBOOK_PAGE_JOBS)
        usleep(DB_TURN_US);
    page->count = 0;
    arena_release(&page->arena);
    return NULL;
}

static int await_store(struct daybook *daybook, struct error *error)
{
    if (daybook->storing)
        pthread_join(daybook->thread, NULL);
    daybook->storing = NULL;
    if (daybook->status < 0)
        *error = daybook->error;
    return daybook->status;
}

static int turn_page(struct daybook *daybook, struct error *error)
{
    if (await_store(daybook, error) < 0)
        return -1;
    daybook->storing = daybook->filling;
    daybook->filling = &daybook->pages[daybook->filling == daybook->pages];
    int code = pthread_create(&daybook->thread, NULL, store_page, daybook);
    if (code == 0)
        return 0;
    daybook->storing = NULL;
    daybook->status = error_set(&daybook->error, "cannot start a thread: %s", strerror(code));
    return await_store(daybook, error);
}

int daybook_add(struct daybook *daybook, const struct account *account, struct error *error)
{
    struct page *page = daybook->filling;

    notes_make_account(account, &page->rows[page->count], &page->arena);
    page->ids[page->count] = page->rows[page->count].id;
    page->aliases[page->count] = arena_text(&page->arena, account->alias);
    return ++page->count == DAYBOOK_PAGE_JOBS ? turn_page(daybook, error) : 0;
}

int daybook_close(struct daybook *daybook, struct error *error)
{
    if (daybook->filling->count)
        turn_page(daybook, error);
    int status = await_store(daybook, error);
    arena_release(&daybook->pages[0].arena);
    arena_release(&daybook->pages[1].arena);
    free(daybook);
    return status;
}
