#include "cli/help.h"

#include "base/embedded.h"
#include "cli/option_table.h"
#include "hone.h"

bool help_is_group(const char *word) {
    for (const Command *const *command = commands; *command; command++)
        if (starts_with((*command)->name, word) && (*command)->name[strlen(word)] == ' ')
            return true;
    return false;
}

const char *help_overview(Arena *arena, const char *prefix) {
    Text text = text_start(arena);
    Table table = {arena, "ll", .count = 0};
    for (const Command *const *command = commands; *command; command++)
        if (starts_with((*command)->name, prefix))
            TABLE_ADD(&table, arena_format(arena, "hone %s %s", (*command)->name, (*command)->operands),
                      (*command)->summary);
    text_add(&text, "hone makes a compute kernel faster and proves it.\n\n");
    table_write(&table, &text);
    text_add(&text, "\n`hone COMMAND --help` has a command's options and an example.\n"
                    "There are also `hone --version`, `hone --man` and `hone --completion bash|zsh|fish`.\n");
    return text.data;
}

const char *help_of_command(Arena *arena, const Command *command) {
    Text text = text_start(arena);
    Table table = {arena, "ll", .count = 0};
    for (const Option *option = NULL; (option = option_next(command, option));)
        TABLE_ADD(&table, arena_format(arena, "--%s %s", option->name, option->value), option->help);
    text_format(&text, "usage: hone %s%s%s [options]\n\n%s.\n\n", command->name, *command->operands ? " " : "",
                command->operands, command->summary);
    table_write(&table, &text);
    text_format(&text, "\nexample: %s\n", command->example);
    return text.data;
}

// So that what a reader copies from the page works in a shell.
static const char *as_roff(Arena *arena, const char *plain) {
    static const char *const special = "-'`~\\", *const spelled[] = {"\\-", "\\(aq", "\\(ga", "\\(ti", "\\e"};
    Text text = text_start(arena);
    for (; *plain; plain++)
        if (strchr(special, *plain))
            text_add(&text, spelled[strchr(special, *plain) - special]);
        else
            text_add_part(&text, plain, 1);
    return text.data;
}

const char *help_man_page(Arena *arena) {
    const char *page = embedded_text("hone.1"), *gap = strstr(page, ".SH EXIT");
    Text text = text_start(arena);
    text_format(&text, ".TH HONE 1 \"\" \"hone %s\"\n%.*s", hone_version(), (int)(gap - page), page);
    for (const Command *const *each = commands; *each; each++) {
        const Command *command = *each;
        text_format(&text, ".SS \"hone %s %s\"\n%s.\n.IP\n.EX\n%s\n.EE\n", command->name,
                    as_roff(arena, command->operands), as_roff(arena, command->summary),
                    as_roff(arena, command->example));
        for (const Option *option = NULL; (option = option_next(command, option));)
            text_format(&text, ".TP\n\\fB\\-\\-%s\\fR \\fI%s\\fR\n%s\n", as_roff(arena, option->name), option->value,
                        as_roff(arena, option->help));
    }
    text_add(&text, gap);
    return text.data;
}

const char *help_completion_script(Arena *arena, const char *shell, Error *error) {
    if (is_one_of(shell, "bash zsh fish"))
        return embedded_text(arena_format(arena, "completion.%s", shell));
    error_set(error, STATUS_INPUT, "--completion takes bash, zsh or fish");
    return NULL;
}

// The words that may follow in the names of commands.
static void offer_commands(Arena *arena, const char *so_far, Strings *offers) {
    for (const Command *const *command = commands; *command; command++) {
        if (!starts_with((*command)->name, so_far))
            continue;
        const char *rest = (*command)->name + strlen(so_far), *word = arena_copy_part(arena, rest, strcspn(rest, " "));
        if (!strings_have(offers, word))
            strings_add(arena, offers, word);
    }
}

static Strings offer_options(Arena *arena, const Command *command, const char *previous, const char *last) {
    const Option *option = starts_with(previous, "--") ? option_find(command, previous + strlen("--")) : NULL;
    Strings offers = {0};
    if (option && option->kind != FLAG)
        return strings_split(arena, option->choices ? option->choices : "", " ");
    for (option = NULL; *last == '-' && (option = option_next(command, option));)
        strings_add(arena, &offers, arena_format(arena, "--%s", option->name));
    if (*last == '-')
        strings_add(arena, &offers, "--help");
    return offers;
}

const char *help_complete(Arena *arena, Strings words) {
    if (!words.count)
        return "";
    const char *last = words.items[words.count - 1];
    const int length = 1 + help_is_group(words.items[0]);
    Strings offers = {0};
    if (words.count == 1 && *last == '-')
        offers = strings_split(arena, "--help --version --man --completion", " ");
    else if (words.count <= length)
        offer_commands(arena, words.count > 1 ? arena_format(arena, "%s ", words.items[0]) : "", &offers);
    const char *name =
        length > 1 && words.count > 1 ? arena_format(arena, "%s %s", words.items[0], words.items[1]) : words.items[0];
    for (const Command *const *command = commands; *command && words.count > length; command++)
        if (same((*command)->name, name))
            offers = offer_options(arena, *command, words.items[words.count - 2], last);
    Text text = text_start(arena);
    for (int i = 0; i < offers.count; i++)
        if (starts_with(offers.items[i], last))
            text_format(&text, "%s\n", offers.items[i]);
    return text.data;
}
