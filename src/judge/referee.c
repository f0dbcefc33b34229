#include "judge/referee.h"

#include "generate/support.h"

#include <math.h>
#include <stdlib.h>

// The numbers that the comparing kernel leaves for each part.
enum { WRONG, POISONED, UNDEFINED, OPEN, TELLING, WORST, WORST_AT, FIELD_COUNT };

bool referee_plan(Referee *referee, Setting *setting, int64_t scratch_limit, Error *error) {
    Toolkit *toolkit = setting->toolkit;
    referee->setting = setting;
    return reference_answers(toolkit->arena, setting->workload, &toolkit->device.limits, scratch_limit,
                             &referee->answers.routine, error);
}

static int64_t bytes_as(const Tensor *tensor, Type type) {
    return shape_count(&tensor->shape) * type_info(type)->bytes;
}

int64_t referee_bytes(const Referee *referee) {
    const Workload *workload = referee->setting->workload;
    int64_t bytes = workload_bytes(workload) + referee->answers.routine.scratch_bytes;
    for (const Tensor *tensor = workload->tensors; tensor < workload->tensors + workload->tensor_count; tensor++)
        if (tensor->is_output)
            bytes += tensor_bytes(tensor) + bytes_as(tensor, answer_type(tensor->type)) +
                     bytes_as(tensor, tolerance_type(tensor->type));
    return bytes;
}

static bool check(const Referee *referee, const char *doing, Error *error) {
    return !referee->stage->post.worker->trouble || post_blame_machine(&referee->stage->post, doing, error);
}

bool referee_start(Referee *referee, Error *error) {
    Toolkit *toolkit = referee->setting->toolkit;
    const Workload *workload = referee->setting->workload;
    const Routine *routine = &referee->answers.routine;
    Text entries = text_start(toolkit->arena);
    bool used[TYPE_COUNT] = {0};
    for (int i = 0; i < workload->tensor_count; i++)
        if (workload->tensors[i].is_output) {
            used[workload->tensors[i].type] = true;
            text_format(&entries, "compare_%s:pppiipi ", type_name(workload->tensors[i].type));
        }
    referee->answers.job = job_for_plan(toolkit->arena, &toolkit->device, routine->plan, &routine->workload);
    referee->comparisons =
        job_for_source(toolkit->arena, &toolkit->device,
                       support_comparisons(toolkit->arena, &toolkit->device.limits, used), entries.data);
    // The longest goes first, and the others are compiled beside it.
    builder_start_own(toolkit->builder, &referee->answers.job);
    const bool ready = builder_build(toolkit->builder, &referee->comparisons, error) &&
                       (referee->stage = stage_create(referee->setting, NULL, referee_bytes(referee), NULL, error));
    builder_finish(toolkit->builder, &referee->answers.job);
    if (!ready || !builder_build(toolkit->builder, &referee->answers.job, error))
        return false;
    Worker *worker = referee->stage->post.worker;
    referee->answers_program = remote_load(worker, referee->answers.job.binary, TRUSTED);
    referee->comparisons_program = remote_load(worker, referee->comparisons.binary, TRUSTED);
    stage_place_scratch(referee->stage, routine->plan, referee->stage->scratch);
    for (int i = 0; i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        if (!tensor->is_output)
            continue;
        referee->answer[i].region = remote_allocate(worker, bytes_as(tensor, answer_type(tensor->type)));
        referee->tolerance[i].region = remote_allocate(worker, bytes_as(tensor, tolerance_type(tensor->type)));
        if (!workload->graph && type_is_float(tensor->type))
            referee->scale[i].region = remote_allocate(worker, sizeof(double));
        referee->shared[i] =
            remote_allocate_shared(worker, tensor_bytes(tensor), &referee->inbox[i].region, &referee->handles[i]);
    }
    return check(referee, "preparing the reference", error);
}

void referee_stop(Referee *referee) {
    stage_free(referee->stage);
    referee->stage = NULL;
}

static Spot spot_for(const Referee *referee, Purpose purpose, Draw draw, int64_t first_row) {
    switch (purpose.role) {
    case ROLE_TENSOR:
        return referee->setting->workload->graph ? referee->stage->sets[0].tensors[purpose.tensor]
                                                 : referee->inbox[purpose.tensor];
    case ROLE_ANSWER:
        return referee->answer[purpose.tensor];
    case ROLE_TOLERANCE:
        return referee->tolerance[purpose.tensor];
    case ROLE_SCALE:
        return referee->scale[purpose.tensor];
    case ROLE_LEAST:
        return (Spot){.bits = type_encode(TYPE_F64, referee->least_scale[draw.pattern][purpose.tensor], 0)};
    default:
        return (Spot){.bits = purpose.role == ROLE_PATTERN ? draw.pattern : (uint64_t)first_row};
    }
}

static void run_answers(Referee *referee, Draw draw) {
    const Routine *routine = &referee->answers.routine;
    Arena *arena = arena_create();
    for (int64_t row = 0; row < routine->rows; row += routine->height) {
        arena_reset(arena);
        Spot *spots = ARENA_NEW(arena, Spot, routine->workload.tensor_count);
        // The last slab overlaps the one before it.
        for (int i = 0; i < routine->workload.tensor_count; i++)
            spots[i] = spot_for(referee, routine->purposes[i], draw, MIN(row, routine->rows - routine->height));
        Batch batch = batch_start(arena);
        batch_add_plan(&batch, referee->answers_program, routine->plan, &routine->workload, spots,
                       referee->stage->scratch, false);
        remote_run(referee->stage->post.worker, &batch, TRUSTED);
    }
    arena_free(arena);
}

