#include "analysis/rules/words.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

/* {Slow_ranks} is {slow_ranks} at the start of a sentence. Gives whether it was written so. */
static bool take_capital(struct buffer *name)
{
    bool capital = name->length && isupper((unsigned char)name->data[0]);

    if (capital)
        name->data[0] = (char)tolower((unsigned char)name->data[0]);
    return capital;
}

/* Moves past the next run of plain text and the feature after it, if there is one, whose name goes
 * to `name`. -1 at a bracket that has no partner. */
static int next_piece(const char **text, struct buffer *plain, struct buffer *name)
{
    size_t length = strcspn(*text, "{}");
    const char *bracket = *text + length;

    buffer_clear(name);
    if (*bracket && bracket[1] == *bracket) {
        buffer_append(plain, *text, length + 1);
        *text = bracket + 2;
        return 0;
    }
    buffer_append(plain, *text, length);
    *text = bracket;
    if (!*bracket)
        return 0;
    length = strcspn(bracket + 1, "{}");
    if (*bracket != '{' || bracket[1 + length] != '}' || !length)
        return -1;
    buffer_append(name, bracket + 1, length);
    *text = bracket + length + 2;
    return 0;
}

int words_check(const char *sentence, struct arena *arena, struct error *error)
{
    struct buffer plain = {0}, name = {0};
    struct feature_ref feature;
    int status = 0;

    while (*sentence && status == 0) {
        int found = next_piece(&sentence, &plain, &name);
        take_capital(&name);
        if (found < 0)
            status =
                error_set(error, "a bracket has no partner; write {feature}, or {{ for a bracket");
        else if (name.length && !feature_find(name.data, arena, &feature))
            status = error_set(
                error, "there is no feature '%s'; `sonde rules --features` lists them", name.data);
    }
    buffer_release(&plain);
    buffer_release(&name);
    return status;
}

static bool render_sentence(const char *sentence, const struct scope *scope, struct buffer *out,
                            struct feature_refs *used)
{
    struct arena *scratch = &scope->study->scratch;
    struct buffer name = {0};
    size_t used_before = used->count;
    bool known = true;

    while (known && *sentence && next_piece(&sentence, out, &name) == 0) {
        if (!name.length)
            continue;
        bool capital = take_capital(&name);
        size_t start = out->length;
        struct feature_ref *feature = ARRAY_APPEND(used->items, used->count);
        scratch->failed |= !feature;
        known = feature && feature_find(name.data, scratch, feature) &&
                feature_format(feature, scope, out);
        if (known && capital)
            out->data[start] = (char)toupper((unsigned char)out->data[start]);
    }
    if (!known)
        used->count = used_before;
    buffer_release(&name);
    return known;
}

const char *words_render(const struct words *words, const struct scope *scope,
                         struct feature_refs *used)
{
    struct arena *arena = &scope->study->diagnosis->arena;
    struct buffer all = {0}, one = {0};

    for (size_t i = 0; i < words->sentences.count; i++) {
        buffer_clear(&one);
        if (render_sentence(words->sentences.items[i], scope, &one, used))
            buffer_printf(&all, "%s%s", all.length ? " " : "", buffer_text(&one));
    }
    const char *text = all.length ? arena_text(arena, all.data) : NULL;
    arena->failed |= all.failed || one.failed;
    buffer_release(&all);
    buffer_release(&one);
    return text;
}
