#include "search/counters/bottlenecks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A GPU hides latency with about this many threads for each core. */
static const double threads_per_core = 5;

/* FP32 cores, from the throughput table of the CUDA C++ Programming Guide. Every generation since
 * 8.6 has 128, which is also the best guess for a device that is not known. */
static double cores_of(const char *architecture) {
    long version = strncmp(architecture, "sm_", 3) == 0 ? strtol(architecture + 3, NULL, 10) : 0;
    if (version >= 30 && version < 50) return 192;
    return version == 60 || (version >= 70 && version <= 80) ? 64 : 128;
}

tfk_gpu_shape tfk_gpu_shape_of(const tfk_device *device) {
    if (!device) return (tfk_gpu_shape){0, cores_of("")};
    return (tfk_gpu_shape){(double)device->compute_units, cores_of(device->architecture)};
}

/* Into [0, 1]. NaN, which a missing counter or 0 / 0 leaves, becomes 0. */
static double unit_range(double value) {
    return value > 0 ? fmin(value, 1) : 0;
}

static double above(double value, double threshold) {
    return unit_range((value - threshold) / (1 - threshold));
}

/* Divides a memory's use between its reads and its writes. */
static void split_use(double use, double reads, double writes, double *read, double *write) {
    *read = unit_range(use * reads / (reads + writes));
    *write = unit_range(use * writes / (reads + writes));
}

double tfk_local_share(const tfk_profile *profile) {
    const double *of = profile->of;
    if (!isnan(of[TFK_LOCAL_SHARE])) return of[TFK_LOCAL_SHARE];
    /* L1 writes through, so every local write also reaches L2. */
    return unit_range(of[TFK_LOCAL_WRITES] / of[TFK_L2_WRITES]);
}

static void find_memory(const tfk_profile *profile, tfk_bottlenecks *out) {
    const double *of = profile->of;
    split_use(of[TFK_DRAM_USE], of[TFK_DRAM_READS], of[TFK_DRAM_WRITES], &out->dram_read,
              &out->dram_write);
    split_use(of[TFK_L2_USE], of[TFK_L2_READS], of[TFK_L2_WRITES], &out->l2_read, &out->l2_write);
    split_use(of[TFK_SHARED_USE], of[TFK_SHARED_READS], of[TFK_SHARED_WRITES], &out->shared_read,
              &out->shared_write);
    out->texture = unit_range(of[TFK_TEXTURE_USE]);
    double busiest = fmax(of[TFK_DRAM_USE], fmax(of[TFK_L2_USE], of[TFK_TEXTURE_USE]));
    out->local = unit_range(tfk_local_share(profile) * busiest);
}

static void find_parallelism(const double *of, tfk_gpu_shape gpu, tfk_bottlenecks *out) {
    out->occupancy = unit_range(1 - of[TFK_OCCUPANCY]);
    out->idle = unit_range(1 - of[TFK_ACTIVITY]);
    if (!(gpu.multiprocessors > 0)) return;
    double waves = ceil(of[TFK_BLOCKS] / gpu.multiprocessors);
    out->tail = unit_range(1 - of[TFK_BLOCKS] / (waves * gpu.multiprocessors));
    double enough = threads_per_core * gpu.cores_per_multiprocessor * gpu.multiprocessors;
    out->few_threads = unit_range(1 - of[TFK_THREADS] / enough);
}

double tfk_instruction_share(const tfk_profile *profile, tfk_counter counter) {
    const double *of = profile->of;
    double lanes = 32 * (of[TFK_WARP_EFFICIENCY] > 0 ? of[TFK_WARP_EFFICIENCY] : 1);
    if (!(of[TFK_WARP_INSTRUCTIONS] > 0)) return 0;
    return unit_range(of[counter] / (lanes * of[TFK_WARP_INSTRUCTIONS]));
}

