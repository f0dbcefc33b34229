#compdef hone
# Completion of hone's commands and options. The program itself says what fits.
_hone() {
    local -a offers
    offers=(${(f)"$($words[1] --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (($#offers)); then compadd -a offers; else _files; fi
}
if [[ $funcstack[1] == _hone ]]; then _hone "$@"; else compdef _hone hone; fi
