/* Stores accounting rows in bulk. They are stored on other threads while more are read, so that
 * a slow reader never keeps the store locked. Until it is closed, the centre is the daybook's. */
#pragma once

#include "centre/centre.h"
#include "model/account.h"

enum {
    /* A server on the same store waits while these are written: about a fifth of a second. */
    DAYBOOK_PAGE_JOBS = 12000
};

struct daybook *daybook_open(struct centre *centre, struct error *error);
/* A failure is the store's, and may be of earlier rows. */
int daybook_add(struct daybook *daybook, const struct account *account, struct error *error);
/* Stores the rest, and releases the daybook. Gives -1 after any failure. */
int daybook_close(struct daybook *daybook, struct error *error);
