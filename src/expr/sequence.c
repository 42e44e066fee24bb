/* Python's operations on lists, tuples, sets, ranges and strings. */
#include <string.h>

#include "expr/item.h"

/* Memory counts as work, so that one limit bounds both. */
enum { BYTES_PER_STEP = 4 };

static void *allocate(tfk_machine *machine, size_t size, tfk_item *fault) {
    if (!tfk_machine_spend(machine, size / BYTES_PER_STEP)) {
        *fault = item_too_much_work();
        return NULL;
    }
    *fault = (tfk_item){ITEM_NO_MEMORY, 0, {.string = "out of memory"}};
    return tfk_arena_take(&machine->arena, size);
}

static tfk_item_kind python_type(tfk_item item) {
    return item.kind == ITEM_BOUND_LIST ? ITEM_LIST : item.kind;
}

static bool is_list_or_tuple(tfk_item item) {
    return python_type(item) == ITEM_LIST || item.kind == ITEM_TUPLE;
}

tfk_item tfk_sequence_at(tfk_item sequence, size_t index) {
    if (sequence.kind == ITEM_BOUND_LIST) return item_from_value(sequence.as.values[index]);
    const tfk_item *items = sequence.as.items;
    if (sequence.kind != ITEM_RANGE) return items[index];
    return item_int((int64_t)((uint64_t)items[0].as.integer + index * items[1].as.integer));
}

tfk_item tfk_sequence_create(tfk_machine *machine, tfk_item_kind kind, size_t count,
                             tfk_item **items) {
    tfk_item fault = item_beyond_limit("a list has more than 1048576 items");
    *items = count > TFK_MAX_LIST_LENGTH ? NULL : allocate(machine, count * sizeof **items, &fault);
    return *items ? (tfk_item){kind, (uint32_t)count, {.items = *items}} : fault;
}

tfk_item tfk_sequence_copy(tfk_machine *machine, tfk_item_kind kind, tfk_item from,
                           tfk_item **items) {
    *items = NULL;
    if (!item_is_sequence(from)) return item_raised("a list is needed, not a single value");
    tfk_item copy = tfk_sequence_create(machine, kind, from.count, items);
    for (size_t i = 0; *items && i < from.count; i++) (*items)[i] = tfk_sequence_at(from, i);
    return copy;
}

tfk_item tfk_sequence_distinct(tfk_machine *machine, tfk_item from) {
    tfk_item *items;
    tfk_item set = tfk_sequence_copy(machine, ITEM_SET, from, &items);
    if (!items) return set;
    set.count = 0;
    for (size_t i = 0; i < from.count; i++) {
        tfk_item seen = tfk_sequence_contains(machine, set, items[i]);
        if (item_is_fault(seen)) return seen;
        if (!seen.as.integer) items[set.count++] = items[i];
    }
    return set;
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t distance(int64_t a, int64_t b) {
    return a < b ? (uint64_t)b - (uint64_t)a : (uint64_t)a - (uint64_t)b;
}

tfk_item tfk_sequence_range(tfk_machine *machine, int64_t start, int64_t stop, int64_t step) {
    if (step == 0) return item_raised("the step must not be zero");
    bool empty = step > 0 ? start >= stop : start <= stop;
    uint64_t count = empty ? 0 : (distance(start, stop) - 1) / magnitude(step) + 1;
    if (count > UINT32_MAX) return item_beyond_limit("a range has 2**32 items or more");
    tfk_item *items;
    tfk_item range = tfk_sequence_create(machine, ITEM_RANGE, 2, &items);
    if (!items) return range;
    items[0] = item_int(start);
    items[1] = item_int(step);
    range.count = (uint32_t)count;
    return range;
}

static tfk_item not_indexable(tfk_item item) {
    if (item.kind == ITEM_STRING) return item_beyond_limit("strings cannot be indexed");
    return item_raised("only a list, tuple or range can be indexed");
}

tfk_item tfk_sequence_index(tfk_item sequence, tfk_item index) {
    if (!item_is_sequence(sequence) || sequence.kind == ITEM_SET) return not_indexable(sequence);
    if (!item_is_whole(index)) return item_raised("an index must be an integer");
    int64_t at = index.as.integer + (index.as.integer < 0 ? (int64_t)sequence.count : 0);
    if (at < 0 || at >= sequence.count) return item_raised("index out of range");
    return tfk_sequence_at(sequence, (size_t)at);
}

static int64_t slice_bound(tfk_item bound, int64_t count, bool backwards, int64_t absent) {
    if (!item_is_whole(bound)) return absent;
    int64_t at = bound.as.integer + (bound.as.integer < 0 ? count : 0);
    if (at < 0) return backwards ? -1 : 0;
    return at < count ? at : count - backwards;
}

tfk_item tfk_sequence_slice(tfk_machine *machine, tfk_item sequence, const tfk_item *bounds) {
    if (!item_is_sequence(sequence) || sequence.kind == ITEM_SET) return not_indexable(sequence);
    for (size_t i = 0; i < 3; i++) {
        if (!item_is_whole(bounds[i]) && bounds[i].kind != ITEM_TUPLE)
            return item_raised("an index must be an integer");
    }
    int64_t count = sequence.count, step = item_is_whole(bounds[2]) ? bounds[2].as.integer : 1;
    int64_t start = slice_bound(bounds[0], count, step < 0, step < 0 ? count - 1 : 0);
    int64_t stop = slice_bound(bounds[1], count, step < 0, step < 0 ? -1 : count);
    tfk_item indices = tfk_sequence_range(machine, start, stop, step);
    if (item_is_fault(indices)) return indices;
    tfk_item *items;
    tfk_item_kind kind = sequence.kind == ITEM_TUPLE ? ITEM_TUPLE : ITEM_LIST;
    tfk_item slice = tfk_sequence_copy(machine, kind, indices, &items);
    for (size_t i = 0; items && i < slice.count; i++)
        items[i] = tfk_sequence_at(sequence, (size_t)items[i].as.integer);
    return slice;
}

static bool range_contains(tfk_item range, int64_t number) {
    int64_t start = range.as.items[0].as.integer, step = range.as.items[1].as.integer;
    if (step > 0 ? number < start : number > start) return false;
    uint64_t offset = distance(start, number), stride = magnitude(step);
    return stride > 0 && offset % stride == 0 && offset / stride < range.count;
}

tfk_item tfk_sequence_contains(tfk_machine *machine, tfk_item sequence, tfk_item wanted) {
    if (sequence.kind == ITEM_STRING && wanted.kind == ITEM_STRING)
        return item_bool(strstr(sequence.as.string, wanted.as.string) != NULL);
    if (!item_is_sequence(sequence)) return item_raised("'in' needs a list on its right");
    if (sequence.kind == ITEM_RANGE && item_is_whole(wanted))
        return item_bool(range_contains(sequence, wanted.as.integer));
    for (size_t i = 0; i < sequence.count; i++) {
        if (!tfk_machine_spend(machine, 1)) return item_too_much_work();
        tfk_item equal = tfk_item_binary(machine, OP_EQUAL, tfk_sequence_at(sequence, i), wanted);
        if (item_is_fault(equal) || equal.as.integer) return equal;
    }
    return item_bool(false);
}

tfk_item tfk_string_join(tfk_machine *machine, const char *first, const char *second) {
    tfk_item fault;
    char *joined = allocate(machine, strlen(first) + strlen(second) + 1, &fault);
    if (!joined) return fault;
    stpcpy(stpcpy(joined, first), second);
    return (tfk_item){ITEM_STRING, 1, {.string = joined}};
}

/* The first items that differ decide, else the lengths. */
static tfk_item compare_sequences(tfk_machine *machine, tfk_op op, tfk_item a, tfk_item b) {
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        if (!tfk_machine_spend(machine, 1)) return item_too_much_work();
        tfk_item left = tfk_sequence_at(a, i), right = tfk_sequence_at(b, i);
        tfk_item equal = tfk_item_binary(machine, OP_EQUAL, left, right);
        if (item_is_fault(equal)) return equal;
        if (equal.as.integer) continue;
        if (op == OP_EQUAL || op == OP_UNEQUAL) return item_bool(op == OP_UNEQUAL);
        return tfk_item_binary(machine, op, left, right);
    }
    return tfk_item_binary(machine, op, item_int(a.count), item_int(b.count));
}