static void find_instructions(const tfk_profile *profile, double threshold, tfk_bottlenecks *out) {
    const double *of = profile->of;
    /* Since Volta a warp holds most pipes for two cycles, so one class alone fills at most half the
     * issue slots. Only the older chips' profiler reports the local share. */
    double slots_for_a_class = isnan(of[TFK_LOCAL_SHARE]) ? 0.5 : 1;
    double pressure = unit_range(of[TFK_ISSUE_USE] / slots_for_a_class);
    out->special_unit = unit_range(of[TFK_SPECIAL_USE]);
    out->texture_unit = unit_range(of[TFK_TEXTURE_UNIT_USE]);
    double dominant = out->special_unit;
    for (int i = 0; i < TFK_INSTRUCTION_CLASSES; i++) {
        double share = tfk_instruction_share(profile, TFK_FIRST_INSTRUCTION_CLASS + i);
        out->instructions[i] = share * pressure;
        dominant = fmax(dominant, share);
    }
    /* The FP64 pipe of a consumer card is full long before the issue slots are. */
    double *fp64 = &out->instructions[TFK_FP64_INSTRUCTIONS - TFK_FIRST_INSTRUCTION_CLASS];
    *fp64 = fmax(*fp64, of[TFK_FP64_USE]);
    out->issue_rate = unit_range(of[TFK_ISSUE_USE]);
    out->issue_gaps = unit_range(1 - of[TFK_ISSUE_USE]) * above(dominant, threshold);
}

static double find_headroom(const double *of) {
    double busiest = of[TFK_TEXTURE_USE];
    for (tfk_counter c = TFK_FP32_USE; c <= TFK_ISSUE_USE; c++) busiest = fmax(busiest, of[c]);
    if (!isnan(of[TFK_ACTIVITY])) busiest *= of[TFK_ACTIVITY];
    busiest = fmax(fmax(busiest, of[TFK_SHARED_USE]), fmax(of[TFK_DRAM_USE], of[TFK_L2_USE]));
    return 1 - unit_range(busiest);
}

tfk_bottlenecks tfk_find_bottlenecks(const tfk_profile *profile, tfk_gpu_shape gpu,
                                     double threshold) {
    tfk_bottlenecks found = {.headroom = find_headroom(profile->of)};
    find_memory(profile, &found);
    find_parallelism(profile->of, gpu, &found);
    find_instructions(profile, threshold, &found);
    return found;
}

tfk_changes tfk_wanted_changes(const tfk_bottlenecks *found, double threshold) {
    tfk_changes changes = {{
        [TFK_DRAM_READS] = -found->dram_read,
        [TFK_DRAM_WRITES] = -found->dram_write,
        [TFK_L2_READS] = -found->l2_read,
        [TFK_L2_WRITES] = -found->l2_write,
        [TFK_TEXTURE_READS] = -fmax(found->texture, found->texture_unit),
        [TFK_LOCAL_READS] = -found->local,
        [TFK_LOCAL_WRITES] = -found->local,
        [TFK_SHARED_READS] = -found->shared_read,
        [TFK_SHARED_WRITES] = -found->shared_write,
        [TFK_WARP_INSTRUCTIONS] = -found->issue_rate,
        [TFK_ISSUE_USE] = found->issue_gaps,
        [TFK_ACTIVITY] = found->idle,
        [TFK_THREADS] = found->few_threads,
        /* More parallelism helps only as far as no unit is full already. */
        [TFK_BLOCKS] = found->tail * found->headroom,
        [TFK_OCCUPANCY] = found->occupancy * found->headroom,
    }};
    for (int i = 0; i < TFK_INSTRUCTION_CLASSES; i++)
        changes.of[TFK_FIRST_INSTRUCTION_CLASS + i] = -above(found->instructions[i], threshold);
    return changes;
}

tfk_counter_set tfk_changes_counters(const tfk_changes *changes) {
    tfk_counter_set counters = 0;
    for (tfk_counter c = 0; c < TFK_COUNTER_COUNT; c++)
        if (changes->of[c] != 0) counters |= TFK_COUNTER_BIT(c);
    return counters;
}

double tfk_score_change(const tfk_changes *changes, const tfk_profile *from,
                        const tfk_profile *to) {
    double score = 0;
    for (tfk_counter c = 0; c < TFK_COUNTER_COUNT; c++) {
        double sum = to->of[c] + from->of[c];
        if (sum > 0) score += changes->of[c] * (to->of[c] - from->of[c]) / sum;
    }
    return score;
}
