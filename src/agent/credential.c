#include "agent/credential.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const char BLANKS[] = " \t\r\n", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

static int take_word(const char *path, const char *word, char token[CREDENTIAL_BYTES],
                     struct error *error)
{
    size_t length = strcspn(word, BLANKS);

    if (length >= CREDENTIAL_BYTES)
        return error_set(error, "%s: the token is longer than %d bytes", path,
                         CREDENTIAL_BYTES - 1);
    for (size_t i = 0; i < length; i++)
        if (word[i] < '!' || word[i] > '~')
            return error_set(error, "%s: the token is not plain ASCII", path);
    *(char *)mempcpy(token, word, length) = '\0';
    return 0;
}

int credential_read(const char *path, char token[CREDENTIAL_BYTES], struct error *error)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;

    if (!file)
        return error_errno(error, "cannot read the token file %s", path);
    int status = error_set(error, "%s holds no token", path);
    while (getline(&line, &room, file) > 0) {
        const char *word = line + (text_starts_with(line, BYTE_ORDER_MARK) ? 3 : 0);

        word += strspn(word, BLANKS);
        if (*word && *word != '#') {
            status = take_word(path, word, token, error);
            break;
        }
    }
    if (ferror(file))
        status = error_errno(error, "cannot read the token file %s", path);
    free(line);
    fclose(file);
    return status;
}