static tfk_item compare(tfk_machine *machine, tfk_op op, tfk_item a, tfk_item b) {
    if (python_type(a) != python_type(b)) {
        if (op == OP_EQUAL || op == OP_UNEQUAL) return item_bool(op == OP_UNEQUAL);
        return item_raised("values of different types have no order");
    }
    if (a.kind != ITEM_STRING) return compare_sequences(machine, op, a, b);
    return tfk_item_binary(machine, op, item_int(strcmp(a.as.string, b.as.string)), item_int(0));
}

static tfk_item concatenate(tfk_machine *machine, tfk_item a, tfk_item b) {
    tfk_item *items;
    tfk_item both = tfk_sequence_create(machine, python_type(a), (size_t)a.count + b.count, &items);
    for (size_t i = 0; items && i < both.count; i++)
        items[i] = i < a.count ? tfk_sequence_at(a, i) : tfk_sequence_at(b, i - a.count);
    return both;
}

static tfk_item repeat(tfk_machine *machine, tfk_item sequence, int64_t times) {
    size_t count;
    if (__builtin_mul_overflow(times < 0 ? 0 : times, sequence.count, &count)) count = SIZE_MAX;
    tfk_item *items;
    tfk_item repeated = tfk_sequence_create(machine, python_type(sequence), count, &items);
    for (size_t i = 0; items && i < count; i++)
        items[i] = tfk_sequence_at(sequence, i % sequence.count);
    return repeated;
}

static size_t string_length(tfk_item item) {
    return item.kind == ITEM_STRING ? strlen(item.as.string) : 0;
}

tfk_item tfk_sequence_binary(tfk_machine *machine, tfk_op op, tfk_item a, tfk_item b) {
    if (!tfk_machine_spend(machine, (string_length(a) + string_length(b)) / BYTES_PER_STEP))
        return item_too_much_work();
    if (op == OP_IN || op == OP_NOT_IN) {
        tfk_item found = tfk_sequence_contains(machine, b, a);
        return op == OP_IN || item_is_fault(found) ? found : item_bool(!found.as.integer);
    }
    if (a.kind == ITEM_SET && b.kind == ITEM_SET)
        return item_beyond_limit("operators between sets are not supported");
    if (op >= OP_EQUAL) return compare(machine, op, a, b);
    if (op == OP_ADD && python_type(a) == python_type(b)) {
        if (a.kind == ITEM_STRING) return tfk_string_join(machine, a.as.string, b.as.string);
        if (is_list_or_tuple(a)) return concatenate(machine, a, b);
    }
    if (op == OP_MULTIPLY && (item_is_whole(a) || item_is_whole(b))) {
        tfk_item sequence = item_is_whole(a) ? b : a, times = item_is_whole(a) ? a : b;
        if (is_list_or_tuple(sequence)) return repeat(machine, sequence, times.as.integer);
        if (sequence.kind == ITEM_STRING) return item_beyond_limit("strings cannot be repeated");
    }
    return item_raised("an operator does not apply to the types of its operands");
}