bool referee_solve(Referee *referee, Draw draw, Stage *oracle, Error *error) {
    const Workload *workload = referee->setting->workload;
    Stage *stage = referee->stage;
    referee->solved = false;
    if (!stage_draw(stage, 0, draw, PLACE_AT_START, error))
        return false;
    for (int i = 0; i < workload->tensor_count; i++)
        if (!workload->tensors[i].is_output && !workload->tensors[i].by_value)
            referee->checksums[i] =
                post_checksum(&stage->post, &stage->sets[0].tensors[i], tensor_bytes(&workload->tensors[i]));
    if (oracle)
        referee_receive(referee, oracle, 0);
    run_answers(referee, draw);
    // An output of few elements can be near zero by chance, so its scale is the largest seen on such inputs.
    for (int i = 0; i < workload->tensor_count; i++) {
        double scale = 0, *least = &referee->least_scale[draw.pattern][i];
        remote_read(stage->post.worker, referee->scale[i].region, 0, &scale,
                    referee->scale[i].region.handle ? sizeof scale : 0);
        *least = shape_count(&workload->tensors[i].shape) < FEW_ELEMENTS ? fmax(*least, scale) : 0;
    }
    referee->solved = true;
    referee->draw = draw;
    return check(referee, "computing the reference", error);
}

void referee_receive(Referee *referee, Stage *stage, int set) {
    const Workload *workload = referee->setting->workload;
    Worker *worker = stage->post.worker;
    for (int i = 0; i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        if (!stage->attached && referee->shared[i] && stage->setting == referee->setting)
            stage->inboxes[i] = remote_attach(worker, &referee->handles[i]);
        if (stage->inboxes[i].handle) {
            // What a worker does not copy must not be found right from before.
            remote_fill(referee->stage->post.worker, referee->inbox[i].region, 0, tensor_bytes(tensor), 0xff);
            remote_copy(worker, stage->inboxes[i], &stage->sets[set].tensors[i], tensor_bytes(tensor));
        } else if (tensor->is_output) {
            remote_transfer(referee->stage->post.worker, &referee->inbox[i], worker, &stage->sets[set].tensors[i],
                            tensor_bytes(tensor));
        }
    }
    stage->attached = true;
}

static double element(const Referee *referee, const Spot *spot, Type type, int64_t position) {
    uint64_t bits = 0;
    const int bytes = type_info(type)->bytes;
    remote_read(referee->stage->post.worker, spot->region, position * bytes, &bits, bytes);
    return type_decode(type, bits);
}

static void compare_output(Referee *referee, int output, int poison, double total[FIELD_COUNT]) {
    const Tensor *tensor = &referee->setting->workload->tensors[output];
    Post *post = &referee->stage->post;
    const int64_t count = shape_count(&tensor->shape), parts = toolkit_parts(post->toolkit, count);
    const DeviceArgument arguments[] = {pass_memory(&referee->inbox[output]),
                                        pass_memory(&referee->answer[output]),
                                        pass_memory(&referee->tolerance[output]),
                                        pass_integer(count),
                                        pass_number(TYPE_I64, 0x0101010101010101u * (uint64_t)poison),
                                        pass_memory(&post->partials),
                                        pass_integer(parts)};
    char entry[32] = "compare_";
    copy_string(entry + strlen(entry), 8, type_name(tensor->type));
    post_launch(post, referee->comparisons_program, entry, arguments, COUNT_OF(arguments));
    double *results = memory_take((size_t)parts * FIELD_COUNT * sizeof *results);
    remote_read(post->worker, post->partials.region, 0, results, parts * FIELD_COUNT * (int64_t)sizeof *results);
    total[WORST] = -1;
    for (const double *part = results; part < results + parts * FIELD_COUNT; part += FIELD_COUNT) {
        for (int field = 0; field < WORST; field++)
            total[field] += part[field];
        if (part[WORST] > total[WORST]) {
            total[WORST] = part[WORST];
            total[WORST_AT] = part[WORST_AT];
        }
    }
    free(results);
}

bool referee_compare(Referee *referee, int poison, Comparison *comparison, Error *error) {
    const Workload *workload = referee->setting->workload;
    *comparison = (Comparison){.undefined_in = -1};
    for (int i = 0; i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        double total[FIELD_COUNT] = {0};
        if (!tensor->is_output)
            continue;
        if (tensor->compare) {
            if (!referee_compare_through(referee, i, comparison, error))
                return false;
            continue;
        }
        compare_output(referee, i, poison, total);
        comparison->zeros_pass[i] = total[TELLING] == 0;
        if (total[UNDEFINED] > 0 && comparison->undefined_in < 0) {
            comparison->undefined_in = i;
            comparison->undefined = (int64_t)total[UNDEFINED];
        }
        if (total[WRONG] == 0 || comparison->worst.count)
            continue;
        const int64_t at = (int64_t)total[WORST_AT];
        comparison->output = i;
        comparison->poisoned = (int64_t)total[POISONED];
        comparison->worst =
            (Mismatch){.count = (int64_t)total[WRONG],
                       .position = at,
                       .got = element(referee, &referee->inbox[i], tensor->type, at),
                       .wanted = element(referee, &referee->answer[i], answer_type(tensor->type), at),
                       .allowed = element(referee, &referee->tolerance[i], tolerance_type(tensor->type), at)};
        copy_string(comparison->worst.tensor, sizeof comparison->worst.tensor, tensor->name);
    }
    return check(referee, "comparing", error);
}
