/* Secrets that a client shows to be let in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
    TOKEN_LENGTH = 32 /* hex digits */
};

int token_create(char token[TOKEN_LENGTH + 1], struct error *error);
/* Takes the same time wherever the two differ. */
bool token_matches(const char *token, const char *given, size_t given_length);
