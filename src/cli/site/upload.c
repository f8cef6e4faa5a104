#include <stdlib.h>
#include <yajl/yajl_tree.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/place.h"
#include "cli/site/client.h"
#include "cli/site/commands.h"
#include "wire/protocol.h"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key == ARGP_KEY_SUCCESS && !place.server)
        argp_error(state, "give --server URL; `sonde import` adds records to a store directly");
    return command_parse_operands(key, state, state->input);
}

static void print_receipt(const char *path, const char *answer)
{
    yajl_val document = yajl_tree_parse(answer, NULL, 0);
    yajl_val id = yajl_tree_get(document, (const char *[]){"id", NULL}, yajl_t_string);
    char line[1024];

    snprintf(line, sizeof(line), "%s is stored as job %s.", path, id ? id->u.string : "?");
    text_make_printable(line);
    puts(line);
    yajl_tree_free(document);
}

static int upload(const char *path, struct error *error)
{
    struct client_request request = {.is_post = true};
    struct buffer record = {0}, answer = {0};
    int status = file_read(path, PROTOCOL_MAX_FILE_BYTES, &record, error);

    if (status == 0) {
        request.body = bytes_of(&record);
        client_add_segment(&request, "records");
        status = client_fetch(&request, &answer, error);
    }
    if (status == 0)
        print_receipt(path, buffer_text(&answer));
    buffer_release(&record);
    buffer_release(&answer);
    return status < 0 ? error_prefix(error, "%s", path) : 0;
}

int upload_main(int argc, char **argv)
{
    const struct argp parser = {
        .parser = parse_option,
        .args_doc = "RECORD...",
        .doc = "Sends records of `sonde run` to the server, where each joins its job.\v"
               "Example:\n  sonde upload --server https://sonde:7663 flow-48213.sonde",
        .children = (const struct argp_child[]){{.argp = &place_parser}, {0}},
    };
    struct operands records = {0};
    struct error error;
    int status = EXIT_SUCCESS;

    argp_parse(&parser, argc, argv, 0, NULL, &records);
    for (size_t i = 0; i < records.count; i++)
        if (upload(records.items[i], &error) < 0)
            status = command_fail(&error);
    return status;
}
