#include "fleet/roll.h"

#include "base/system.h"
#include "fleet/jetstream.h"

bool roll_open(Roll *roll, Link *link, Arena *arena, Error *error) {
    *roll = (Roll){link, link_inbox(link, arena), .arena = arena_create()};
    return (roll->replies = link_subscribe(link, roll->inbox, error));
}

void roll_close(Roll *roll) {
    link_unsubscribe(roll->link, roll->replies);
    arena_free(roll->arena);
}

void roll_call(Roll *roll) {
    Error ignored;
    arena_reset(roll->arena);
    roll->cards = NULL;
    roll->count = 0;
    roll->called = system_seconds();
    link_publish(roll->link, &(Mail){ROLL_CALL, roll->inbox, {"", 0}}, &ignored);
}

void roll_listen(Roll *roll, double seconds) {
    Card *cards = ARENA_NEW(roll->arena, Card, MOST_CARDS);
    Mail mail;
    for (int count; link_receive(roll->link, roll->replies, seconds, roll->arena, &mail);)
        if (mail.bytes.size && cards_read(roll->arena, mail.bytes, cards, &count, &roll->refusal))
            for (int i = 0; i < count; i++)
                *ARENA_PUSH(roll->arena, roll->cards, roll->count) = cards[i];
}

// Whole words of the name, so that `a10` is no A100.
static bool mentions(Arena *arena, const char *name, const char *word) {
    return strcasestr(arena_format(arena, "-%s-", name), arena_format(arena, "-%s-", word));
}

static const char *best_kind(const Roll *roll) {
    const char *kind = "cpu";
    for (const Card *card = roll->cards; card < roll->cards + roll->count; card++)
        if (!same(kind, "cuda") && !card->device.limits.is_host)
            kind = language_info(card->device.limits.language).device;
    return kind;
}

static bool miss(const Roll *roll, const NatsOptions *options, const char *word, const Strings *classes, Error *error) {
    Text text = text_start(roll->arena);
    for (int i = 0; i < classes->count; i++)
        if (!strings_have(&(Strings){classes->items, i}, classes->items[i]))
            text_format(&text, "%s%s", i ? ", " : " There are workers for ", classes->items[i]);
    text_add(&text, classes->count ? "." : "");
    if (roll->refusal.status)
        text_format(&text, " A worker was refused: %s.", roll->refusal.message);
    return FAIL(error, STATUS_MACHINE, "no worker on %s serves `%s`.%s Start one with `hone worker --nats %s`%s",
                options->url, word, text.data, options->url,
                options->waits_at_first ? "" : ", or give it time to come with --wait");
}

// A class's whole name means that class alone, though another's may begin with it.
static bool choose(const Roll *roll, const Strings *classes, const char *word, bool *chosen) {
    const bool exact = strings_have(classes, word);
    bool found = false;
    for (int i = 0; i < roll->count; i++) {
        const char *name = classes->items[i], *kind = language_info(roll->cards[i].device.limits.language).device;
        const bool matches = exact                                ? same(name, word)
                             : is_one_of(word, "cpu cuda opencl") ? same(kind, word)
                                                                  : mentions(roll->arena, name, word);
        chosen[i] |= matches;
        found |= matches;
    }
    return found;
}

bool roll_enlist(const Roll *roll, const NatsOptions *options, Fleet *fleet, Error *error) {
    Arena *arena = roll->arena;
    const bool wants_all = options->any_kinds && !options->wanted;
    const Strings words = strings_split(arena,
                                        options->wanted ? options->wanted
                                        : wants_all     ? ""
                                                        : best_kind(roll),
                                        ", ");
    Strings classes = {0};
    bool *chosen = ARENA_NEW(arena, bool, roll->count);
    for (int i = 0; i < roll->count; i++)
        strings_add(arena, &classes, device_class(arena, &roll->cards[i].device));
    if (!words.count && !wants_all)
        return FAIL(error, STATUS_INPUT, "--device names nothing");
    // A number means nothing on other machines.
    for (int i = 0; i < words.count; i++)
        if (!choose(roll, &classes, arena_copy_part(arena, words.items[i], strcspn(words.items[i], ":")), chosen))
            return miss(roll, options, words.items[i], &classes, error);
    for (int i = 0; i < roll->count; i++)
        if ((wants_all || chosen[i]) && !fleet_enlist(fleet, &roll->cards[i], error))
            return false;
    return options->any_kinds || fleet_check_kinds(fleet, error);
}
