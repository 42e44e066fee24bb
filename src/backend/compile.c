#include "backend/compile.h"

#include <string.h>
#include <time.h>

#include "base/file.h"
#include "build/cache.h"

enum { MAX_LOG_BYTES = 1 << 14 };

void tfk_wire_build_request(tfk_wire *wire, void *value) {
    tfk_build_request *request = value;
    tfk_wire_compilation(wire, &request->unit);
    tfk_wire_strings(wire, &request->watched);
    TFK_WIRE_LIST(wire, request->named, request->named_count, tfk_wire_compilation);
    TFK_WIRE_REST(wire, request, watched_stamp);
}

void tfk_wire_build_reply(tfk_wire *wire, void *value) {
    tfk_build_reply *reply = value;
    tfk_wire_binary(wire, &reply->binary);
    tfk_wire_strings(wire, &reply->headers.own);
    tfk_wire_strings(wire, &reply->headers.system);
    TFK_WIRE(wire, reply->headers.complete);
    TFK_WIRE_REST(wire, reply, status);
}

void tfk_wire_build_requests(tfk_wire *wire, void *value) {
    tfk_build_requests *requests = value;
    TFK_WIRE_LIST(wire, requests->items, requests->count, tfk_wire_build_request);
}

void tfk_wire_build_replies(tfk_wire *wire, void *value) {
    tfk_build_replies *replies = value;
    TFK_WIRE_LIST(wire, replies->items, replies->count, tfk_wire_build_reply);
}

/* The unit's `includes` stand for what its folder holds, so a copied problem keeps its key. */
static bool hash_without_folder(tfk_hash *key, tfk_compilation unit) {
    size_t length = strlen(unit.folder);
    for (size_t i = 0; i < unit.options.count; i++) {
        const char *option = unit.options.items[i];
        bool inside =
            strncmp(option, "-I", 2) == 0 && strncmp(option + 2, unit.folder, length) == 0;
        tfk_hash_add(key, &inside, sizeof inside);
        tfk_hash_add_text(key, inside ? option + 2 + length : option);
    }
    unit.folder = unit.source = NULL;
    unit.options = (tfk_strings){0};
    return tfk_hash_add_encoded(key, tfk_wire_compilation, &unit);
}

tfk_status tfk_build_request_init(tfk_build_request *request, tfk_compilation *unit,
                                  const tfk_device *device, tfk_hash versions, tfk_error *err) {
    *request = (tfk_build_request){.unit = *unit, .device = *device, .context = versions};
    bool generates = tfk_backend_generates(tfk_backend_for(unit->language), device);
    for (size_t i = 0; i < unit->entry_count && !generates; i++) {
        tfk_entry *entry = &unit->entries[i];
        *entry = (tfk_entry){entry->name, entry->operand_count, .passing = entry->passing};
    }
    *unit = (tfk_compilation){0};
    /* Another build may lay out its binaries otherwise. Stored trials outlive an upgrade. */
    const char *parts[] = {tfk_build_id(),       device->backend, device->name,
                           device->architecture, device->driver,  device->extensions};
    for (size_t i = 0; i < TFK_COUNT(parts); i++) tfk_hash_add_text(&request->context, parts[i]);
    request->kin = request->context;
    tfk_compilation without_entries = request->unit;
    without_entries.entry_count = 0;
    if (!hash_without_folder(&request->context, request->unit) ||
        !hash_without_folder(&request->kin, without_entries))
        return tfk_no_memory(err);
    request->key = request->context;
    tfk_hash_add_text(&request->key, request->unit.source);
    request->shared_key = request->key;
    return TFK_OK;
}

tfk_status tfk_name_compilers(const tfk_device *device, const tfk_compilation *units, size_t count,
                              tfk_text *versions, tfk_error *err) {
    for (size_t i = 0; i < count; i++) {
        const tfk_backend *backend = tfk_backend_for(units[i].language);
        if (backend->compiler_version)
            TFK_TRY(backend->compiler_version(device, &units[i], versions, err));
    }
    return TFK_OK;
}

static bool is_shared(const tfk_build_request *request) {
    return !tfk_hash_equal(request->key, request->shared_key);
}

/* A binary is kept under both keys, since those who only run a winner know just its own. */
static bool find_cached(const tfk_build_request *request, tfk_binary *binary) {
    if (tfk_cache_read(request->key, binary)) return true;
    if (!is_shared(request) || !tfk_cache_read(request->shared_key, binary))
        return request->may_bundle && tfk_cache_read_member(request->shared_key, binary);
    tfk_cache_write(request->key, binary);
    return true;
}

