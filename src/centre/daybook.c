#include "centre/daybook.h"

#include <pthread.h>
#include <semaphore.h>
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

/* Stores a page, on a thread and a connection of its own. */
struct clerk {
    struct daybook *daybook;
    struct centre *centre;
    struct page *page; /* NULL while it is idle */
    pthread_t thread;
    int status;
    struct error error;
};

/* Two clerks take turns. One writes a page's notes while the other analyses the page before, which
 * keeps SQLite's one writer busy. Both steps keep the order of the pages. */
struct daybook {
    struct page pages[3];
    struct clerk clerks[2];
    size_t turns;
    sem_t may_note;
    pthread_mutex_t settling;
};

struct daybook *daybook_open(struct centre *centre, struct error *error)
{
    struct daybook *daybook = calloc(1, sizeof(*daybook));

    if (!daybook) {
        (void)error_no_memory(error);
        return NULL;
    }
    daybook->clerks[0].daybook = daybook->clerks[1].daybook = daybook;
    daybook->clerks[0].centre = centre;
    sem_init(&daybook->may_note, 0, 1);
    pthread_mutex_init(&daybook->settling, NULL);
    return daybook;
}

static void *store_page(void *context)
{
    struct clerk *clerk = context;
    struct page *page = clerk->page;
    struct error *error = &clerk->error;
    int status = page->arena.failed ? error_no_memory(error) : 0;

    for (size_t i = 0; status == 0 && i < page->count; i++)
        status = notes_put(clerk->centre, &page->rows[i], page->aliases[i], error);
    status = centre_commit(clerk->centre, status, error);

    pthread_mutex_lock(&clerk->daybook->settling);
    sem_post(&clerk->daybook->may_note);
    if (status == 0)
        status = settle_jobs(clerk->centre, page->ids, page->count, SETTLE_ACCOUNTS, error);
    clerk->status = centre_commit(clerk->centre, status, error);
    if (page->count == DAYBOOK_PAGE_JOBS)
        usleep(DB_TURN_US);
    pthread_mutex_unlock(&clerk->daybook->settling);
    page->count = 0;
    arena_release(&page->arena);
    return NULL;
}

static int await_clerk(struct clerk *clerk, struct error *error)
{
    if (clerk->page)
        pthread_join(clerk->thread, NULL);
    clerk->page = NULL;
    if (clerk->status < 0)
        *error = clerk->error;
    return clerk->status;
}

static struct page *filling(struct daybook *daybook)
{
    return &daybook->pages[daybook->turns % ARRAY_LENGTH(daybook->pages)];
}

/* Only a file of several pages needs the second connection. */
static int start_clerk(struct daybook *daybook, struct clerk *clerk)
{
    if (!clerk->centre &&
        !(clerk->centre = centre_open_again(daybook->clerks[0].centre, &clerk->error)))
        return -1;
    while (sem_wait(&daybook->may_note) < 0)
        ;
    clerk->page = filling(daybook);
    int code = pthread_create(&clerk->thread, NULL, store_page, clerk);
    if (code == 0)
        return 0;
    clerk->page = NULL;
    return error_set(&clerk->error, "cannot start a thread: %s", strerror(code));
}

static int turn_page(struct daybook *daybook, struct error *error)
{
    struct clerk *clerk = &daybook->clerks[daybook->turns % ARRAY_LENGTH(daybook->clerks)];

    if (await_clerk(clerk, error) < 0)
        return -1;
    if (start_clerk(daybook, clerk) < 0) {
        clerk->status = -1;
        return await_clerk(clerk, error);
    }
    daybook->turns++;
    return 0;
}

int daybook_add(struct daybook *daybook, const struct account *account, struct error *error)
{
    struct page *page = filling(daybook);

    notes_make_account(account, &page->rows[page->count], &page->arena);
    page->ids[page->count] = page->rows[page->count].id;
    page->aliases[page->count] = arena_text(&page->arena, account->alias);
    return ++page->count == DAYBOOK_PAGE_JOBS ? turn_page(daybook, error) : 0;
}

int daybook_close(struct daybook *daybook, struct error *error)
{
    int status = 0;

    if (filling(daybook)->count)
        turn_page(daybook, error);
    for (size_t i = 0; i < ARRAY_LENGTH(daybook->clerks); i++)
        status |= await_clerk(&daybook->clerks[i], error);
    centre_close(daybook->clerks[1].centre);
    arena_release(&filling(daybook)->arena);
    sem_destroy(&daybook->may_note);
    pthread_mutex_destroy(&daybook->settling);
    free(daybook);
    return status;
}
