/* Small JSON files, held whole. Every getter takes NULL, and gives NULL, NaN or 0 for a member that
 * is missing or of another type. */
#pragma once

#include <yajl/yajl_tree.h>

#include "formats/source.h"

/* For yajl_tree_free(), or NULL. */
yajl_val tree_read(struct source *source, struct error *error);

yajl_val tree_member(yajl_val object, const char *key);
const char *tree_text(yajl_val object, const char *key);
double tree_number(yajl_val object, const char *key);
size_t tree_length(yajl_val array);
yajl_val tree_item(yajl_val array, size_t index);
/* The object in an array whose "name" is this. */
yajl_val tree_named(yajl_val array, const char *name);
