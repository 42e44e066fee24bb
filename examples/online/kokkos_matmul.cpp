// A Kokkos program that any tuning tool can speed up; it does not link to Tunefork.
//
// It accumulates a matrix product, again and again, in tiles of a shape that it asks the tool for.
// Every shape adds each element's terms in the same order, so the result is the same to the bit.
// The tiles are loops under a RangePolicy, because a tuned MDRangePolicy runs some iterations twice
// on the host back ends.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <vector>

namespace tuning = Kokkos::Tools::Experimental;
using Matrix = Kokkos::View<float **, Kokkos::LayoutRight>;

constexpr int side = 128, steps = 1000;

static size_t declare_extent(const char *name) {
    static std::vector<int64_t> extents{1, 2, 4, 8, 16, 32, 64, 128};
    tuning::VariableInfo info;
    info.type = tuning::ValueType::kokkos_value_int64;
    info.category = tuning::StatisticalCategory::kokkos_value_ratio;
    info.valueQuantity = tuning::CandidateValueType::kokkos_value_set;
    info.candidates = tuning::make_candidate_set(extents.size(), extents.data());
    return tuning::declare_output_type(name, info);
}

static void add_product(Matrix sum, Matrix a, Matrix b, int rows, int columns) {
    int across = side / columns;
    Kokkos::parallel_for(
        "add_product", side / rows * across, KOKKOS_LAMBDA(int tile) {
            int top = tile / across * rows, left = tile % across * columns;
            for (int k = 0; k < side; k++) {
                for (int y = top; y < top + rows; y++) {
                    float factor = a(y, k);
                    for (int x = left; x < left + columns; x++) sum(y, x) += factor * b(k, x);
                }
            }
        });
}

int main(int argc, char **argv) {
    Kokkos::ScopeGuard kokkos(argc, argv);
    Matrix a("a", side, side), b("b", side, side), sum("sum", side, side);
    Kokkos::parallel_for(
        "fill", side * side, KOKKOS_LAMBDA(int i) {
            a(i / side, i % side) = b(i % side, i / side) = 1.0F / (1 + i % 17);
        });
    size_t rows = declare_extent("tile_rows"), columns = declare_extent("tile_columns");

    Kokkos::Timer timer;
    for (int step = 0; step < steps; step++) {
        tuning::VariableValue tile[] = {tuning::make_variable_value(rows, int64_t{1}),
                                        tuning::make_variable_value(columns, int64_t{1})};
        size_t context = tuning::get_new_context_id();
        tuning::begin_context(context);
        tuning::request_output_values(context, 2, tile);
        add_product(sum, a, b, tile[0].value.int_value, tile[1].value.int_value);
        tuning::end_context(context);
        if (step == 0 || step == steps - 1)
            std::printf("step %d: tiles of %d x %d\n", step, int(tile[0].value.int_value),
                        int(tile[1].value.int_value));
    }
    Kokkos::fence();
    double seconds = timer.seconds();

    uint64_t checksum = 0;
    Kokkos::parallel_reduce(
        "checksum", side * side,
        KOKKOS_LAMBDA(int i, uint64_t &total) {
            total += uint64_t(i + 1) * Kokkos::bit_cast<uint32_t>(sum(i / side, i % side));
        },
        checksum);
    std::printf("checksum %llu after %.2f s\n", static_cast<unsigned long long>(checksum), seconds);
}
