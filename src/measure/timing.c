/* How often, and in what batches, candidates are timed. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/stats.h"
#include "measure/candidate.h"

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 7, MAX_RETAKES = 2 };
enum { MIN_ROUNDS = 7, ROUNDS_TO_SETTLE = 11, MAX_ROUNDS = 41 };

static const double batch_target_ms = 0.1;
static const double trial_budget_ms = 250;
/* The finals count 0.2 % either way as a tie, so they need no time more exactly than that. */
static const double exact_enough = 0.004, clearly_behind = 0.02;
/* Below this, a cold first run can be mostly the launch itself. */
static const double short_run_ms = 0.25;

static size_t batch_for(const tfk_bench *bench, double run_ms) {
    if (bench->setup.unbatched || bench->flush.whole) return 1;
    return (size_t)fmax(1, fmin(batch_target_ms / run_ms, (double)bench->backend->max_batch));
}

static tfk_status sample(tfk_bench *bench, tfk_candidate *candidate, size_t batch, double *time_ms,
                         tfk_error *err) {
    TFK_TRY(tfk_candidate_restore(bench, candidate, TFK_RESTORE_POISONED, err));
    return tfk_candidate_run(bench, candidate, batch, time_ms, err);
}

static double cpu_ms_of(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e3 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e3;
}

/* On a busy CPU, a run that had to give way to another program says little, and is taken again. */
static tfk_status undisturbed_sample(tfk_bench *bench, tfk_candidate *candidate, size_t batch,
                                     double *time_ms, tfk_error *err) {
    bool own_threads =
        tfk_device_is_cpu(&bench->device) && bench->backend->map && !bench->setup.unbatched;
    for (int retakes = 0;; retakes++) {
        struct rusage before, after;
        TFK_TRY(tfk_candidate_restore(bench, candidate, TFK_RESTORE_POISONED, err));
        getrusage(RUSAGE_SELF, &before);
        TFK_TRY(tfk_candidate_run(bench, candidate, batch, time_ms, err));
        getrusage(RUSAGE_SELF, &after);
        bool gave_way = after.ru_nivcsw > before.ru_nivcsw &&
                        cpu_ms_of(&after) - cpu_ms_of(&before) < 0.8 * *time_ms * (double)batch;
        if (!own_threads || !gave_way || retakes == MAX_RETAKES || *time_ms > trial_budget_ms / 5)
            return TFK_OK;
    }
}

static tfk_status observed_sample(tfk_bench *bench, tfk_candidate *candidate, size_t batch,
                                  double *time_ms, tfk_error *err) {
    if (!bench->setup.observer) return undisturbed_sample(bench, candidate, batch, time_ms, err);
    TFK_TRY(tfk_candidate_restore(bench, candidate, TFK_RESTORE_POISONED, err));
    TFK_TRY(bench->backend->finish(bench->session, time_ms, err));
    TFK_TRY(tfk_ask_caller(bench, candidate, TFK_ASK_OBSERVER, NAN, NULL, err));
    TFK_TRY(tfk_candidate_run(bench, candidate, batch, time_ms, err));
    return tfk_ask_caller(bench, candidate, TFK_ASK_OBSERVER, *time_ms, NULL, err);
}

static tfk_status check(tfk_bench *bench, tfk_candidate *candidate, tfk_error *err) {
    TFK_TRY(tfk_check_damage(bench, err));
    return tfk_check_outputs(bench, candidate, err);
}

/* A race, or state kept between calls, may show only on a later run. */
static tfk_status check_again(tfk_bench *bench, tfk_candidate *candidate, tfk_error *err) {
    if (bench->setup.comparison) return tfk_check_damage(bench, err);
    return check(bench, candidate, err);
}

/* Noise only ever adds time, so it is the fastest sample that must be too slow. A shared CPU adds
 * much more than a GPU does. */
static bool clearly_loses(const tfk_bench *bench, double fastest_ms, size_t samples,
                          double leader_ms) {
    static const double cpu_margins[] = {INFINITY, 4, 1.5, 1.25},
                        gpu_margins[] = {1.3, 1.15, 1.1, 1.05};
    double margin =
        (tfk_device_is_cpu(&bench->device) ? cpu_margins : gpu_margins)[samples < 3 ? samples : 3];
    return leader_ms > 0 && fastest_ms > margin * leader_ms;
}

/* The checked run has served as the warm-up, and took `first_ms`. */
static tfk_status take_samples(tfk_bench *bench, tfk_candidate *candidate, double first_ms,
                               double leader_ms, tfk_response *trial, tfk_error *err) {
    size_t repeats = bench->setup.repeats;
    size_t most = repeats ? repeats : MAX_SAMPLES;
    trial->samples_ms = calloc(most, sizeof *trial->samples_ms);
    if (!trial->samples_ms) return tfk_no_memory(err);
    if (repeats) leader_ms = NAN;
    if (first_ms > short_run_ms && clearly_loses(bench, first_ms, 0, leader_ms) &&
        !bench->setup.observer) {
        trial->samples_ms[trial->sample_count++] = first_ms;
        return TFK_OK;
    }
    double started_ms = tfk_clock_ms(), fastest_ms = INFINITY;
    size_t batch = batch_for(bench, first_ms);
    while (trial->sample_count < most) {
        double time_ms;
        TFK_TRY(observed_sample(bench, candidate, batch, &time_ms, err));
        /* The first run made it look longer than it is; this sample only finds the batch. */
        if (!trial->sample_count && batch_for(bench, time_ms) > 2 * batch) {
            batch = batch_for(bench, time_ms);
            continue;
        }
        trial->samples_ms[trial->sample_count++] = time_ms;
        fastest_ms = fmin(fastest_ms, time_ms);
        bool long_enough =
            trial->sample_count >= MIN_SAMPLES && tfk_clock_ms() - started_ms > trial_budget_ms;
        if (clearly_loses(bench, fastest_ms, trial->sample_count, leader_ms) ||
            (long_enough && !repeats))
            break;
    }
    return check_again(bench, candidate, err);
}

