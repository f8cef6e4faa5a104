# Writes zsh's completion for the pages of parse.awk.

function quoted(words) {
    gsub(/'/, "'\"'\"'", words)
    return "'" words "'"
}

function escaped(words) {
    gsub(/\[|\]|:|\\/, "\\\\&", words)
    return words
}

function write_option(p, i, form, joint,    values, value) {
    values = values_of(p, i)
    if (argument[p, i] != "")
        value = (is_optional[p, i] ? "::" : ":") escaped(argument[p, i]) ":" \
                (values == "words" ? "(" words_of(p, i) ")" : actions[values])
    joint = value == "" ? "" : is_optional[p, i] ? "=-" : joint
    print "        " quoted("*" form joint "[" escaped(text[p, i]) "]" value) " \\"
}

END {
    actions["files"] = "_files"
    actions["folders"] = "_files -/"
    actions["none"] = " "
    print "#compdef sonde\n# Completion for " version ", made from its --help."
    print "if ((CURRENT == 2)); then\n    local -a names=("
    for (page = 1; page <= pages; page++)
        print "        " quoted(name[page] ":" summary[page])
    print "    )\n    _describe command names\n    return\nfi"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (page = 1; page <= pages; page++) {
        print name[page] ")\n    _arguments -S \\"
        for (row = 1; row <= lines[page]; row++) {
            if (long[page, row] != "")
                write_option(page, row, "--" long[page, row], "=")
            if (short[page, row] ~ /[a-zA-Z]/)
                write_option(page, row, "-" short[page, row], "+")
        }
        print "        " (takes_a_command(page) ? "'*:::command:_normal'" : "'*:input:_files'") " ;;"
    }
    print "esac"
}
