/* A confirmed link from a sign to its cause and fix, kept for the next person. Anybody may be shown
 * this much: it does not tell whose job it came from. */
#pragma once

struct saved_case {
    const char *id;
    const char *sign; /* a finding's id */
    const char *cause, *fix;
    /* Words with spaces between: the ids of the sign and of its causes, and "METRIC:WORD" for the
     * bands and shapes that went with it. */
    const char *traits;
};

struct case_match {
    const struct saved_case *saved;
    double likeness; /* up to 1 */
};
