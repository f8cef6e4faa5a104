#include "base/token_file.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MOST_FILE_BYTES = 1 << 20,
    /* A server holds each request against all. */
    MOST_TOKENS = 20000,
    MOST_TOKEN_BYTES = 1024,
    MOST_WORDS = 4,
};

/* Those of RFC 6750, and the other ASCII marks that neither a header nor a cookie minds. */
static bool is_token(const char *word)
{
    for (const char *at = word; *at; at++)
        if (*at <= ' ' || *at > '~' || strchr("\"',;\\", *at))
            return false;
    return strlen(word) <= MOST_TOKEN_BYTES;
}

static size_t split(char *line, char **words)
{
    size_t count = 0;

    for (char *word; count < MOST_WORDS && (word = strsep(&line, " \t")) && *word != '#';)
        if (*word)
            words[count++] = word;
    return count;
}

static int read_lines(char *text, int (*visit)(void *, char *const *, size_t, struct error *),
                      void *context, struct error *error)
{
    size_t tokens = 0;

    text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t line = 1; *text; line++) {
        char *end = text + strcspn(text, "\r\n"), *words[MOST_WORDS];
        size_t ending = !*end ? 0 : text_starts_with(end, "\r\n") ? 2 : 1;
        *end = '\0';
        size_t count = split(text, words);
        if (count && !is_token(words[0]))
            return error_set(error,
                             "line %zu: a token is at most %d ASCII characters, with no quotation "
                             "mark, comma, semicolon or backslash",
                             line, MOST_TOKEN_BYTES);
        if (count && tokens == MOST_TOKENS)
            return error_set(error, "holds more than %d tokens", MOST_TOKENS);
        if (count && visit(context, words, count, error) < 0)
            return error_prefix(error, "line %zu", line);
        tokens += count > 0;
        text = end + ending;
    }
    return tokens ? 0 : error_set(error, "holds no token");
}

int token_file_read(const char *path,
                    int (*visit)(void *context, char *const *words, size_t count,
                                 struct error *error),
                    void *context, struct error *error)
{
    struct buffer text = {0};
    int status = file_read(path, MOST_FILE_BYTES, &text, error);

    if (status == 0 && strlen(text.data) < text.length)
        status = error_set(error, "is not plain text; save it as UTF-8");
    if (status == 0)
        status = read_lines(text.data, visit, context, error);
    buffer_release(&text);
    return status < 0 ? error_prefix(error, "%s", path) : 0;
}

static int first_cb(void *token, char *const *words, size_t count, struct error *error)
{
    struct buffer *first = token;

    (void)count;
    if (!first->length)
        buffer_add(first, words[0]);
    return first->failed ? error_no_memory(error) : 0;
}

int token_file_first(const char *path, struct buffer *token, struct error *error)
{
    return token_file_read(path, first_cb, token, error);
}
