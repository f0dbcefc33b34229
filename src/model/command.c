// command:PROGRAM starts a program for each call, with the prompt as its input and the reply as its output.
#include "base/file.h"
#include "base/system.h"
#include "model/client.h"
#include "model/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// The program gets the three standard streams, and a pipe for kill_when_closed.
enum { STREAMS = 4, COMPLAINT_BYTES = 500, SHELL_CANNOT_RUN = 126, SHELL_CANNOT_FIND = 127 };

typedef struct {
    const char *line; // for the shell
    Strings environment;
} Program;

static bool open_command(Arena *arena, Model *model, Error *error) {
    Program *program = model->state = ARENA_NEW(arena, Program, 1);
    const char *path = path_of_program(arena, model->target);
    if (!path && same(shell_quote(arena, model->target), model->target))
        return FAIL(error, STATUS_INPUT, "%s: there is no such program, or it is not executable", model->name);
    program->line = path ? shell_quote(arena, path) : model->target;
    for (char **variable = environ; *variable; variable++) {
        const char *name = arena_copy_part(arena, *variable, strcspn(*variable, "="));
        if (!strings_have(model->key_variables, name) || (model->key_variable && same(name, model->key_variable)))
            strings_add(arena, &program->environment, arena_copy(arena, *variable));
    }
    strings_add(arena, &program->environment, NULL);
    return true;
}

// Starts the program with `theirs` as its first descriptors. Returns an errno value.
static int start(const Program *program, const int theirs[STREAMS], pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < STREAMS; i++)
        posix_spawn_file_actions_adddup2(&files, theirs[i], i);
    posix_spawn_file_actions_addclosefrom_np(&files, STREAMS);
    // The program must not inherit this thread's signal mask. It gets its own session, so that it can be killed
    // together with its children.
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t manner;
    posix_spawnattr_init(&manner);
    posix_spawnattr_setsigmask(&manner, &none);
    posix_spawnattr_setsigdefault(&manner, &all);
    posix_spawnattr_setflags(&manner, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const char *const arguments[] = {"sh", "-c", program->line, NULL};
    const int cause = posix_spawn(child, "/bin/sh", &files, &manner, (char *const *)arguments,
                                  (char *const *)program->environment.items);
    posix_spawnattr_destroy(&manner);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

// Reads one piece, and returns whether there was one. At end of file, sets the descriptor to -1 so that poll skips it.
static bool take(struct pollfd *from, Text *text) {
    char piece[16384];
    const ssize_t count = from->fd < 0 ? -1 : read(from->fd, piece, sizeof piece);
    if (count == 0)
        from->fd = -1;
    for (ssize_t i = 0; i < count; i++)
        piece[i] = piece[i] ? piece[i] : '?';
    text_add_part(text, piece, (size_t)MAX(count, 0));
    return count > 0;
}

// The last whole words of a text that is too long.
static const char *tail(const Text *text, size_t most) {
    if (text->length <= most)
        return text->data;
    const char *start = text->data + text->length - most;
    return start + strcspn(start, " \n");
}

static void explain_end(ModelCall *call, const siginfo_t *end, const char *complaint) {
    call->answer.errors = complaint;
    if (end->si_pid && end->si_code != CLD_EXITED)
        call_fail(call, ANSWER_OUTAGE, "it ended with signal %d", end->si_status);
    else if (end->si_status == SHELL_CANNOT_RUN || end->si_status == SHELL_CANNOT_FIND)
        call_fail(call, ANSWER_REFUSED, "it could not be run");
    else if (end->si_status)
        call_fail(call, ANSWER_OUTAGE, "it exited with status %d", end->si_status);
}

// Waits for the program to exit, not for its pipes to close, since a child that it left behind may hold them open.
static void follow(ModelCall *call, pid_t child, int output, int errors) {
    const size_t most = (size_t)call->reply_tokens * BYTES_PER_TOKEN;
    struct pollfd waits[] = {{output, POLLIN, 0}, {errors, POLLIN, 0}, {call->cancel, POLLIN, 0}};
    Text complaint = text_start(call->arena);
    while (call_wait(call, 0)) {
        // Leave it unreaped, so that its process id is not reused before its group is killed.
        siginfo_t end = {0};
        const bool ended = waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid;
        const bool replied = take(&waits[0], &call->text), complained = take(&waits[1], &complaint);
        const char *kept = tail(&complaint, COMPLAINT_BYTES);
        complaint.length = strlen(kept);
        memmove(complaint.data, kept, complaint.length + 1);
        if (call->text.length > most) {
            call->text.data[call->text.length = most] = 0;
            call->answer.cut_off = true;
            return;
        }
        if (ended && !replied && !complained) {
            explain_end(call, &end, complaint.data);
            return;
        }
        if (system_seconds() > call->deadline) {
            call_fail(call, ANSWER_OUTAGE, "it did not end within %s",
                      spell_seconds(call->model->timeout_seconds).text);
            return;
        }
        if (!ended)
            poll(waits, COUNT_OF(waits), waits[0].fd < 0 && waits[1].fd < 0 ? 10 : 100);
    }
}

// Makes Linux kill the process group when the pipe's writing end closes, as it does when hone is killed.
static void kill_when_closed(int reading_end, pid_t group) {
    fcntl(reading_end, F_SETOWN, -group);
    fcntl(reading_end, F_SETSIG, SIGKILL);
    fcntl(reading_end, F_SETFL, O_ASYNC);
}

static void ask_command(ModelCall *call) {
    // The prompt is a file, so the program may read it at any time, or never.
    const char *prompt = prompt_join(call->arena, call->prompt);
    const int input = memfd_create("hone-prompt", MFD_CLOEXEC);
    int output[2] = {-1, -1}, errors[2] = {-1, -1}, lifeline[2] = {-1, -1};
    const bool ready = input >= 0 && descriptor_write(input, prompt, strlen(prompt)) &&
                       lseek(input, 0, SEEK_SET) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                       fcntl(output[0], F_SETFL, O_NONBLOCK) == 0 && pipe2(errors, O_CLOEXEC) == 0 &&
                       fcntl(errors[0], F_SETFL, O_NONBLOCK) == 0 && pipe2(lifeline, O_CLOEXEC) == 0;
    pid_t child = 0;
    const int theirs[STREAMS] = {input, output[1], errors[1], lifeline[0]};
    const int cause = ready ? start(call->model->state, theirs, &child) : errno;
    if (!cause)
        kill_when_closed(lifeline[0], child);
    for (int i = 0; i < STREAMS; i++)
        close(theirs[i]);
    if (cause || child <= 0) {
        call_fail(call, ANSWER_OUTAGE, "it could not be started: %s", strerror(cause));
    } else {
        follow(call, child, output[0], errors[0]);
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
        call->charged = call->text.length || call->answer.kind == ANSWER_CANCELLED;
    }
    close(output[0]);
    close(errors[0]);
    close(lifeline[1]);
}

const Client command_client = {"command", "key price reply context timeout", .open = open_command, .ask = ask_command};
