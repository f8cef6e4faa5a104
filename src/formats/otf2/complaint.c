#include "formats/otf2/complaint.h"

#include <stdio.h>

static OTF2_ErrorCode keep_first_cb(void *context, const char *file, uint64_t line,
                                    const char *function, OTF2_ErrorCode code, const char *format,
                                    va_list arguments)
{
    struct error *complaint = context;
    char detail[512] = "";

    (void)file, (void)line, (void)function;
    if (code <= OTF2_SUCCESS || complaint->text[0])
        return code;
    if (format)
        vsnprintf(detail, sizeof(detail), format, arguments);
    error_format(complaint, "%s (%s)", OTF2_Error_GetDescription(code), detail);
    return code;
}

void otf2_listen(struct error *complaint)
{
    OTF2_Error_RegisterCallback(complaint ? keep_first_cb : NULL, complaint);
}
