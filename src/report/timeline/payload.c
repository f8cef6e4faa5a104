#include "report/timeline/payload.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "model/mpi.h"
#include "wire/bytes.h"
#include "wire/payload.h"

static bool is_token(const char *text)
{
    return text[0] == '%' && payload_value_bytes(text[1]);
}

static void add_value(struct buffer *out, char token, struct bytes *in)
{
    struct bytes taken =
        bytes_take(in, token == 's' ? PAYLOAD_LENGTH_BYTES : payload_value_bytes(token));
    uint64_t bits = 0;

    for (size_t i = 0; i < taken.length; i++)
        bits = bits << 8 | taken.data[i];
    if (token == 's')
        taken = bytes_take(in, bits);

    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } twice = {bits};
    if (in->failed)
        buffer_add(out, "?");
    else if (token == 's')
        buffer_printf(out, "%.*s", (int)taken.length, (const char *)taken.data);
    else if (token == 'e' || token == 'E')
        buffer_printf(out, "%.*g", token == 'e' ? 7 : 15,
                      token == 'e' ? single.value : twice.value);
    else if (token == 'x' || token == 'X')
        buffer_printf(out, "0x%" PRIx64, bits);
    else
        buffer_printf(out, "%" PRId64,
                      token == 'h'   ? (int16_t)bits
                      : token == 'd' ? (int32_t)bits
                                     : (int64_t)bits);
}

static void add_raw(struct buffer *out, const char *payload)
{
    char text[TRACE_PAYLOAD_BYTES + 1] = "";
    size_t length = TRACE_PAYLOAD_BYTES, legible = 0;

    memcpy(text, payload, length);
    while (length && !text[length - 1])
        length--;
    while ((uint8_t)text[legible] >= ' ' && text_character_bytes(text + legible))
        legible += text_character_bytes(text + legible);
    if (legible && !text[legible]) { /* what follows a label's end may be anything */
        buffer_add(out, text);
        return;
    }
    for (size_t i = 0; i < length; i++)
        buffer_printf(out, "%s%02x", i ? "" : "0x", (uint8_t)text[i]);
}

void payload_describe(struct buffer *out, const char *format, const char *payload)
{
    struct bytes in = {.data = (const uint8_t *)payload, .length = TRACE_PAYLOAD_BYTES};

    if (!format || !*format) {
        add_raw(out, payload);
        return;
    }
    for (; *format; format++)
        if (is_token(format))
            add_value(out, *++format, &in);
        else
            buffer_append(out, format, 1);
}
