/* A child process that fetches from one source, which may hang or crash there and harm nothing.
 *
 * A thread would not do: one that is stuck in a driver keeps its process from ending and its
 * output from closing, and one that is stuck in dlopen() holds the loader's lock. */
#pragma once

#include "collect/ration.h"
#include "collect/source.h"

enum {
    HELPER_REASON_BYTES = 160
};

struct helper {
    pid_t pid;  /* 0 once it is gone */
    int socket; /* while it has a pid */
    bool asked, has_answered;
    bool is_prompt; /* its last fetch was short enough to wait for the next */
    struct ration ration;
    struct helper_cost cost;
    char reason[HELPER_REASON_BYTES]; /* why its last fetch failed, or "" */
};

enum helper_answer {
    HELPER_SILENT,
    HELPER_REPORTED,
    HELPER_FAILED, /* see its reason */
};

/* False if there is no room for another process. */
bool helper_start(struct helper *helper, const struct source *source, void *state,
                  struct root *root);
/* Kills it. A caller that lives on `reaps` it too, unless it is stuck. */
void helper_stop(struct helper *helper, bool reaps);

/* Asks for a report, unless one is still owed or the budget forbids it. */
void helper_ask(struct helper *helper, int64_t now_ns, double budget_cores);
/* Copies the report that is owed into the state. It waits only within a few milliseconds of asking.
 */
enum helper_answer helper_listen(struct helper *helper, const struct source *source, void *state);
