/* The part of CUPTI's binary interface that we use, as of CUDA 12.6, which brought the range
 * profiler. Each call takes one struct that starts with its own size, so later releases accept
 * these layouts too. */
#ifndef TFK_BACKEND_CUDA_CUPTI_API_H
#define TFK_BACKEND_CUDA_CUPTI_API_H

#include "base/error.h"

typedef struct tfk_cupti_head {
    size_t size;
    void *reserved;
} tfk_cupti_head;

/* The size that CUPTI expects ends with the last field, without the padding after it. */
#define TFK_CUPTI_HEAD(type, last)                                                                 \
    { offsetof(type, last) + sizeof((type *)0)->last, NULL }

enum { TFK_CUPTI_AUTO_RANGE = 1, TFK_CUPTI_USER_REPLAY = 3, TFK_CUPTI_RANGE_PROFILER = 0 };

/* For the calls that take nothing but the profiler or the host object. */
typedef struct tfk_cupti_object {
    tfk_cupti_head head;
    void *object;
} tfk_cupti_object;

/* For those that take such an object or a context, a size and a buffer. */
typedef struct tfk_cupti_image {
    tfk_cupti_head head;
    void *object;
    size_t size;
    uint8_t *bytes;
} tfk_cupti_image;

typedef struct tfk_cupti_chip_name {
    tfk_cupti_head head;
    size_t device;
    const char *name;
} tfk_cupti_chip_name;

typedef struct tfk_cupti_host_initialize {
    tfk_cupti_head head;
    int profiler_type;
    const char *chip;
    const uint8_t *availability;
    void *host;
} tfk_cupti_host_initialize;

typedef struct tfk_cupti_properties {
    tfk_cupti_head head;
    void *host;
    const char *metric, *description, *hardware_unit, *dimension;
    int type;
} tfk_cupti_properties;

typedef struct tfk_cupti_add_metrics {
    tfk_cupti_head head;
    void *host;
    const char **metrics;
    size_t count;
} tfk_cupti_add_metrics;

typedef struct tfk_cupti_evaluate {
    tfk_cupti_head head;
    void *host;
    const uint8_t *data;
    size_t data_size, range;
    const char **metrics;
    size_t count;
    double *values;
} tfk_cupti_evaluate;

typedef struct tfk_cupti_enable {
    tfk_cupti_head head;
    void *context, *profiler;
} tfk_cupti_enable;

typedef struct tfk_cupti_data_size {
    tfk_cupti_head head;
    void *profiler;
    const char **metrics;
    size_t count, max_ranges;
    uint32_t max_range_nodes;
    size_t size;
} tfk_cupti_data_size;

typedef struct tfk_cupti_set_config {
    tfk_cupti_head head;
    void *profiler;
    size_t config_size;
    const uint8_t *config;
    size_t data_size;
    uint8_t *data;
    int range_mode, replay_mode;
    size_t max_ranges;
    uint16_t nesting_levels, min_nesting_level;
    size_t pass;
    uint16_t target_nesting_level;
} tfk_cupti_set_config;

typedef struct tfk_cupti_stop {
    tfk_cupti_head head;
    void *profiler;
    size_t pass, target_nesting_level;
    uint8_t all_passes_submitted;
} tfk_cupti_stop;

typedef struct tfk_cupti_decode {
    tfk_cupti_head head;
    void *profiler;
    size_t ranges_dropped;
} tfk_cupti_decode;

typedef struct tfk_cupti_data_info {
    tfk_cupti_head head;
    const uint8_t *data;
    size_t data_size, ranges;
} tfk_cupti_data_info;

#define TFK_CUPTI_FUNCTIONS(X)                                                                     \
    X(cuptiProfilerInitialize)                                                                     \
    X(cuptiDeviceGetChipName)                                                                      \
    X(cuptiProfilerGetCounterAvailability)                                                         \
    X(cuptiProfilerHostInitialize)                                                                 \
    X(cuptiProfilerHostDeinitialize)                                                               \
    X(cuptiProfilerHostGetMetricProperties)                                                        \
    X(cuptiProfilerHostConfigAddMetrics)                                                           \
    X(cuptiProfilerHostGetConfigImageSize)                                                         \
    X(cuptiProfilerHostGetConfigImage)                                                             \
    X(cuptiProfilerHostEvaluateToGpuValues)                                                        \
    X(cuptiRangeProfilerEnable)                                                                    \
    X(cuptiRangeProfilerDisable)                                                                   \
    X(cuptiRangeProfilerGetCounterDataSize)                                                        \
    X(cuptiRangeProfilerCounterDataImageInitialize)                                                \
    X(cuptiRangeProfilerSetConfig)                                                                 \
    X(cuptiRangeProfilerStart)                                                                     \
    X(cuptiRangeProfilerStop)                                                                      \
    X(cuptiRangeProfilerDecodeData)                                                                \
    X(cuptiRangeProfilerGetCounterDataInfo)

typedef struct tfk_cupti_api {
#define TFK_CUPTI_MEMBER(name) int (*(name))(void *parameters);
    TFK_CUPTI_FUNCTIONS(TFK_CUPTI_MEMBER)
#undef TFK_CUPTI_MEMBER
    int (*cuptiGetResultString)(int result, const char **text);
} tfk_cupti_api;

/* TFK_UNAVAILABLE, with the fix. The library stays loaded: it has hooked itself into the driver. */
tfk_status tfk_cupti_api_load(tfk_cupti_api *api, tfk_error *err);

/* TFK_UNAVAILABLE, with the fix, for a refusal that a new process would meet again; else TFK_IO. */
tfk_status tfk_cupti_check(const tfk_cupti_api *api, int result, const char *call, tfk_error *err);

#endif
