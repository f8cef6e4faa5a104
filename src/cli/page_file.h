/* The file that a command writes a page to. */
#pragma once

#include "cli/command.h"

/* Only a page may be replaced, which also protects the files inside an input that is a folder. */
int page_file_check(const char *path, struct operands inputs, struct error *error);
/* Says that it was written, where that does not spoil the page. */
void page_file_announce(const char *path);
