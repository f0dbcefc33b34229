// The bytes of a tunings file, what makes one invalid, and writing it.
#include "rig.h"

#include "select/encoding.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const int64_t extents[] = {4096, 8192};
static const TuningSpace spaces[] = {{"rows", 3, "9f2c"}};
static const TuningSearch search = {.backend = "cpu",
                                    .family = "avx2",
                                    .code_format = "elf",
                                    .device_name = "A \"fast\" CPU",
                                    .vendor_id = 0x1022,
                                    .device_id = HONE_UNKNOWN,
                                    .operation = "5be1",
                                    .sizes = extents,
                                    .size_count = 2,
                                    .types = "bf16[2]",
                                    .accumulator = "f32",
                                    .context = "gcc 12",
                                    .baseline = "plain",
                                    .spaces = spaces,
                                    .space_count = 1};

static void the_golden_file_is_written_and_read_to_the_byte(void **state) {
    Rig *rig = *state;
    Tunings tunings = {0}, read;
    TuningKey *searched;
    CHECK(!hone_key_for_search(&search, &searched));
    add_one(&tunings, searched, &(TuningResult){"7d01", "void f(void) {}\n", 1500, 1750, 31, true, TODAY, NULL, 0},
            NULL);
    rig->problem.scope = HONE_SCOPE_GRAPH;
    rig->candidates[SLOW] = (hone_candidate){"slow", 2, 1, HONE_UNKNOWN};
    rig->candidates[FAST].workspace_bytes = 4096;
    TuningKey *key = rig_key(rig);
    TuningResult result = result_of("fast", 1000000);
    result.dependencies = (TuningDependency[]){{0x1122334455667788, "tiled"}, {5, "plain"}};
    result.dependency_count = 2;
    add_one(&tunings, key, &result, "fastest");
    add_one(&tunings, key, (TuningResult[]){result_of("plain", 3000000)}, NULL);
    CHECK(!hone_tunings_save(rig->file, &tunings, NULL));

    size_t size, golden_size;
    unsigned char *bytes = read_file(rig->file, &size), *golden = read_golden(&golden_size);
    CHECK(size == golden_size && !memcmp(bytes, golden, size));
    CHECK(!hone_tunings_decode(golden, size, &read) && fingerprint_of(&read) == checksum(golden, size - 8));
    const TuningRecord *record = hone_tunings_find(&read, searched);
    const TuningResult *winner = hone_record_winner(record, &(TuningAge){TODAY + 999 * DAY, 1});
    CHECK(record && winner && !strcmp(winner->source, "void f(void) {}\n") && record->key->sizes[1] == 8192);
    assert_string_equal(record->key->environment, "backend=\"cpu\" family=\"avx2\" format=\"elf\" vendor=0x1022 "
                                                  "device=unknown name=\"A \\\"fast\\\" CPU\" driver=unknown");
    free(bytes);
    free(golden);
    hone_tunings_clear(&tunings);
    hone_tunings_clear(&read);
    hone_key_free(key);
    hone_key_free(searched);
}

static void every_part_of_a_search_is_in_its_key_and_unknown_is_not_zero(void **state) {
    (void)state;
    enum { VARIANTS = 19 };
    TuningSearch all[VARIANTS];
    for (int i = 0; i < VARIANTS; i++)
        all[i] = search;
    all[1].backend = all[2].family = all[3].code_format = all[4].device_name = all[5].operation = "x";
    all[6].types = all[7].accumulator = all[8].context = all[9].baseline = "x";
    all[10].driver = "";
    all[11].driver = "0";
    all[12].driver = "unknown";
    all[13].device_id = all[14].vendor_id = 0;
    all[15].size_count = 1;
    all[16].spaces = (TuningSpace[]){{"rows", 4, "9f2c"}};
    all[17].spaces = (TuningSpace[]){{"rows", 3, "9f2d"}};
    all[18].spaces = (TuningSpace[]){{"scan", 3, "9f2c"}};
    Tunings tunings = {0};
    TuningKey *key;
    for (int i = 0; i < VARIANTS; i++) {
        CHECK(!hone_key_for_search(&all[i], &key));
        add_one(&tunings, key, NULL, "any");
        hone_key_free(key);
    }
    CHECK(tunings.count == VARIANTS);
    hone_tunings_clear(&tunings);
    all[0].sizes = (int64_t[]){4096, 0};
    all[1].spaces = (TuningSpace[]){{"rows", 0, "9f2c"}};
    all[2].space_count = 0;
    for (int i = 0; i < 3; i++)
        CHECK(hone_key_for_search(&all[i], &key) == HONE_INVALID && !key);
}

