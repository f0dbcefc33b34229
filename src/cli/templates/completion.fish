# Completion of hone's commands and options. The program itself says what fits.
function __hone_offers
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --local last (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$last" 2>/dev/null
end
complete --command hone --condition 'count (__hone_offers) >/dev/null' --no-files --arguments '(__hone_offers)'