static bool headers_have_changed(const tfk_build_request *request) {
    return request->watched.count &&
           strcmp(tfk_files_stamp(&request->watched).text, request->watched_stamp.text) != 0;
}

static double cpu_ms(void) {
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return (double)spent.tv_sec * 1e3 + (double)spent.tv_nsec / 1e6;
}

static tfk_status build(const tfk_build_request *request, tfk_build_reply *out, tfk_error *err) {
    tfk_binary *binary = &out->binary;
    const tfk_backend *backend = tfk_backend_for(request->unit.language);
    out->cached = !backend->binary_names_folder && find_cached(request, binary);
    if (out->cached) return TFK_OK;
    double before_ms = cpu_ms();
    tfk_status status = backend->compile(&request->device, &request->unit, binary, err);
    out->cpu_ms = cpu_ms() - before_ms;
    if (headers_have_changed(request))
        return tfk_fail(err, TFK_INVALID,
                        "a file that the kernel includes changed during the run; the trials so far "
                        "are saved, so run it again");
    if (binary->log.size > MAX_LOG_BYTES) {
        binary->log.size = MAX_LOG_BYTES;
        tfk_text_add(&binary->log, "\n[...]\n");
    }
    if (binary->code.failed) return tfk_no_memory(err);
    if (status || backend->binary_names_folder) return status;
    tfk_cache_write(request->key, binary);
    if (is_shared(request)) tfk_cache_write(request->shared_key, binary);
    return TFK_OK;
}

static tfk_status answer(const tfk_build_request *request, tfk_build_reply *out, tfk_error *err) {
    const tfk_device *device = &request->device;
    if (request->named_count)
        return tfk_name_compilers(device, request->named, request->named_count, &out->binary.code,
                                  err);
    if (!request->lists_headers) return build(request, out, err);
    const tfk_backend *backend = tfk_backend_for(request->unit.language);
    return backend->list_headers ? backend->list_headers(device, &request->unit, &out->headers, err)
                                 : TFK_OK;
}

void tfk_compile(const tfk_build_request *request, tfk_build_reply *out) {
    tfk_error err;
    out->status = answer(request, out, &err);
    if (!out->status) return;
    tfk_text *log = &out->binary.log;
    tfk_text_clear(&out->binary.code);
    if (!tfk_is_fault(out->status)) tfk_text_clear(log);
    tfk_text_add(log, log->size && log->data[log->size - 1] != '\n' ? "\n" : "");
    tfk_text_add(log, err.message);
}

/* False if they must be compiled one by one, which also shows what is wrong. */
static bool build_together(const tfk_build_requests *requests, const size_t *members, size_t count,
                           tfk_build_reply *out) {
    const tfk_build_request *first = &requests->items[members[0]];
    const tfk_compilation *units[TFK_MAX_BUNDLE];
    tfk_hash keys[TFK_MAX_BUNDLE];
    for (size_t i = 0; i < count; i++) {
        units[i] = &requests->items[members[i]].unit;
        keys[i] = requests->items[members[i]].shared_key;
    }
    tfk_bundle_code code = {0};
    double before_ms = cpu_ms();
    bool built = tfk_backend_for(first->unit.language)
                     ->compile_bundle(&first->device, units, count, &code) &&
                 !code.common.failed && !headers_have_changed(first);
    for (size_t i = 0; i < count && built; i++) {
        tfk_build_reply *reply = &out[members[i]];
        reply->cpu_ms = (cpu_ms() - before_ms) / (double)count;
        reply->bundled = reply->binary.suits_bundles = true;
        tfk_text_add_bytes(&reply->binary.code, code.heads[i].data, code.heads[i].size);
        tfk_text_add_bytes(&reply->binary.code, code.common.data, code.common.size);
        built = !code.heads[i].failed && !reply->binary.code.failed;
    }
    if (built) tfk_cache_write_bundle(keys, count, &code);
    tfk_release(tfk_wire_bundle_code, &code);
    return built;
}

void tfk_compile_bundle(const tfk_build_requests *requests, tfk_build_reply *out) {
    size_t missing[TFK_MAX_BUNDLE], count = 0;
    for (size_t i = 0; i < requests->count; i++) {
        out[i].cached = requests->count > 1 && find_cached(&requests->items[i], &out[i].binary);
        if (!out[i].cached) missing[count++] = i;
    }
    if (count == 1) tfk_compile(&requests->items[missing[0]], &out[missing[0]]);
    if (count < 2 || build_together(requests, missing, count, out)) return;
    for (size_t i = 0; i < count; i++) {
        tfk_release(tfk_wire_build_reply, &out[missing[i]]);
        out[missing[i]].declined = true;
    }
}
