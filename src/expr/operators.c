/* Python's operators on numbers. */
#include <math.h>

#include "expr/item.h"

static tfk_item division_by_zero(void) {
    return item_raised("division by zero");
}

static tfk_item real_power(double base, double exponent) {
    if (base == 0 && exponent < 0 && isfinite(exponent)) return division_by_zero();
    double result = pow(base, exponent);
    if (isfinite(result) || !isfinite(base) || !isfinite(exponent)) return item_float(result);
    return item_raised(isnan(result) ? "the power is not a real number" : "the power is too large");
}

static tfk_item whole_power(int64_t base, int64_t exponent) {
    if (exponent < 0) return real_power((double)base, (double)exponent);
    int64_t result = 1;
    for (; exponent; exponent >>= 1) {
        if ((exponent & 1) && __builtin_mul_overflow(result, base, &result)) return item_overflow();
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return item_overflow();
    }
    return item_int(result);
}

static tfk_item whole_shift(tfk_op op, int64_t a, int64_t bits) {
    if (bits < 0) return item_raised("negative shift count");
    if (op == OP_SHIFT_RIGHT) return item_int(a >> (bits < 63 ? bits : 63));
    if (a == 0) return item_int(0);
    int64_t result;
    if (bits > 63 || __builtin_mul_overflow(a, (uint64_t)1 << bits, &result))
        return item_overflow();
    return item_int(result);
}

static tfk_item whole_divide(tfk_op op, int64_t a, int64_t b) {
    if (b == 0) return division_by_zero();
    if (op == OP_DIVIDE) {
        /* Converting a longer integer to double would round it before the division does. */
        bool exact = a >> 53 == a >> 63 && b >> 53 == b >> 63;
        return item_float(exact ? (double)a / (double)b : (double)((long double)a / b));
    }
    if (b == -1) return op == OP_MODULO ? item_int(0) : tfk_item_unary(OP_NEGATE, item_int(a));
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return item_int(op == OP_MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up);
}

static tfk_item whole_binary(tfk_op op, tfk_item left, tfk_item right) {
    int64_t a = left.as.integer, b = right.as.integer, c;
    tfk_item_kind bits_kind = left.kind == right.kind ? left.kind : ITEM_INT;
    switch (op) {
    case OP_ADD: return __builtin_add_overflow(a, b, &c) ? item_overflow() : item_int(c);
    case OP_SUBTRACT: return __builtin_sub_overflow(a, b, &c) ? item_overflow() : item_int(c);
    case OP_MULTIPLY: return __builtin_mul_overflow(a, b, &c) ? item_overflow() : item_int(c);
    case OP_POWER: return whole_power(a, b);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return whole_shift(op, a, b);
    case OP_BIT_AND: return (tfk_item){bits_kind, 0, {.integer = a & b}};
    case OP_BIT_OR: return (tfk_item){bits_kind, 0, {.integer = a | b}};
    case OP_BIT_XOR: return (tfk_item){bits_kind, 0, {.integer = a ^ b}};
    case OP_EQUAL: return item_bool(a == b);
    case OP_UNEQUAL: return item_bool(a != b);
    case OP_LESS: return item_bool(a < b);
    case OP_LESS_EQUAL: return item_bool(a <= b);
    case OP_GREATER: return item_bool(a > b);
    case OP_GREATER_EQUAL: return item_bool(a >= b);
    default: return whole_divide(op, a, b);
    }
}

static tfk_item real_divide(tfk_op op, double a, double b) {
    if (b == 0) return division_by_zero();
    if (op == OP_DIVIDE) return item_float(a / b);
    double rest = fmod(a, b);
    bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
    if (op == OP_MODULO) return item_float(rounded_up ? rest + b : copysign(rest, b));
    /* Not floor(a / b), which makes 1 // 0.1 ten instead of nine. */
    double quotient = (a - rest) / b - rounded_up;
    if (quotient == 0) return item_float(copysign(0, a / b));
    return item_float(floor(quotient) + (quotient - floor(quotient) > 0.5));
}

/* Wide enough to compare any integer with any float exactly. */
static long double widened(tfk_item number) {
    return number.kind == ITEM_FLOAT ? number.as.real : (long double)number.as.integer;
}

static tfk_item real_binary(tfk_op op, tfk_item left, tfk_item right) {
    double a = item_real(left), b = item_real(right);
    switch (op) {
    case OP_ADD: return item_float(a + b);
    case OP_SUBTRACT: return item_float(a - b);
    case OP_MULTIPLY: return item_float(a * b);
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
    case OP_MODULO: return real_divide(op, a, b);
    case OP_POWER: return real_power(a, b);
    case OP_EQUAL: return item_bool(widened(left) == widened(right));
    case OP_UNEQUAL: return item_bool(widened(left) != widened(right));
    case OP_LESS: return item_bool(widened(left) < widened(right));
    case OP_LESS_EQUAL: return item_bool(widened(left) <= widened(right));
    case OP_GREATER: return item_bool(widened(left) > widened(right));
    case OP_GREATER_EQUAL: return item_bool(widened(left) >= widened(right));
    default: return item_raised("bit operators need integers");
    }
}

tfk_item tfk_item_binary(tfk_machine *machine, tfk_op op, tfk_item a, tfk_item b) {
    if (op < OP_IN && item_is_whole(a) && item_is_whole(b)) return whole_binary(op, a, b);
    if (op < OP_IN && item_is_number(a) && item_is_number(b)) return real_binary(op, a, b);
    return tfk_sequence_binary(machine, op, a, b);
}

tfk_item tfk_item_unary(tfk_op op, tfk_item a) {
    if (op == OP_NOT) return item_bool(!item_truth(a));
    if (!item_is_number(a)) return item_raised("a sign needs a number");
    if (a.kind == ITEM_FLOAT) {
        if (op == OP_INVERT) return item_raised("bit operators need integers");
        return item_float(op == OP_NEGATE ? -a.as.real : a.as.real);
    }
    if (op == OP_NEGATE) return whole_binary(OP_SUBTRACT, item_int(0), a);
    return item_int(op == OP_INVERT ? ~a.as.integer : a.as.integer);
}
