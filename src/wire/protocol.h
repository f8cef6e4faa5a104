/* What the server and its clients agree on. See docs/server.md. */
#pragma once

#define PROTOCOL_API "/api/v1/"
/* "Authorization: Munge CREDENTIAL", of this payload. */
#define PROTOCOL_MUNGE_SCHEME "Munge"
#define PROTOCOL_MUNGE_PAYLOAD "sonde"

enum {
    /* A record is held in memory while it is read. One of a week on 32 nodes takes about 25 MB. */
    PROTOCOL_MAX_FILE_BYTES = 64 << 20,
    /* Of line protocol, after any gunzipping. Telegraf sends 1,000 lines at a time. */
    PROTOCOL_MAX_LINES_BYTES = 16 << 20,
};
