#include "bindings/arrays.hpp"

#include "model/passes/predict.hpp"

namespace mlpcore {

Rows view_rows(const py::array& array, bool or_flat) {
    Rows rows;
    const bool flat = or_flat && array.ndim() == 1;
    if (array.ndim() != 2 && !flat) return rows;
    const py::dtype type = array.dtype();
    const Index size = type.itemsize();
    const bool swapped = type.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<');
    rows.rows = array.shape()[0];
    rows.columns = flat ? 1 : array.shape()[1];
    rows.data = static_cast<const char*>(array.data());
    rows.row_stride = array.strides()[0];
    rows.column_stride = flat ? size : array.strides()[1];
    rows.reader = element_reader(type.kind(), size, swapped);
    const bool aligned = ((reinterpret_cast<Index>(rows.data) | rows.row_stride) & (size - 1)) == 0;
    if (type.kind() == 'f' && aligned && !swapped) rows.native_size = size;
    return rows;
}

void encode(Rows& rows, const Encoding* encoding) {
    if (encoding != nullptr && encoding->columns != rows.columns) {
        throw py::value_error("the encoding is for another number of columns");
    }
    rows.encoding = encoding;
}

namespace {

void require_indices(const Contiguous<Index>& indices, Index end, const char* message) {
    const auto outside = [=](Index i) { return i < 0 || i >= end; };
    if (indices.ndim() != 1 ||
        std::any_of(indices.data(), indices.data() + indices.size(), outside)) {
        throw py::value_error(message);
    }
}

using KeyParts = std::tuple<Index, double, Contiguous<double>>;
using LookupParts = std::tuple<std::vector<KeyParts>, Contiguous<std::int64_t>, Contiguous<float>>;
using CurveParts = std::tuple<Index, Contiguous<double>, Contiguous<double>>;

template <class T>
std::vector<T> copied(const Contiguous<T>& array) {
    return {array.data(), array.data() + array.size()};
}

template <class T>
bool ascends(const Contiguous<T>& array) {
    const T *first = array.data(), *last = first + array.size();
    const auto out_of_order = [](T a, T b) { return !(a < b); };
    return array.ndim() == 1 && std::adjacent_find(first, last, out_of_order) == last;
}

void add_lookup(Encoding& encoding, const LookupParts& parts) {
    const auto& [key_parts, codes, values] = parts;
    bool valid = (key_parts.size() == 1 || key_parts.size() == 2) && ascends(codes) &&
                 (codes.size() == 0 || codes.data()[0] >= 0) && values.ndim() == 2 &&
                 values.shape(0) == codes.size() + 1;
    std::vector<Key> keys;
    for (const auto& [column, period, edges] : key_parts) {
        valid = valid && column >= 0 && column < encoding.columns && period >= 0 && ascends(edges);
        keys.push_back({column, period, copied(edges)});
    }
    if (!valid) throw py::value_error("a look-up's keys, codes and values do not fit each other");
    for (Index place = 0; place < values.shape(1); ++place) {
        encoding.looked_up.push_back({encoding.lookups.size(), place});
    }
    encoding.lookups.emplace_back(std::move(keys), codes.data(), codes.size(), copied(values));
}

void add_curve(Encoding& encoding, const CurveParts& parts) {
    const auto& [column, knots, heights] = parts;
    if (column < 0 || column >= encoding.columns || knots.size() < 2 || !ascends(knots) ||
        heights.size() != knots.size()) {
        throw py::value_error("a curve's column, knots and heights do not fit each other");
    }
    encoding.curves.push_back({column, copied(knots), copied(heights)});
}

Encoding make_encoding(Index columns, const Contiguous<Index>& sources,
                       const Contiguous<Index>& kinds, const Contiguous<double>& centers,
                       const Contiguous<double>& scales, const Contiguous<double>& fills,
                       double squash, const std::vector<LookupParts>& lookups,
                       const std::vector<CurveParts>& curves) {
    Encoding encoding{{}, columns, squash};
    for (const LookupParts& parts : lookups) add_lookup(encoding, parts);
    for (const CurveParts& parts : curves) add_curve(encoding, parts);
    const auto derived = static_cast<Index>(encoding.looked_up.size() + encoding.curves.size());
    require_indices(sources, columns + derived,
                    "a feature comes from a column that does not exist");
    require_indices(kinds, Feature::kUnsquashed + 1, "a feature is of an unknown kind");
    const Index size = sources.size();
    for (Index i = 0; i < size; ++i) {
        encoding.features.push_back(
            {sources.data()[i], static_cast<Feature::Kind>(vector_of_size(kinds, size)[i]),
             vector_of_size(centers, size)[i], vector_of_size(scales, size)[i],
             vector_of_size(fills, size)[i]});
    }
    return encoding;
}

HeldRows dense_rows(const py::array& array, const py::object& encoding) {
    Rows rows = view_rows(array);
    if (rows.reader == nullptr) throw py::type_error("expected a 2-D array of numbers");
    if (encoding.is_none()) return {rows, array};
    encode(rows, encoding.cast<const Encoding*>());
    return {rows, py::make_tuple(array, encoding)};
}

HeldRows sparse_rows(const Contiguous<Index>& starts, const Contiguous<Index>& columns,
                     const Contiguous<double>& values, Index width) {
    require_indices(columns, width, "a sparse matrix has an entry outside its columns");
    require_indices(starts, columns.size() + 1, "a sparse matrix has a row outside its entries");
    if (starts.size() < 1) throw py::value_error("a sparse matrix needs the start of each row");
    Rows rows;
    rows.rows = starts.size() - 1;
    rows.columns = width;
    rows.row_starts = starts.data();
    rows.entry_columns = columns.data();
    rows.entry_values = vector_of_size(values, columns.size());
    const double cells = static_cast<double>(rows.rows) * static_cast<double>(width);
    rows.relative_cost =
        std::min(1.0, kSparseEntryCost * static_cast<double>(columns.size() + rows.rows) / cells);
    return {rows, py::make_tuple(starts, columns, values)};
}

HeldRows take(const HeldRows& held, const Contiguous<Index>& chosen) {
    if (held.rows.subset != nullptr) throw py::value_error("these rows are a subset already");
    require_indices(chosen, held.rows.rows, "a chosen row does not exist");
    Rows rows = held.rows;
    rows.subset = chosen.data();
    rows.rows = chosen.size();
    return {rows, py::make_tuple(held.owners, chosen)};
}

template <class T>
py::array to_array(const HeldRows& held, int threads) {
    auto array = new_matrix<T>(held.rows.rows, held.rows.width());
    T* to = array.mutable_data();
    Team team(threads, false, signal_raised);
    if (array.size() > 0) without_gil([&] { copy_rows(held.rows, to, team); });
    return array;
}

}  // namespace

void bind_rows(py::module_& module) {
    py::class_<Encoding>(module, "Encoding").def(py::init(&make_encoding));
    py::class_<HeldRows>(module, "Rows")
        .def(py::init(&dense_rows))
        .def_static("sparse", &sparse_rows)
        .def_property_readonly(
            "shape",
            [](const HeldRows& held) { return std::pair(held.rows.rows, held.rows.width()); })
        .def("take", &take)
        .def("to_array", [](const HeldRows& held, bool single, int threads) {
            return single ? to_array<float>(held, threads) : to_array<double>(held, threads);
        });
}

}  // namespace mlpcore
