#include "formats/lines/syntax.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

/* Reads up to the first of `ends` that no backslash guards, and gives that one in `end`. Before
 * any other character but itself, a backslash is only a backslash. */
static const char *take_name(char **text, const char *ends, char *end)
{
    char *start = *text, *in = start, *out = start;

    for (; *in && !strchr(ends, *in); in++) {
        in += *in == '\\' && in[1] && (in[1] == '\\' || strchr(ends, in[1]));
        *out++ = *in;
    }
    *end = *in;
    *text = in + (*in != '\0');
    *out = '\0';
    return start;
}

static int take_tag(char **text, struct line *line, char *end, struct error *error)
{
    const char *key = take_name(text, ",= ", end);

    if (!*key || *end != '=')
        return error_set(error, "the tag '%.40s' is not KEY=VALUE", key);
    const char *value = take_name(text, ",= ", end);
    if (!*value || *end == '=')
        return error_set(error, "the tag '%.40s' is empty, or has a '=' with no backslash", key);
    if (line_tag(line, key))
        return error_set(error, "the tag '%.40s' comes twice", key);
    if (line->tag_count == LINE_MAX_TAGS)
        return error_set(error, "it has more than %d tags", LINE_MAX_TAGS);
    line->tags[line->tag_count++] = (struct line_tag){key, value};
    return 0;
}

static bool parse_number(const char *text, struct line_field *field)
{
    size_t sign = *text == '-', digits = strspn(text + sign, DIGITS);
    const char *suffix = text + sign + digits;
    char *end;

    errno = 0;
    field->is_integer = digits && (!strcmp(suffix, "i") || (!sign && !strcmp(suffix, "u")));
    if (field->is_integer) {
        field->value =
            *suffix == 'i' ? (double)strtoll(text, NULL, 10) : (double)strtoull(text, NULL, 10);
        return !errno;
    }
    field->value = strtod(text, &end);
    return end > text && !*end && !text[strspn(text, "0123456789.eE+-")] && isfinite(field->value);
}

static bool skip_quoted(char **text, char *end)
{
    char *at = *text + 1;

    for (; *at != '"'; at += 1 + (*at == '\\' && at[1]))
        if (!*at)
            return false;
    *end = at[1];
    *text = at + 1 + (*end != '\0');
    return true;
}

static int take_field(char **text, struct line *line, char *end, struct error *error)
{
    struct line_field field = {.key = take_name(text, ",= ", end)};

    if (!*field.key || *end != '=')
        return error_set(error, "the field '%.40s' is not KEY=VALUE", field.key);
    if (**text == '"') {
        if (!skip_quoted(text, end))
            return 0;
        return !*end || *end == ',' || *end == ' '
                   ? 1
                   : error_set(error, "the field '%.40s' goes on after its quotes", field.key);
    }
    const char *value = take_name(text, ", ", end);
    if (!parse_number(value, &field))
        return line_word_in(value, "t T true True TRUE f F false False FALSE")
                   ? 1
                   : error_set(error, "'%.40s' in the field '%.40s' is not a number", value,
                               field.key);
    if (line->field_count == LINE_MAX_FIELDS)
        return error_set(error, "it has more than %d fields", LINE_MAX_FIELDS);
    line->fields[line->field_count++] = field;
    return 1;
}

static int take_time(const char *text, struct line *line, struct error *error)
{
    char *end;

    text += strspn(text, " \t");
    if (!(line->has_time = *text))
        return 1;
    errno = 0;
    line->time = strtoll(text, &end, 10);
    return errno || end[strspn(end, " \t")]
               ? error_set(error, "'%.40s' is not a timestamp, which is a whole number", text)
               : 1;
}

int line_parse(char *text, struct line *line, struct error *error)
{
    char end;

    line->tag_count = line->field_count = 0;
    text += strspn(text, " \t");
    line->measurement = take_name(&text, ", ", &end);
    if (!*line->measurement)
        return error_set(error, "it names no measurement");
    while (end == ',')
        if (take_tag(&text, line, &end, error) < 0)
            return -1;
    text += strspn(text, " ");
    if (!*text)
        return error_set(error, "it has no field");
    do {
        int status = take_field(&text, line, &end, error);
        if (status <= 0)
            return status;
    } while (end == ',');
    return take_time(text, line, error);
}

const char *line_tag(const struct line *line, const char *key)
{
    for (size_t i = 0; i < line->tag_count; i++)
        if (strcmp(line->tags[i].key, key) == 0)
            return line->tags[i].value;
    return NULL;
}

double line_field(const struct line *line, const char *key)
{
    for (size_t i = 0; i < line->field_count; i++)
        if (strcmp(line->fields[i].key, key) == 0)
            return line->fields[i].value;
    return NAN;
}

bool line_word_in(const char *word, const char *list)
{
    size_t length = strlen(word);

    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return !strchr(word, ' ');
    return false;
}
