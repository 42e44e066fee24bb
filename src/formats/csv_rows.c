/* Gathers the cells that libcsv finds into rows. */
#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/csv.h"

typedef struct scanner {
    tfk_text bytes; /* the row's cells, each followed by a zero */
    tfk_csv_row row;
    size_t capacity;
    bool has_content, after_return;
    tfk_csv_visit *visit;
    void *context;
    tfk_status status;
    tfk_error *err;
} scanner;

static int is_space(unsigned char byte) {
    return byte == ' ';
}

static int is_space_or_tab(unsigned char byte) {
    return byte == ' ' || byte == '\t';
}

static bool is_utf8(const char *bytes, size_t size) {
    size_t at = 0;
    while (at < size && (unsigned char)bytes[at] < 128) at++;
    if (at == size) return true;
    json_t *string = json_stringn(bytes, size);
    json_decref(string);
    return string != NULL;
}

static void add_cell(void *bytes, size_t size, void *context) {
    scanner *scan = context;
    if (scan->status) return;
    if (size && (memchr(bytes, 0, size) || !is_utf8(bytes, size))) {
        scan->status =
            tfk_fail(scan->err, TFK_INVALID, "it is not UTF-8 text; save the file as CSV in UTF-8");
    } else if (++scan->row.count > TFK_MAX_FIELDS) {
        scan->status = tfk_fail(scan->err, TFK_INVALID, "it has over %d cells", TFK_MAX_FIELDS);
    }
    scan->has_content |= size > 0;
    tfk_text_add_bytes(&scan->bytes, bytes, size);
    tfk_text_add_bytes(&scan->bytes, "", 1);
}

static tfk_status visit_row(scanner *scan) {
    tfk_csv_row *row = &scan->row;
    if (scan->bytes.failed || !TFK_RESERVE(row->cells, scan->capacity, row->count))
        return tfk_no_memory(scan->err);
    const char *cell = scan->bytes.data;
    for (size_t i = 0; i < row->count; i++, cell += strlen(cell) + 1) row->cells[i] = cell;
    return scan->visit(scan->context, row, scan->err);
}

static void end_row(int ending, void *context) {
    scanner *scan = context;
    bool second_half_of_crlf = scan->after_return && ending == '\n' && scan->row.count == 0;
    scan->after_return = ending == '\r';
    if (scan->status || second_half_of_crlf) return;
    scan->row.ended = ending != -1;
    if (scan->has_content) scan->status = visit_row(scan);
    if (scan->status) return;
    scan->row.number++;
    scan->row.count = scan->bytes.size = 0;
    scan->has_content = false;
}

static tfk_status parse_block(struct csv_parser *parser, const tfk_input *input, scanner *scan) {
    size_t size = (size_t)(input->end - input->at);
    if (csv_parse(parser, input->at, size, add_cell, end_row, scan) != size)
        return tfk_no_memory(scan->err);
    if (scan->status) return scan->status;
    if ((csv_get_buffer_size(parser) + scan->bytes.size) >> 20 < TFK_MAX_RECORD_MIB) return TFK_OK;
    return tfk_fail(scan->err, TFK_INVALID, "it is longer than %d MiB; is a quote left open?",
                    TFK_MAX_RECORD_MIB);
}

tfk_status tfk_csv_scan(tfk_input *input, char separator, bool first_block_only,
                        tfk_csv_visit *visit, void *context, tfk_error *err) {
    TFK_TRY(tfk_input_rewind(input, err));
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, separator == '\t' ? is_space : is_space_or_tab);
    csv_set_blk_size(&parser, 1 << 16);
    scanner scan = {.row.number = 1, .visit = visit, .context = context, .err = err};
    while (!scan.status && input->at < input->end) {
        scan.status = parse_block(&parser, input, &scan);
        if (first_block_only) break;
        if (!scan.status) scan.status = tfk_input_next(input, err);
    }
    csv_fini(&parser, add_cell, end_row, &scan);
    if (scan.status) tfk_error_prefix(err, "row %zu", scan.row.number);
    csv_free(&parser);
    tfk_text_clear(&scan.bytes);
    free(scan.row.cells);
    return scan.status;
}
