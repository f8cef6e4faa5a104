#include "server/token.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

int token_create(char token[TOKEN_LENGTH + 1], struct error *error)
{
    uint8_t random[TOKEN_LENGTH / 2];

    if (getentropy(random, sizeof(random)) < 0)
        return error_errno(error, "cannot make a random token");
    for (size_t i = 0; i < sizeof(random); i++)
        snprintf(token + 2 * i, 3, "%02x", random[i]);
    return 0;
}

bool token_matches(const char *token, const char *given, size_t given_length)
{
    volatile int difference = 0;

    if (given_length != strlen(token))
        return false;
    for (size_t i = 0; i < given_length; i++)
        difference |= token[i] ^ given[i];
    return !difference;
}
