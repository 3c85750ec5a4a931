// A table keeps alive the arrays that it points into. pandoboost._tables sees to it that they are
// contiguous, and of a type that the library has.
#include "python/table_binding.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "api/state.hpp"
#include "io/inputs/read_table.hpp"

namespace pando::python {
namespace {

using Array = nb::ndarray<nb::ro, nb::device::cpu>;

template <class T, class... Others>
Numbers numbers_among(const Array& array) {
  if (array.dtype() == nb::dtype<T>())
    return std::span(static_cast<const T*>(array.data()), array.size());
  if constexpr (sizeof...(Others) > 0) return numbers_among<Others...>(array);
  throw nb::type_error("the engine cannot read an array of this type");
}

Numbers numbers_of(const Array& array) {
  return numbers_among<float, double, int32_t, int64_t, uint8_t>(array);
}

int columns_of(const Array& array) {
  return array.ndim() > 1 ? static_cast<int>(array.shape(1)) : 1;
}

Table table_of_blocks(nb::object read, int64_t rows, int64_t columns) {
  const auto reader = [read = hold(std::move(read))](int64_t first, int64_t count,
                                                     const std::function<void(Numbers)>& use) {
    calling_python(Status::bad_input, "cannot read the array", [&] {
      const auto block = nb::cast<Array>((*read)(first, first + count));
      const Numbers numbers = numbers_of(block);
      const nb::gil_scoped_release released;
      use(numbers);
    });
  };
  return Table::blocks(reader, rows, columns);
}

Table table_of_stream(const nb::capsule& capsule) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  const nb::gil_scoped_release released;
  return Table::arrow(stream);
}

Table table_of_files(const std::vector<nb::bytes>& given) {
  Names paths;
  for (const nb::bytes& path : given) paths.emplace_back(path.c_str(), path.size());
  const auto opener = [paths](const Communicator& ranks, Log& log, const DataLayout& layout,
                              const std::optional<ExpectedFeatures>& expected) {
    return open_parsed_source(ranks, log, paths, {layout, expected});
  };
  return Table({.paths = paths, .files = opener});
}

}  // namespace

void bind_table(nb::module_& module) {
  // The result keeps alive the call's first, second or third argument, counting `self`.
  const nb::keep_alive<0, 1> first;
  const nb::keep_alive<0, 2> second;
  const nb::keep_alive<0, 3> third;
  nb::class_<Table>(module, "Table")
      .def_static(
          "dense",
          [](const Array& values, bool by_rows) {
            return Table::dense(numbers_of(values), static_cast<int64_t>(values.shape(0)),
                                static_cast<int64_t>(values.shape(1)),
                                by_rows ? Order::row_major : Order::column_major);
          },
          first)
      .def_static(
          "csr",
          [](const Array& values, const Array& indices, const Array& starts, int64_t rows,
             int64_t columns) {
            return Table::csr(numbers_of(values), numbers_of(indices), numbers_of(starts), rows,
                              columns);
          },
          first, second, third)
      .def_static("blocks", table_of_blocks)
      .def_static("arrow", table_of_stream)
      .def_static("files", table_of_files)
      .def_prop_ro("rows", [](const Table& table) { return table.state().memory.features.rows; })
      .def_prop_ro("is_files", [](const Table& table) { return table.state().files != nullptr; })
      .def_prop_ro("by_rows",
                   [](const Table& table) {
                     return table.state().memory.features.order == Order::row_major;
                   })
      .def(
          "with_label",
          [](const Table& table, const Array& labels) {
            return table.with_label(numbers_of(labels), columns_of(labels));
          },
          first, second)
      .def(
          "with_classes",
          [](const Table& table, const Array& codes, Names names) {
            return table.with_classes(numbers_of(codes), std::move(names));
          },
          first, second)
      .def(
          "with_weight",
          [](const Table& table, const Array& weights) {
            return table.with_weight(numbers_of(weights));
          },
          first, second)
      .def(
          "with_base_margin",
          [](const Table& table, const Array& margins) {
            return table.with_base_margin(numbers_of(margins), columns_of(margins));
          },
          first, second)
      .def(
          "with_queries",
          [](const Table& table, const Array& ids, Names names) {
            return table.with_queries(numbers_of(ids), std::move(names));
          },
          first, second)
      .def(
          "with_groups",
          [](const Table& table, const Array& ids, Names names) {
            return table.with_groups(numbers_of(ids), std::move(names));
          },
          first, second)
      .def("with_feature_names", &Table::with_feature_names, first);
}

}  // namespace pando::python
