#include "report/cases.h"

enum {
    MARGIN = 9
};

void cases_text_write(struct screen *screen, const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->case_count; i++) {
        const struct saved_case *saved = diagnosis->cases[i].saved;
        screen->emphasis = EMPHASIS_BOLD;
        screen_say(screen, "", 0, "This resembles the saved case %s [%s]", saved->id, saved->sign);
        screen_say(screen, "   Cause", MARGIN, "%s", saved->cause);
        screen_say(screen, "   Fix", MARGIN, "%s", saved->fix);
        screen_gap(screen);
    }
}

void cases_json_write(struct json *json, const struct diagnosis *diagnosis)
{
    if (!diagnosis->case_count)
        return;
    json_open_array(json, "cases");
    for (size_t i = 0; i < diagnosis->case_count; i++) {
        const struct saved_case *saved = diagnosis->cases[i].saved;
        json_open_object(json, NULL);
        json_text(json, "id", saved->id);
        json_text(json, "sign", saved->sign);
        json_text(json, "cause", saved->cause);
        json_text(json, "fix", saved->fix);
        json_rounded(json, "likeness", diagnosis->cases[i].likeness, 2);
        json_close_object(json);
    }
    json_close_array(json);
}