static void a_senseless_record_is_invalid(void **state) {
    Rig *rig = *state;
    TuningKey *key = rig_key(rig);
    rig->problem.environment = NULL;
    TuningKey *nowhere = rig_key(rig);
    rig->problem.environment = "a test";
    rig->problem.candidate_count = 1;
    TuningKey *alone = rig_key(rig);
    const TuningResult good = result_of("plain", 10);
    const TuningResult bad[] = {{"plain", NULL, 0, 20, 7, false, TODAY, NULL, 0},
                                {"plain", NULL, 10, 9, 7, false, TODAY, NULL, 0},
                                {"plain", NULL, 10, 20, 0, false, TODAY, NULL, 0},
                                {"plain", NULL, 10, 20, 7, false, 0, NULL, 0},
                                {"other", NULL, 10, 20, 7, false, TODAY, NULL, 0},
                                {NULL, "int f;", 10, 20, 7, false, TODAY, NULL, 0},
                                {"plain", NULL, 10, 20, 7, false, TODAY, &(TuningDependency){1, "a"}, 1}};
    Tunings tunings = {0};
    TuningRecord records[4 + COUNT(bad)] = {{.key = nowhere, .results = &good, .result_count = 1},
                                            {.key = alone, .results = &good, .result_count = 1},
                                            {.key = key},
                                            {.key = key, .bans = &good.winner, .ban_count = 1}};
    for (size_t i = 0; i < COUNT(bad); i++)
        records[4 + i] = (TuningRecord){.key = key, .results = &bad[i], .result_count = 1};
    for (size_t i = 0; i < COUNT(records); i++)
        CHECK(hone_tunings_add(&tunings, &records[i]) == HONE_INVALID && !tunings.count);
    hone_key_free(key);
    hone_key_free(nowhere);
    hone_key_free(alone);
}

static bool is_refused(const unsigned char *bytes, size_t size) {
    Tunings tunings;
    const bool refused = hone_tunings_decode(bytes, size, &tunings) == HONE_BAD_FILE && !tunings.count;
    hone_tunings_clear(&tunings);
    return refused;
}

// With a right checksum after `size` bytes.
static bool is_refused_sealed(const unsigned char *bytes, size_t size) {
    Writer writer = {malloc(size + 8), 0};
    CHECK(writer.data);
    put_bytes(&writer, bytes, size);
    put_number(&writer, checksum(bytes, size), 8);
    const bool refused = is_refused(writer.data, writer.size);
    free(writer.data);
    return refused;
}

static void any_cut_changed_bit_or_further_byte_refuses_the_whole_file(void **state) {
    (void)state;
    size_t size;
    unsigned char *bytes = read_golden(&size);
    const size_t body = size - 8;
    CHECK(!is_refused(bytes, size) && !is_refused_sealed(bytes, body));
    CHECK(is_refused(bytes, size + 1) && is_refused_sealed(bytes, body + 1));
    for (size_t i = 0; i < size; i++) {
        CHECK(is_refused(bytes, i) && (i >= body || is_refused_sealed(bytes, i)));
        bytes[i] ^= 1 << i % 8;
        CHECK(is_refused(bytes, size));
        bytes[i] ^= 1 << i % 8;
    }
    // The last record's winner becomes slower than its runner-up.
    unsigned char *median = memmem(bytes, size, "\x40\x42\x0f\0\0\0\0", 8);
    CHECK(median);
    median[3] = 1;
    CHECK(is_refused_sealed(bytes, body) && strstr(hone_reason(), "runner-up"));
    bytes[8] = 2;
    CHECK(is_refused_sealed(bytes, body) && strstr(hone_reason(), "version"));
    free(bytes);
}

