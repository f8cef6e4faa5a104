/* What a field stands for, by the habits of the monitor that sent it. */
#pragma once

#include "base/buffer.h"
#include "formats/lines/syntax.h"
#include "model/job.h"

enum part_kind {
    PART_DEVICE, /* or the node as a whole */
    PART_CORE,   /* or a socket: needless where the node's own figure is known */
    PART_THREAD, /* which is to be trusted more than the node's own figure */
};

struct meaning {
    enum metric_id metric;
    struct buffer name, device; /* as the monitor has them; no device is the whole node */
    enum part_kind part;
    enum series_kind kind;
    const char *unit; /* of a foreign metric */
    double value, factor;
};

/* Fills in `meaning`, whose buffers it reuses. False for a field that is left out. */
bool meaning_find(const struct line *line, const struct line_field *field, struct meaning *meaning);
/* Takes what the line says of the node's size. */
void meaning_describe_node(const struct line *line, struct node *node);
/* The name of the line's node, or NULL. */
const char *meaning_host(const struct line *line);