/* Of an even count the lower middle, again because noise only adds. */
static tfk_status summarise(tfk_response *trial, tfk_error *err) {
    size_t count = trial->sample_count;
    double *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted) return tfk_no_memory(err);
    tfk_sort(memcpy(sorted, trial->samples_ms, count * sizeof *sorted), count);
    trial->time_ms = sorted[(count - 1) / 2];
    free(sorted);
    return TFK_OK;
}

tfk_status tfk_measure_trial(tfk_bench *bench, tfk_candidate *candidate, double leader_ms,
                             tfk_response *trial, tfk_error *err) {
    double started_ms = tfk_clock_ms(), first_ms = 0;
    tfk_status status = sample(bench, candidate, 1, &first_ms, err);
    if (!status) status = check(bench, candidate, err);
    double checked_ms = tfk_clock_ms();
    TFK_TRY(tfk_figures_set(&candidate->figures, "check_ms", checked_ms - started_ms, err));
    TFK_TRY(status);
    TFK_TRY(take_samples(bench, candidate, first_ms, leader_ms, trial, err));
    TFK_TRY(summarise(trial, err));
    if (bench->setup.energy) TFK_TRY(tfk_measure_energy(bench, candidate, trial->time_ms, err));
    return tfk_figures_set(&candidate->figures, "timing_ms", tfk_clock_ms() - checked_ms, err);
}

static void find_interval(const tfk_response *turns, size_t place, size_t count, double *low,
                          double *high) {
    double own[MAX_ROUNDS];
    size_t rounds = turns->sample_count / count;
    for (size_t round = 0; round < rounds; round++)
        own[round] = turns->samples_ms[round * count + place];
    tfk_sort(own, rounds);
    tfk_median_interval(own, rounds, low, high);
}

/* Whether the median of each candidate is known exactly enough, or is known to lose. */
static bool fastest_is_settled(const tfk_response *turns, size_t count) {
    double leader_ms = INFINITY, best_in_doubt_ms = INFINITY, low, high;
    for (size_t i = 0; i < count; i++) {
        find_interval(turns, i, count, &low, &high);
        leader_ms = fmin(leader_ms, high);
        if (high > low * (1 + exact_enough)) best_in_doubt_ms = fmin(best_in_doubt_ms, low);
    }
    return best_in_doubt_ms > leader_ms * (1 + clearly_behind);
}

/* Other programs can slow a CPU evenly for a while, so there steady samples prove little. */
static bool enough_rounds(const tfk_bench *bench, const tfk_response *turns, size_t count,
                          size_t rounds, double spent_ms, bool briefly) {
    if (rounds < MIN_SAMPLES || (rounds < bench->setup.repeats && !briefly)) return false;
    if (briefly || rounds >= MAX_ROUNDS || spent_ms > 10000) return true;
    if (tfk_device_is_cpu(&bench->device)) return rounds >= MIN_ROUNDS && spent_ms > 750;
    return (rounds >= MIN_ROUNDS && spent_ms > 150) ||
           (rounds >= ROUNDS_TO_SETTLE && !bench->setup.time_all &&
            fastest_is_settled(turns, count));
}

/* Nobody could be blamed for damage from the turns, so the inputs are laid again first. */
static tfk_status check_after_turns(tfk_bench *bench, tfk_candidate *candidates, size_t count,
                                    tfk_error *err) {
    if (!bench->slot_count) return TFK_OK;
    TFK_TRY(tfk_bench_repair(bench, err));
    for (size_t i = 0; i < count; i++) {
        double unused_ms;
        TFK_TRY(sample(bench, &candidates[i], 1, &unused_ms, err));
        TFK_TRY(check_again(bench, &candidates[i], err));
    }
    return TFK_OK;
}

tfk_status tfk_measure_in_turns(tfk_bench *bench, tfk_candidate *candidates, size_t count,
                                bool briefly, tfk_response *out, tfk_error *err) {
    /* One batch size for all, so that what a batch costs beyond its runs weighs on all alike. */
    double shortest_ms = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double time_ms = 0;
        TFK_TRY(sample(bench, &candidates[i], 1, &time_ms, err));
        if (time_ms < short_run_ms) TFK_TRY(sample(bench, &candidates[i], 1, &time_ms, err));
        shortest_ms = fmin(shortest_ms, time_ms);
    }
    size_t batch = batch_for(bench, shortest_ms);
    out->samples_ms =
        calloc((MAX_ROUNDS + bench->setup.repeats) * count + 1, sizeof *out->samples_ms);
    if (!out->samples_ms) return tfk_no_memory(err);
    double started_ms = tfk_clock_ms();
    for (size_t round = 0;
         !enough_rounds(bench, out, count, round, tfk_clock_ms() - started_ms, briefly); round++) {
        for (size_t turn = 0; turn < count; turn++) {
            /* Each round starts one further, so nobody always has the same place. */
            size_t i = (round + turn) % count;
            TFK_TRY(undisturbed_sample(bench, &candidates[i], batch,
                                       &out->samples_ms[round * count + i], err));
        }
        out->sample_count += count;
    }
    if (briefly) return TFK_OK;
    tfk_check_conditions(bench);
    return check_after_turns(bench, candidates, count, err);
}
