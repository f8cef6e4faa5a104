#include "server/access.h"

#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_MUNGE
#include <munge.h>
#endif

#include "base/array.h"
#include "base/token_file.h"
#include "server/token.h"
#include "wire/protocol.h"

struct known_token {
    const char *token;
    struct caller caller;
};

struct access {
    struct access_options options;
    struct known_token *tokens;
    size_t token_count;
    struct in6_addr *proxies;
    size_t proxy_count;
    struct arena arena;
};

static const struct {
    const char *name;
    enum role role;
} roles[] = {{"operator", ROLE_OPERATOR},
             {"agent", ROLE_AGENT},
             {"metrics", ROLE_METRICS},
             {"user", ROLE_USER}};

/* No message repeats a word of the line, since any of them may be the token. */
static int token_cb(void *context, char *const *words, size_t count, struct error *error)
{
    struct access *access = context;
    struct caller caller = {.role = count == 1 ? ROLE_OPERATOR : ROLE_NONE};

    for (size_t i = 0; count > 1 && i < ARRAY_LENGTH(roles); i++)
        if (strcasecmp(words[1], roles[i].name) == 0)
            caller.role = roles[i].role;
    if (caller.role == ROLE_NONE || (caller.role == ROLE_USER ? count != 3 : count > 2))
        return error_set(error,
                         "after the token comes operator, agent, metrics, or user and a name");
    if (count == 3 && snprintf(caller.user, MAX_USER_BYTES, "%s", words[2]) >= MAX_USER_BYTES)
        return error_set(error, "the user's name is too long");
    for (size_t i = 0; i < access->token_count; i++)
        if (strcmp(access->tokens[i].token, words[0]) == 0)
            return error_set(error, "an earlier line has the same token");

    struct known_token *known = ARRAY_APPEND(access->tokens, access->token_count);
    if (known)
        *known = (struct known_token){arena_text(&access->arena, words[0]), caller};
    return !known || access->arena.failed ? error_no_memory(error) : 0;
}

static int add_proxy(struct access *access, const char *name, struct error *error)
{
    struct addrinfo *found;
    int code = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int status = 0;

    if (code)
        return error_set(error, "cannot find the proxy %s: %s", name, gai_strerror(code));
    for (const struct addrinfo *item = found; status == 0 && item; item = item->ai_next) {
        struct in6_addr *address = ARRAY_APPEND(access->proxies, access->proxy_count);
        if (address)
            *address = http_map_address(item->ai_addr);
        else
            status = error_no_memory(error);
    }
    freeaddrinfo(found);
    return status;
}

struct access *access_create(const struct access_options *options, struct error *error)
{
    struct access *access = calloc(1, sizeof(*access));
    int status = access ? 0 : error_no_memory(error);

    if (access)
        access->options = *options;
#ifndef HAVE_MUNGE
    if (options->uses_munge)
        status = error_set(error, "this Sonde was built without munge, which --munge needs");
#endif
    if (status == 0 && options->token_file)
        status = token_file_read(options->token_file, token_cb, access, error);
    for (const char *list = options->proxies; status == 0 && list && *list; list += *list == ',') {
        int length = (int)strcspn(list, ",");
        status = add_proxy(access, arena_printf(&access->arena, "%.*s", length, list), error);
        list += length;
    }
    if (status == 0)
        return access;
    access_destroy(access);
    return NULL;
}

void access_destroy(struct access *access)
{
    if (!access)
        return;
    free(access->tokens);
    free(access->proxies);
    arena_release(&access->arena);
    free(access);
}

struct caller access_identify_token(const struct access *access, const char *token)
{
    struct caller caller = {.role = ROLE_NONE};

    for (size_t i = 0; i < access->token_count; i++)
        if (token_matches(access->tokens[i].token, token, strlen(token)))
            caller = access->tokens[i].caller;
    return caller;
}

static struct caller identify_user(const struct access *access, const char *user)
{
    struct caller caller = {.role = ROLE_USER};
    size_t length = strlen(user);

    if (!length || length >= MAX_USER_BYTES)
        return (struct caller){.role = ROLE_NONE};
    memcpy(caller.user, user, length);
    for (const char *list = access->options.operators; list && *list; list += *list == ',') {
        if (strcspn(list, ",") == length && strncmp(list, user, length) == 0)
            caller.role = ROLE_OPERATOR;
        list += strcspn(list, ",");
    }
    return caller;
}

#ifdef HAVE_MUNGE
/* The payload keeps a credential that was meant for another service from being of use here. */
static struct caller identify_munge(const struct access *access, const char *credential,
                                    const char **why)
{
    struct caller caller = {.role = ROLE_NONE};
    munge_ctx_t context = munge_ctx_create();
    struct passwd entry, *found = NULL;
    char room[4096];
    void *payload = NULL;
    int length = 0;
    uid_t uid;

    if (context && access->options.munge_socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, access->options.munge_socket);
    munge_err_t code = context ? munge_decode(credential, context, &payload, &length, &uid, NULL)
                               : EMUNGE_NO_MEMORY;
    if (code != EMUNGE_SUCCESS)
        *why = code == EMUNGE_SOCKET ? "The server cannot reach munge." : munge_strerror(code);
    else if (!token_matches(PROTOCOL_MUNGE_PAYLOAD, payload, (size_t)length))
        *why = "That munge credential was not made for Sonde.";
    else if (getpwuid_r(uid, &entry, room, sizeof(room), &found) != 0 || !found)
        *why = "The server does not know the user of that munge credential.";
    else
        caller = identify_user(access, entry.pw_name);
    free(payload);
    if (context)
        munge_ctx_destroy(context);
    return caller;
}
#endif

static bool is_from_proxy(const struct access *access, const struct http_request *request)
{
    struct in6_addr client = http_client(request);

    for (size_t i = 0; i < access->proxy_count; i++)
        if (memcmp(&access->proxies[i], &client, sizeof(client)) == 0)
            return true;
    return false;
}

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);

    return header && strncasecmp(header, scheme, length) == 0 && header[length] == ' '
               ? header + length + strspn(header + length, " ")
               : NULL;
}

struct caller access_identify(const struct access *access, const struct http_request *request,
                              const char **why)
{
    const char *header = http_header(request, "Authorization");
    const char *token = after_scheme(header, "Bearer") ?: after_scheme(header, "Token");
    const char *user =
        is_from_proxy(access, request) ? http_header(request, access->options.user_header) : NULL;

    if (!access->options.token_file)
        return (struct caller){.role = ROLE_OPERATOR};
    *why = "That token is not known here.";
    if (token)
        return access_identify_token(access, token);
#ifdef HAVE_MUNGE
    const char *credential = after_scheme(header, PROTOCOL_MUNGE_SCHEME);
    if (credential && access->options.uses_munge)
        return identify_munge(access, credential, why);
#endif
    if (!user && (token = http_cookie(request, ACCESS_COOKIE)))
        return access_identify_token(access, token);
    *why = "This server needs a token, as \"Authorization: Bearer TOKEN\".";
    return identify_user(access, user ? user : "");
}
