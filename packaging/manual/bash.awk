# Writes bash's completion for the pages of parse.awk.

function write_command(p,    i, options, forms, values) {
    print "    " name[p] ")\n        case $previous in"
    for (i = 1; i <= lines[p]; i++) {
        if (kind[p, i] != "option")
            continue
        forms = long[p, i] == "" ? "" : "--" long[p, i]
        options = options " " forms
        if (argument[p, i] == "" || is_optional[p, i])
            continue
        if (short[p, i] != "")
            forms = "-" short[p, i] (forms == "" ? "" : " | " forms)
        values = values_of(p, i)
        print "        " forms ") kind=" values \
              (values == "words" ? " words='" words_of(p, i) "'" : "") " ;;"
    }
    print "        esac\n        options='" options "'"
    print "        runs=" (takes_a_command(p) ? "true" : "false") " ;;"
}

END {
    for (page = 1; page <= pages; page++)
        names = names " " name[page]
    print "# Completion for " version ", made from its --help. It needs only bash.\n_sonde() {"
    print "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}"
    print "    local kind='' words='' options='' runs=false"
    print "    COMPREPLY=()"
    print "    # bash makes three words of --option=value."
    print "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    [[ $current == = ]] && current=''"
    print "    case ${COMP_WORDS[1]} in"
    for (page = 1; page <= pages; page++)
        write_command(page)
    print "    esac"
    print "    if ((COMP_CWORD == 1)); then"
    print "        kind=words words='" names " --help --version'"
    print "    elif $runs && [[ $previous == -- ]]; then"
    print "        kind=commands"
    print "    elif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then"
    print "        kind=files"
    print "    elif [[ -z $kind && $current == -* ]]; then"
    print "        kind=words words=$options"
    print "    fi"
    print "    case ${kind:-files} in"
    print "    words) mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\") ;;"
    print "    commands) mapfile -t COMPREPLY < <(compgen -c -- \"$current\") ;;"
    print "    folders) compopt -o dirnames 2>/dev/null ;;"
    print "    files) compopt -o default 2>/dev/null ;;"
    print "    esac\n    return 0\n}\ncomplete -F _sonde sonde"
}
