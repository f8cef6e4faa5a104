#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/json.h"
#include "base/shell.h"
#include "base/text.h"

static void control_characters_cannot_reach_a_terminal(void **state)
{
    char text[] = "a\033[2Jb\n\xc2\x9b\xff caf\xc3\xa9 \xe2\x80\xae\xc0\x80\xe2\x82";

    (void)state;
    text_make_printable(text);
    assert_string_equal(text, "a?[2Jb ?? caf\xc3\xa9 ?????");
    assert_int_equal(text_width("caf\xc3\xa9", 5), 4);
}

static void assert_hosts(const char *expected, const char **names, size_t count)
{
    struct buffer text = {0};

    hostlist_format(&text, names, count);
    assert_string_equal(buffer_text(&text), expected);
    buffer_release(&text);
}

static void host_lists_keep_their_padding(void **state)
{
    (void)state;
    assert_hosts("b04-[09-10]", (const char *[]){"b04-10", "b04-09"}, 2);
    assert_hosts("login,n[8-10,12]", (const char *[]){"n10", "n12", "login", "n8", "n9"}, 5);
    assert_hosts("n[01,2]", (const char *[]){"n01", "n2"}, 2);
    assert_hosts("n,n1", (const char *[]){"n1", "n"}, 2);
    assert_hosts("", NULL, 0);
}

static void shell_words_are_quoted_only_where_needed(void **state)
{
    struct buffer text = {0};

    (void)state;
    shell_quote(&text, "a/b-1.sonde");
    shell_quote(&text, "");
    shell_quote(&text, "it's $HOME");
    assert_string_equal(text.data, "a/b-1.sonde'''it'\\''s $HOME'");
    buffer_release(&text);
}

static void json_in_a_page_is_valid_and_cannot_end_its_script(void **state)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct error error;
    struct json json;

    (void)state;
    json_start(&json, out, JSON_IN_HTML);
    json_open_object(&json, NULL);
    json_text(&json, "<k", "</script>\xff");
    json_number(&json, "nan", NAN);
    json_number(&json, "whole", 15490822246315.0);
    json_close_object(&json);
    assert_int_equal(json_finish(&json, &error), 0);
    fclose(out);
    assert_string_equal(
        text,
        "{\"\\u003ck\":\"\\u003c/script>\xef\xbf\xbd\",\"nan\":null,\"whole\":15490822246315}");
    free(text);
}

static void an_error_names_its_file_once(void **state)
{
    struct error error = {"damaged"};

    (void)state;
    error_format_prefix(&error, "a.sonde");
    error_format_prefix(&error, "a.sonde");
    error_format_prefix(&error, "a");
    assert_string_equal(error.text, "a: a.sonde: damaged");
}

static void a_long_path_does_not_push_the_cause_out_of_an_error(void **state)
{
    char path[3000] = {0};
    struct error error;

    (void)state;
    memset(path, 'x', sizeof(path) - 1);
    errno = ENOSPC;
    error_format_errno(&error, "cannot write");
    error_format_prefix(&error, "%s", path);
    assert_true(text_ends_with(error.text, "x: cannot write: No space left on device"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_characters_cannot_reach_a_terminal),
        cmocka_unit_test(host_lists_keep_their_padding),
        cmocka_unit_test(shell_words_are_quoted_only_where_needed),
        cmocka_unit_test(json_in_a_page_is_valid_and_cannot_end_its_script),
        cmocka_unit_test(an_error_names_its_file_once),
        cmocka_unit_test(a_long_path_does_not_push_the_cause_out_of_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
