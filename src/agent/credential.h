/* The token that the agent shows to its servers. */
#pragma once

#include "base/error.h"

enum {
    CREDENTIAL_BYTES = 1024
};

/* The first word of the file's first line that is neither blank nor a comment. An error never
 * quotes the file. */
int credential_read(const char *path, char token[CREDENTIAL_BYTES], struct error *error);
