#include "base/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_DIGITS = 15
};

/* The length of the name without the number that ends it. */
static size_t prefix_length(const char *name)
{
    size_t length = strlen(name), start = length;

    while (start > 0 && length - start < MAX_DIGITS && isdigit((unsigned char)name[start - 1]))
        start--;
    return start;
}

static bool shares_prefix(const char *name, const char *other, size_t prefix)
{
    return prefix_length(other) == prefix && other[prefix] && strncmp(name, other, prefix) == 0;
}

static bool follows(const char *digits, const char *previous_digits)
{
    char expected[MAX_DIGITS + 8];

    snprintf(expected, sizeof(expected), "%0*llu", (int)strnlen(previous_digits, MAX_DIGITS),
             strtoull(previous_digits, NULL, 10) + 1);
    return strcmp(digits, expected) == 0;
}

static void format_ranges(struct buffer *out, const char **names, size_t count, size_t prefix)
{
    buffer_append(out, names[0], prefix);
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count; last++)
            if (!follows(names[last + 1] + prefix, names[last] + prefix))
                break;
        buffer_printf(out, "%c%s", first ? ',' : '[', names[first] + prefix);
        if (last > first)
            buffer_printf(out, "-%s", names[last] + prefix);
    }
    buffer_add(out, "]");
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

void hostlist_format(struct buffer *out, const char **names, size_t count)
{
    if (count)
        qsort(names, count, sizeof(*names), compare_names);
    for (size_t first = 0, end; first < count; first = end) {
        size_t prefix = prefix_length(names[first]);
        for (end = first + 1; end < count && names[first][prefix]; end++)
            if (!shares_prefix(names[first], names[end], prefix))
                break;
        buffer_add(out, first ? "," : "");
        if (end - first > 1)
            format_ranges(out, names + first, end - first, prefix);
        else
            buffer_add(out, names[first]);
    }
}

struct expansion {
    struct buffer *names;
    long count;
    const char *end; /* of the current item of the list */
    char name[HOSTLIST_MAX_NAME_BYTES + MAX_DIGITS];
};

/* Gives the number of digits, or 0. */
static int take_number(const char **cursor, unsigned long long *number)
{
    size_t digits = strspn(*cursor, "0123456789");

    *number = strtoull(*cursor, NULL, 10);
    *cursor += digits;
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Completes the first `length` bytes of the name in each way that the rest of the item allows. */
static bool expand_rest(struct expansion *expansion, size_t length, const char *rest)
{
    size_t plain = strcspn(rest, "[], ");

    if (length + plain >= HOSTLIST_MAX_NAME_BYTES)
        return false;
    memcpy(expansion->name + length, rest, plain);
    length += plain;
    rest += plain;
    if (*rest != '[') {
        expansion->name[length] = '\0';
        expansion->end = rest;
        buffer_append(expansion->names, expansion->name, length + 1);
        return *rest != ']' && ++expansion->count <= HOSTLIST_MAX_NAMES;
    }

    const char *closing = strchr(rest, ']');
    while (closing && rest != closing) {
        unsigned long long first, last;
        rest++;
        int width = take_number(&rest, &first);
        last = first;
        if (!width || (*rest == '-' && (rest++, !take_number(&rest, &last))) || last < first ||
            (*rest != ',' && *rest != ']'))
            return false;
        for (; first <= last; first++) {
            int digits = snprintf(expansion->name + length, MAX_DIGITS + 1, "%0*llu", width, first);
            if (!expand_rest(expansion, length + (size_t)digits, closing + 1))
                return false;
        }
    }
    return closing;
}

long hostlist_expand(struct buffer *names, const char *list)
{
    struct expansion expansion = {.names = names, .end = list};

    for (; *(list += strspn(list, ", ")); list = expansion.end)
        if (!expand_rest(&expansion, 0, list))
            return -1;
    return names->failed ? -1 : expansion.count;
}

/* Moves from an opening bracket to its partner. Gives the numbers between them, or -1, and adds
 * the length of the longest to `name_bytes`. */
static long count_ranges(const char **cursor, size_t *name_bytes)
{
    long count = 0;
    int most_digits = 0;

    while (**cursor != ']') {
        unsigned long long first, last;
        ++*cursor;

        int digits = take_number(cursor, &first), last_digits = 1;
        if (!digits)
            return -1;
        last = first;
        if ((**cursor == '-' && (++*cursor, !take_number(cursor, &last))) || last < first ||
            last - first >= HOSTLIST_MAX_NAMES || (**cursor != ',' && **cursor != ']') ||
            (count += (long)(last - first + 1)) > HOSTLIST_MAX_NAMES)
            return -1;
        while (last /= 10)
            last_digits++;
        most_digits = MAX(most_digits, MAX(digits, last_digits));
    }
    *name_bytes += (size_t)most_digits;
    return count;
}

long hostlist_count(const char *list)
{
    long total = 0, item = 0;
    size_t name_bytes = 0;

    for (;; list++) {
        if (!*list || *list == ',' || *list == ' ') {
            total += item;
            item = 0;
            name_bytes = 0;
        } else {
            name_bytes += *list != '[';
            item = (item ? item : 1) * (*list == '['   ? count_ranges(&list, &name_bytes)
                                        : *list == ']' ? -1
                                                       : 1);
        }
        if (item < 0 || total + item > HOSTLIST_MAX_NAMES || name_bytes >= HOSTLIST_MAX_NAME_BYTES)
            return -1;
        if (!*list)
            return total;
    }
}

bool hostlist_first(const char *list, char name[HOSTLIST_MAX_NAME_BYTES])
{
    size_t length = 0;
    bool in_range = false;

    for (list += strspn(list, ", "); *list && length + 1 < HOSTLIST_MAX_NAME_BYTES; list++) {
        if (in_range && !isdigit((unsigned char)*list) && !(list = strchr(list, ']')))
            break;
        if (*list == ',' || *list == ' ')
            break;
        if (*list == '[' || *list == ']')
            in_range = *list == '[';
        else
            name[length++] = *list;
    }
    name[length] = '\0';
    return length > 0;
}

/* Whether the rest of one item of a list can spell the rest of a name. */
static bool item_matches(const char *item, const char *name)
{
    size_t plain = strcspn(item, "[, ");
    const char *closing = item[plain] == '[' ? strchr(item + plain, ']') : NULL;

    if (strncmp(item, name, plain) != 0)
        return false;
    name += plain;
    for (item += plain; closing && item < closing;) {
        unsigned long long first, last, number = 0;
        item++;
        int width = take_number(&item, &first);
        last = first;
        if (*item == '-' && (item++, !take_number(&item, &last)))
            return false;
        for (int digits = 1; digits <= MAX_DIGITS && isdigit((unsigned char)name[digits - 1]);
             digits++) {
            number = number * 10 + (unsigned long long)(name[digits - 1] - '0');
            bool padded_alike = digits == width || (digits > width && *name != '0');
            if (padded_alike && number >= first && number <= last &&
                item_matches(closing + 1, name + digits))
                return true;
        }
    }
    return !closing && !*name;
}

bool hostlist_holds(const char *list, const char *name)
{
    while (*(list += strspn(list, ", "))) {
        if (item_matches(list, name))
            return true;
        while (*(list += strcspn(list, "[, ")) == '[')
            list += strcspn(list, "]");
    }
    return false;
}

size_t hostlist_short_length(const char *name)
{
    return name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name);
}
