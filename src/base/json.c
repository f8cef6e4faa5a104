#include "base/json.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/buffer.h"
#include "base/text.h"

static void print_cb(void *context, const char *text, size_t length)
{
    const struct json *json = context;
    const char *bracket;

    while (json->style == JSON_IN_HTML && (bracket = memchr(text, '<', length))) {
        size_t before = (size_t)(bracket - text);
        fwrite_unlocked(text, 1, before, json->out);
        fputs_unlocked("\\u003c", json->out);
        text += before + 1;
        length -= before + 1;
    }
    fwrite_unlocked(text, 1, length, json->out);
}

void json_start(struct json *json, FILE *out, enum json_style style)
{
    *json = (struct json){.generator = yajl_gen_alloc(NULL), .out = out, .style = style};
    json->failed = !json->generator;
    if (json->failed)
        return;
    yajl_gen_config(json->generator, yajl_gen_print_callback, print_cb, json);
    yajl_gen_config(json->generator, yajl_gen_beautify, style == JSON_INDENTED);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
}

int json_finish(struct json *json, struct error *error)
{
    if (json->generator)
        yajl_gen_free(json->generator);
    json->generator = NULL;
    return json->failed ? error_set(error, "cannot write JSON: out of memory, or nested too deeply")
                        : 0;
}

static void check(struct json *json, yajl_gen_status status)
{
    json->failed |= status != yajl_gen_status_ok;
}

static void write_string(struct json *json, const char *text)
{
    struct buffer valid = {0};

    for (size_t bytes; *text; text += bytes ? bytes : 1) {
        if ((bytes = text_character_bytes(text)))
            buffer_append(&valid, text, bytes);
        else
            buffer_add(&valid, "\xef\xbf\xbd");
    }
    json->failed |= valid.failed;
    check(json, yajl_gen_string(json->generator, (const unsigned char *)buffer_text(&valid),
                                valid.length));
    buffer_release(&valid);
}

/* Whether the value may follow. */
static bool write_key(struct json *json, const char *key)
{
    if (key && !json->failed)
        write_string(json, key);
    return !json->failed;
}

static void write_token(struct json *json, const char *key, yajl_gen_status (*write)(yajl_gen))
{
    if (write_key(json, key))
        check(json, write(json->generator));
}

void json_open_object(struct json *json, const char *key)
{
    write_token(json, key, yajl_gen_map_open);
}

void json_close_object(struct json *json)
{
    write_token(json, NULL, yajl_gen_map_close);
}

void json_open_array(struct json *json, const char *key)
{
    write_token(json, key, yajl_gen_array_open);
}

void json_close_array(struct json *json)
{
    write_token(json, NULL, yajl_gen_array_close);
}

void json_null(struct json *json, const char *key)
{
    write_token(json, key, yajl_gen_null);
}

void json_text(struct json *json, const char *key, const char *text)
{
    if (!text)
        json_null(json, key);
    else if (write_key(json, key))
        write_string(json, text);
}

void json_rounded(struct json *json, const char *key, double value, int significant_digits)
{
    char digits[40];

    if (!isfinite(value)) {
        json_null(json, key);
    } else if (write_key(json, key)) {
        int length = snprintf(digits, sizeof(digits), "%.*g", significant_digits, value + 0.0);
        check(json, yajl_gen_number(json->generator, digits, (size_t)length));
    }
}

void json_number(struct json *json, const char *key, double value)
{
    json_rounded(json, key, value, value == floor(value) || fabs(value) >= 1e9 ? 16 : 9);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    if (write_key(json, key))
        check(json, yajl_gen_integer(json->generator, value));
}

void json_bool(struct json *json, const char *key, bool value)
{
    if (write_key(json, key))
        check(json, yajl_gen_bool(json->generator, value));
}
