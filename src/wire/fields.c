#include "wire/fields.h"

#include <endian.h>
#include <math.h>
#include <string.h>

static void put(struct buffer *out, const char *name, enum field_type type, const void *value,
                size_t value_bytes)
{
    buffer_append(out, name, strlen(name) + 1);
    bytes_put_varint(out, type);
    bytes_put_varint(out, value_bytes);
    buffer_append(out, value, value_bytes);
}

void fields_put_text(struct buffer *out, const char *name, const char *text)
{
    if (text)
        put(out, name, FIELD_TEXT, text, strlen(text) + 1);
}

void fields_put_number(struct buffer *out, const char *name, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));
    bits = htole64(bits);
    if (!isnan(number))
        put(out, name, FIELD_NUMBER, &bits, sizeof(bits));
}

void fields_put_integer(struct buffer *out, const char *name, int64_t integer)
{
    uint8_t encoded[VARINT_MAX_BYTES];
    uint8_t *end = varint_write(encoded, zigzag((uint64_t)integer));

    put(out, name, FIELD_INTEGER, encoded, (size_t)(end - encoded));
}

static double take_number(struct bytes *in)
{
    struct bytes encoded = bytes_take(in, sizeof(uint64_t));
    uint64_t bits;
    double number;

    if (encoded.failed)
        return NAN;
    memcpy(&bits, encoded.data, sizeof(bits));
    bits = le64toh(bits);
    memcpy(&number, &bits, sizeof(number));
    return number;
}

bool fields_next(struct bytes *in, struct field *field)
{
    while (in->length) {
        *field = (struct field){.name = bytes_take_text(in), .number = NAN};
        uint64_t type = bytes_take_varint(in);
        struct bytes value = bytes_take_counted(in);

        if (type == FIELD_TEXT) {
            field->text = bytes_take_text(&value);
        } else if (type == FIELD_INTEGER) {
            field->integer = bytes_take_signed(&value);
            field->number = (double)field->integer;
        } else if (type == FIELD_NUMBER) {
            field->number = take_number(&value);
        } else {
            continue;
        }
        field->type = (enum field_type)type;
        if (!value.failed && field->name)
            return true;
        *in = (struct bytes){.failed = true};
    }
    return false;
}

bool fields_valid(struct bytes in)
{
    struct field field;

    while (fields_next(&in, &field))
        ;
    return !in.failed;
}

static struct field find(struct bytes in, const char *name)
{
    struct field field, found = {.number = NAN};

    while (fields_next(&in, &field))
        if (strcmp(field.name, name) == 0)
            found = field;
    return found;
}

const char *fields_text(struct bytes in, const char *name)
{
    return find(in, name).text;
}

double fields_number(struct bytes in, const char *name)
{
    return find(in, name).number;
}

int64_t fields_integer(struct bytes in, const char *name)
{
    return find(in, name).integer;
}