static void finish(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && !WEXITSTATUS(status));
}

static void concurrent_processes_lose_nothing_and_readers_see_whole_files(void **state) {
    Rig *rig = *state;
    enum { PROCESSES = 4, EACH = 12 };
    pid_t children[PROCESSES];
    for (int p = 0; p < PROCESSES; p++) {
        CHECK((children[p] = fork()) >= 0);
        if (children[p])
            continue;
        bool right = !hone_selector_create_with_clock(NULL, rig->file, rig_clock(rig), &rig->selector);
        for (int i = 0; right && i < EACH; i++) {
            Tunings seen = {0};
            rig->sizes[0] = 1 + p * EACH + i;
            right = chooses(rig, FASTEST, HONE_FROM_TUNING) && !hone_tunings_load(rig->file, false, &seen);
            hone_tunings_clear(&seen);
        }
        _exit(!right);
    }
    for (int p = 0; p < PROCESSES; p++)
        finish(children[p]);
    rig_start(rig);
    for (rig->sizes[0] = 1; rig->sizes[0] <= PROCESSES * EACH; rig->sizes[0]++)
        CHECK(chooses(rig, FASTEST, HONE_FROM_FILE));
}

static void a_write_that_fails_or_is_killed_leaves_the_old_file(void **state) {
    Rig *rig = *state;
    rig_start(rig);
    CHECK(chooses(rig, FASTEST, HONE_FROM_TUNING));
    rig->sizes[0]++;
    for (int killed = 0; killed < 2; killed++) {
        const pid_t child = fork();
        CHECK(child >= 0);
        if (!child) {
            signal(SIGXFSZ, killed ? _exit : SIG_IGN);
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
            _exit(!chooses(rig, FASTEST, HONE_FROM_TUNING) || hone_selector_sync(rig->selector) != HONE_IO_ERROR);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == killed * SIGXFSZ);
    }
    CHECK(chooses(rig, FASTEST, HONE_FROM_TUNING));
    Tunings tunings;
    CHECK(!hone_tunings_load(rig->file, false, &tunings) && tunings.count == 2);
    hone_tunings_clear(&tunings);
}

static void saving_keeps_a_link_and_a_mode_and_replaces_only_plain_files(void **state) {
    Rig *rig = *state;
    char other[300];
    snprintf(other, sizeof other, "%s/other", rig->folder);
    const Tunings nothing = {0};
    Tunings tunings;
    struct stat about;
    CHECK(!symlink("tunings", other) && !hone_tunings_save(other, &nothing, NULL));
    CHECK(!chmod(rig->file, 0640) && !hone_tunings_save(other, &nothing, NULL));
    CHECK(!lstat(other, &about) && S_ISLNK(about.st_mode) && !stat(rig->file, &about) &&
          (about.st_mode & 0777) == 0640);
    CHECK(!unlink(other) && !mkfifo(other, 0600) && hone_tunings_save(other, &nothing, NULL) == HONE_BAD_FILE);
    CHECK(hone_tunings_load(other, true, &tunings) == HONE_BAD_FILE);
    write_file(rig->file, "", 0);
    CHECK(hone_tunings_load(rig->file, false, &tunings) == HONE_BAD_FILE &&
          !hone_tunings_save(rig->file, &nothing, NULL));
}

RIG_MAIN(RIG_TEST(the_golden_file_is_written_and_read_to_the_byte),
         RIG_TEST(every_part_of_a_search_is_in_its_key_and_unknown_is_not_zero),
         RIG_TEST(a_senseless_record_is_invalid), RIG_TEST(any_cut_changed_bit_or_further_byte_refuses_the_whole_file),
         RIG_TEST(concurrent_processes_lose_nothing_and_readers_see_whole_files),
         RIG_TEST(a_write_that_fails_or_is_killed_leaves_the_old_file),
         RIG_TEST(saving_keeps_a_link_and_a_mode_and_replaces_only_plain_files))
