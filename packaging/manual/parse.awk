# Reads texts of --help, each after a line "@command NAME SUMMARY" or "@program NAME SUMMARY".
# Page p has name[p], summary[p], is_command[p] and lines[p]. Its line i has kind[p, i], which is
# usage, text, heading or option, and text[p, i]. An option also has short, long and argument.

/^@(command|program) / {
    name[++pages] = $2
    is_command[pages] = $1 == "@command"
    summary[pages] = tolower(substr($3, 1, 1)) substr($0, length($1 $2) + 4)
    in_table = is_command[pages]
    next
}

{ add_line($0, pages, ++lines[pages]) }

function add_line(line, p, i) {
    sub(/ +$/, "", line)
    kind[p, i] = "text"
    if (sub(/^(Usage:|  or: ) /, "", line)) {
        kind[p, i] = "usage"
    } else if (in_table && line ~ /^(  -[^ ]|      --)/) {
        kind[p, i] = "option"
        line = split_option(line, p, i)
        in_table = long[p, i] != "usage" # argp ends each table with that
    } else if (in_table && sub(/^ /, "", line) && line !~ /^ /) {
        kind[p, i] = "heading"
    }
    text[p, i] = line
}

# Takes "-o, --output=FILE" or "--munge[=SOCKET]" off the line, and gives the rest.
function split_option(line, p, i,    form) {
    sub(/^ +/, "", line)
    form = match(line, /  /) ? substr(line, 1, RSTART - 1) : line
    line = substr(line, length(form) + 1)
    sub(/^ +/, "", line)
    spelling[p, i] = form
    if (form ~ /^-[^-]/)
        short[p, i] = substr(form, 2, 1)
    if (match(form, /--[a-z0-9-]+/))
        long[p, i] = substr(form, RSTART + 2, RLENGTH - 2)
    is_optional[p, i] = form ~ /\[=/
    if (sub(/^[^=]*=/, "", form) || sub(/^-. /, "", form)) {
        if (is_optional[p, i])
            sub(/\]$/, "", form)
        argument[p, i] = form
    }
    return line
}

# "files", "folders", "none", or "words" if the option's text is nothing but a list of them.
function values_of(p, i) {
    if (text[p, i] ~ /^([a-z0-9-]+, )*[a-z0-9-]+ or [a-z0-9-]+$/)
        return "words"
    if (argument[p, i] == "DIR")
        return "folders"
    return argument[p, i] ~ /FILE|PATH|DB|SOCKET/ ? "files" : "none"
}

function words_of(p, i,    words) {
    words = text[p, i]
    gsub(/, | or /, " ", words)
    return words
}

function takes_a_command(p) {
    return text[p, 1] ~ /COMMAND/
}
