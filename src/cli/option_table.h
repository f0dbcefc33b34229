// Every option, once: for the parser, the help, the man page, completion and the MCP server.
#ifndef HONE_CLI_OPTION_TABLE_H
#define HONE_CLI_OPTION_TABLE_H

#include "cli/command.h"

typedef enum { FLAG, WORD, WORDS, COUNT, SEED, DURATION, RATIO } OptionKind;

typedef struct {
    const char *name, *value;
    OptionKind kind;
    size_t offset; // in Options
    const char *help;
    const char *choices;  // for completion, separated by spaces; null for any text or file
    const char *commands; // that this wording is for, separated by commas; null for all that no earlier row names
} Option;

// Null where the command has no such option.
const Option *option_find(const Command *command, const char *name);
// The command's options in turn, from null to null.
const Option *option_next(const Command *command, const Option *option);

#endif
