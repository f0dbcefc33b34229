// What the tables of commands and options say, as help, as a man page, and to a shell.
#ifndef HONE_CLI_HELP_H
#define HONE_CLI_HELP_H

#include "cli/command.h"

// Whether commands of two words begin with it.
bool help_is_group(const char *word);
// Of the commands whose names start with `prefix`.
const char *help_overview(Arena *arena, const char *prefix);
const char *help_of_command(Arena *arena, const Command *command);
const char *help_man_page(Arena *arena);

const char *help_completion_script(Arena *arena, const char *shell, Error *error);
// What the last of these words could become, one to a line. With nothing, the shell offers files.
const char *help_complete(Arena *arena, Strings words);

#endif
