# Writes a man page for each page of parse.awk, and sonde.1, which lists the commands.

function roff(words) {
    gsub(/\\/, "\\e", words)
    gsub(/-/, "\\-", words)
    gsub(/'/, "\\(aq", words)
    while (match(words, /`[^`]*`/))
        words = substr(words, 1, RSTART - 1) "\\fB" substr(words, RSTART + 1, RLENGTH - 2) "\\fR" \
                substr(words, RSTART + RLENGTH)
    return words ~ /^\./ ? "\\&" words : words
}

function put(line) {
    print line >file
}

function begin_page(title, about) {
    file = folder "/" title ".1"
    put(".TH " toupper(title) " 1 " date " \"" version "\" \"Sonde\"\n.nh\n.ad l")
    put(".SH NAME\n" roff(title) " \\- " roff(about))
    section = block = ""
}

function end_page(related) {
    enter("SEE ALSO", "prose")
    put(related "\n.PP\nThe manual is in\n.I share/doc/sonde\nof the installed tree.")
    close(file)
}

# A block is "prose", "verbatim" or "item". An empty one ends the paragraph.
function enter(new_section, new_block,    is_first) {
    if (new_section == section && new_block == block)
        return
    if (block == "verbatim")
        put(".fi")
    if ((is_first = new_section != section))
        put(".SH " new_section)
    if (!is_first && new_block ~ /prose|verbatim/)
        put(".PP")
    if (new_block == "verbatim")
        put(".nf")
    section = new_section
    block = new_block
}

function write_text(line,    part) {
    if (sub(/^Examples?:/, "", line) || line ~ /^Examples?, /) {
        enter("EXAMPLES", "verbatim")
        if (line == "")
            return
    }
    part = section == "OPTIONS" ? "NOTES" : section ~ /^(SYNOPSIS)?$/ ? "DESCRIPTION" : section
    if (line == "")
        return enter(section, "")
    enter(part, line ~ /^ / ? "verbatim" : "prose")
    put(roff(line))
}

function write_page(p,    i) {
    begin_page((is_command[p] ? "sonde-" : "") name[p], summary[p])
    for (i = 1; i <= lines[p]; i++) {
        if (kind[p, i] == "usage") {
            enter("SYNOPSIS", "verbatim")
            put(roff(text[p, i]))
        } else if (kind[p, i] == "option") {
            enter("OPTIONS", "item")
            put(".TP\n\\fB" roff(spelling[p, i]) "\\fR\n" roff(text[p, i]))
        } else if (kind[p, i] == "heading") {
            enter("OPTIONS", "item")
            put(".SS " roff(text[p, i]))
        } else {
            write_text(text[p, i])
        }
    }
    end_page(".BR sonde (1)")
}

function write_overview(    p) {
    begin_page("sonde", "tell why a job was slow, and what to change")
    put(".SH SYNOPSIS\nsonde COMMAND [OPTION...]\n.SH COMMANDS")
    for (p = 1; p <= pages; p++)
        if (is_command[p])
            put(".TP\n.BR " roff("sonde-" name[p]) " (1)\n" roff(summary[p]))
    put(".SH EXIT STATUS\n0 when done, 1 on failure, and 2 for wrong usage.")
    put(roff("`sonde run` ends with the status of its command."))
    put(".SH EXAMPLES\n" roff("sonde run -- ./app input.dat"))
    end_page(".BR mpecc (1)")
}

END {
    for (page = 1; page <= pages; page++)
        write_page(page)
    write_overview()
}
