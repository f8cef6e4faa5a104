/* Who is asking, and what they may do. */
#pragma once

#include "base/arena.h"
#include "server/http.h"

/* Bits, so that a route can name several. */
enum role {
    ROLE_NONE = 1 << 0,
    ROLE_AGENT = 1 << 1,   /* writes, and nothing else */
    ROLE_METRICS = 1 << 2, /* reads /metrics, and nothing else */
    ROLE_USER = 1 << 3,    /* sees and adds to their own jobs */
    ROLE_OPERATOR = 1 << 4,
    ROLE_ANY = (1 << 5) - 1,
};

enum {
    MAX_USER_BYTES = 128
};

struct caller {
    enum role role;
    char user[MAX_USER_BYTES]; /* "" for a token that names nobody */
};

struct access_options {
    const char *token_file; /* without one, whoever reaches the server is an operator */
    bool uses_munge;
    const char *munge_socket; /* NULL for the usual one */
    const char *proxies;      /* names or addresses, with commas between */
    const char *user_header;  /* that they set */
    const char *operators;    /* users, with commas between */
};

struct access *access_create(const struct access_options *options, struct error *error);
void access_destroy(struct access *access);

/* A caller who has shown nothing, or something wrong, has ROLE_NONE, and `why` says which. */
struct caller access_identify(const struct access *access, const struct http_request *request,
                              const char **why);
struct caller access_identify_token(const struct access *access, const char *token);

/* The cookie in which a browser shows a token. */
#define ACCESS_COOKIE "sonde_token"
