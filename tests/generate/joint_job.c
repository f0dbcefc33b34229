#include "generate/joint_job.h"

#include "task/kernel/names.h"

static const char *prefixed(Arena *arena, int number, const char *name) {
    return arena_format(arena, "k%d_%s", number, name);
}

JointJob joint_job_start(Arena *arena) {
    JointJob joint = {.job.arena = arena, .code = text_start(arena)};
    strings_add(arena, &joint.job.build.macros, TEAM_MACRO "=1");
    return joint;
}

void joint_job_add(JointJob *joint, const Job *job) {
    Arena *arena = joint->job.arena, *own = job->arena;
    const Build *build = &job->build;
    if (strings_have(&joint->keys, job->key.hex))
        return;
    const int number = joint->keys.count;
    strings_add(arena, &joint->keys, arena_copy(arena, job->key.hex));
    Text code = text_start(own);
    for (int i = 0; i < build->macros.count; i++) {
        const char *macro = build->macros.items[i], *sign = strchr(macro, '=');
        text_format(&code, "#define %.*s %s\n", (int)(sign - macro), macro, sign + 1);
    }
    text_add(&code, build->source);
    Names names = names_find(own, code.data);
    for (int i = 0; i < names.macros.count; i++)
        strings_add(own, &names.all, names.macros.items[i]);
    text_add(&joint->code, names_prefix(own, code.data, &names.all, prefixed(own, number, "")));
    Build *all = &joint->job.build;
    for (int i = 0; i < build->entries.count; i++) {
        strings_add(arena, &all->entries, prefixed(arena, number, build->entries.items[i]));
        strings_add(arena, &all->signatures, arena_copy(arena, build->signatures.items[i]));
    }
    for (int i = 0; i < build->flags.count; i++)
        if (!strings_have(&all->flags, build->flags.items[i]))
            strings_add(arena, &all->flags, arena_copy(arena, build->flags.items[i]));
}

void joint_job_finish(JointJob *joint) {
    joint->job.build.source = joint->code.data;
    Digester digester = digester_start();
    for (int i = 0; i < joint->keys.count; i++)
        digester_add_text(&digester, joint->keys.items[i]);
    digester_add_text(&digester, joint->job.build.source);
    joint->job.key = digester_finish(&digester);
}

static Launch *renamed(Arena *arena, int number, const Launch *launches, int count) {
    Launch *copies = ARENA_NEW(arena, Launch, count);
    for (int i = 0; i < count; i++) {
        copies[i] = launches[i];
        copies[i].entry = prefixed(arena, number, launches[i].entry);
    }
    return copies;
}

const Plan *joint_job_find(const JointJob *joint, Arena *arena, const Job *job, const Plan *plan) {
    int number = 0;
    while (number < joint->keys.count && !same(joint->keys.items[number], job->key.hex))
        number++;
    if (number == joint->keys.count)
        return NULL;
    Plan *found = ARENA_NEW(arena, Plan, 1);
    *found = *plan;
    found->launches = renamed(arena, number, plan->launches, plan->launch_count);
    found->prepares = renamed(arena, number, plan->prepares, plan->prepare_count);
    return found;
}
