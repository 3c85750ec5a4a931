// The package's ways to decompress text, to read Parquet and Arrow files, and to find the helper
// for Delta tables. They go through pandoboost._files, so that the module links no library for
// them.
#include <nanobind/stl/vector.h>

#include <utility>

#include "io/arrow/batch_reader.hpp"
#include "io/arrow/delta_helper.hpp"
#include "io/text/byte_stream.hpp"
#include "python/interpreter.hpp"

namespace pando {
namespace python {
namespace {

nb::object from_files(const char* name) {
  return nb::module_::import_("pandoboost._files").attr(name);
}

template <class Struct>
Struct& in_capsule(nb::handle capsule, const char* name) {
  void* held = PyCapsule_GetPointer(capsule.ptr(), name);
  if (held == nullptr) throw nb::python_error();
  return *static_cast<Struct*>(held);
}

class PythonStream final : public text::ByteStream {
 public:
  PythonStream(int descriptor, const std::string& name, std::string_view compression)
      : trouble_(fmt::format("{} is a {} file that is damaged or cut short", name, compression)) {
    calling_python(Status::bad_input, trouble_, [&] {
      file_ = hold(from_files("CompressedFile")(descriptor, std::string(compression)));
      compression_ = nb::cast<std::string>(file_->attr("compression"));
    });
  }

  size_t read(std::span<char> bytes) override {
    return calling_python(Status::bad_input, trouble_, [&] {
      return nb::cast<size_t>(file_->attr("read_into")(as_memoryview(bytes)));
    });
  }

  [[nodiscard]] std::string_view compression() const override { return compression_; }

  [[nodiscard]] int64_t stored_offset() const override {
    return calling_python(Status::bad_input, trouble_,
                          [&] { return nb::cast<int64_t>(file_->attr("stored_offset")()); });
  }

 private:
  std::string trouble_;
  std::string compression_;
  Held file_;
};

class PyarrowReader final : public BatchReader {
 public:
  PyarrowReader(const std::string& path, ArrowFormat format, const std::string& name)
      : trouble_("cannot read " + name) {
    constexpr std::array readers{"ParquetBatches", "IpcFileBatches", "IpcStreamBatches"};
    calling_python(Status::bad_input, trouble_, [&] {
      file_ = hold(from_files(readers.at(static_cast<size_t>(format)))(nb::bytes(path.c_str())));
    });
  }

  void export_schema(ArrowSchema* schema) const override {
    calling_python(Status::bad_input, trouble_, [&] {
      const nb::object capsule = file_->attr("schema").attr("__arrow_c_schema__")();
      *schema = std::exchange(in_capsule<ArrowSchema>(capsule, "arrow_schema"), {});
    });
  }

  [[nodiscard]] std::vector<int64_t> parts() const override {
    return calling_python(Status::bad_input, trouble_,
                          [&] { return nb::cast<std::vector<int64_t>>(file_->attr("parts")()); });
  }

  void read(int part, std::span<const int> fields, int64_t rows, int /*threads*/,
            const Visitor& visit) override {
    calling_python(Status::bad_input, trouble_, [&] {
      const nb::object batches =
          file_->attr("read")(part, std::vector(fields.begin(), fields.end()), rows);
      for (const nb::handle batch : batches) {
        const nb::object capsules = batch.attr("__arrow_c_array__")();
        const auto& schema = in_capsule<ArrowSchema>(capsules[0], "arrow_schema");
        const auto& array = in_capsule<ArrowArray>(capsules[1], "arrow_array");
        const nb::gil_scoped_release released;
        visit(schema, array);
      }
    });
  }

 private:
  std::string trouble_;
  Held file_;
};

}  // namespace
}  // namespace python

std::unique_ptr<text::ByteStream> text::open_compressed(int descriptor, const std::string& name,
                                                        std::string_view compression) {
  return std::make_unique<python::PythonStream>(descriptor, name, compression);
}

std::unique_ptr<BatchReader> open_batch_reader(const std::string& path, ArrowFormat format,
                                               const std::string& name) {
  return std::make_unique<python::PyarrowReader>(path, format, name);
}

DeltaHelper find_delta_helper() {
  return python::calling_python(Status::fault, "cannot find the helper for Delta tables", [] {
    const auto found =
        nanobind::cast<std::vector<std::string>>(python::from_files("delta_helper")());
    return DeltaHelper{found.at(0), found.at(1)};
  });
}

}  // namespace pando
