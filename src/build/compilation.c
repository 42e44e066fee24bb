#include "build/compilation.h"

static void wire_entry(tfk_wire *wire, void *value) {
    tfk_entry *entry = value;
    tfk_wire_string(wire, &entry->name);
    tfk_wire_string(wire, &entry->passing);
    TFK_WIRE(wire, entry->operand_count);
    TFK_WIRE(wire, entry->blocks);
    TFK_WIRE(wire, entry->threads);
    TFK_WIRE(wire, entry->dimensions);
}

void tfk_wire_compilation(tfk_wire *wire, void *value) {
    tfk_compilation *unit = value;
    const char **strings[] = {&unit->source, &unit->folder, &unit->compiler, &unit->architecture};
    for (size_t i = 0; i < TFK_COUNT(strings); i++) tfk_wire_string(wire, strings[i]);
    tfk_strings *lists[] = {&unit->options, &unit->command, &unit->environment};
    for (size_t i = 0; i < TFK_COUNT(lists); i++) tfk_wire_strings(wire, lists[i]);
    TFK_WIRE_LIST(wire, unit->entries, unit->entry_count, wire_entry);
    TFK_WIRE(wire, unit->language);
    TFK_WIRE(wire, unit->includes);
}

void tfk_wire_binary(tfk_wire *wire, void *value) {
    tfk_binary *binary = value;
    tfk_wire_text(wire, &binary->code);
    tfk_wire_text(wire, &binary->log);
    tfk_wire_figures(wire, &binary->figures);
    TFK_WIRE(wire, binary->suits_bundles);
}

void tfk_wire_bundle_code(tfk_wire *wire, void *value) {
    tfk_bundle_code *code = value;
    for (size_t i = 0; i < TFK_MAX_BUNDLE; i++) tfk_wire_text(wire, &code->heads[i]);
    tfk_wire_text(wire, &code->common);
}
