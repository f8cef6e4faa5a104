#include "formats/clustercockpit/tree.h"

#include <math.h>
#include <string.h>

#include "formats/bounds.h"
#include "formats/json_stream.h"
#include "formats/number.h"

/* yajl frees a tree by recursion, and builds one of any size. */
static int check_size(const char *text, struct error *error)
{
    bool quoted = false;

    for (int depth = 0, values = 0; *text; text++) {
        if (quoted && *text == '\\' && text[1]) {
            text++;
        } else if (*text == '"') {
            quoted = !quoted;
        } else if (!quoted) {
            bool opens = *text == '[' || *text == '{';
            depth += opens - (*text == ']' || *text == '}');
            values += opens || *text == ',';
        }
        if (depth > MAX_NESTING)
            return json_fail_nesting(error);
        if (values > MAX_JSON_VALUES)
            return error_set(error, "the JSON has more than the limit of %d values",
                             MAX_JSON_VALUES);
    }
    return 0;
}

yajl_val tree_read(struct source *source, struct error *error)
{
    struct buffer text = {0};
    yajl_val tree = NULL;
    char message[256] = "";
    char *data;
    size_t length;
    int status = 0;

    while (text.length <= MAX_JSON_BYTES && !text.failed &&
           (status = source_chunk(source, &data, &length, error)) > 0)
        buffer_append(&text, data, length);
    if (text.failed)
        error_format(error, "out of memory");
    else if (status > 0)
        error_format(error, "the JSON is longer than the limit of %d MiB", MAX_JSON_BYTES >> 20);
    else if (status == 0 && check_size(buffer_text(&text), error) == 0 &&
             !(tree = yajl_tree_parse(buffer_text(&text), message, sizeof(message))))
        json_fail_syntax(message, error);
    buffer_release(&text);
    return tree;
}

yajl_val tree_member(yajl_val object, const char *key)
{
    return object ? yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any) : NULL;
}

const char *tree_text(yajl_val object, const char *key)
{
    yajl_val member = tree_member(object, key);

    return YAJL_IS_STRING(member) ? member->u.string : NULL;
}

double tree_number(yajl_val object, const char *key)
{
    yajl_val member = tree_member(object, key);
    double value = NAN;

    if (YAJL_IS_STRING(member))
        return *number_scan(member->u.string, &value) ? NAN : value;
    return YAJL_IS_DOUBLE(member) ? member->u.number.d : NAN;
}

size_t tree_length(yajl_val array)
{
    return YAJL_IS_ARRAY(array) ? array->u.array.len : 0;
}

yajl_val tree_item(yajl_val array, size_t index)
{
    return index < tree_length(array) ? array->u.array.values[index] : NULL;
}

yajl_val tree_named(yajl_val array, const char *name)
{
    for (size_t i = 0; name && i < tree_length(array); i++) {
        const char *own = tree_text(tree_item(array, i), "name");
        if (own && strcmp(own, name) == 0)
            return tree_item(array, i);
    }
    return NULL;
}
