#include "io/row_output.hpp"

#include <fmt/compile.h>

#include <boost/algorithm/string/predicate.hpp>

#include "comm/shared_file.hpp"
#include "io/hdf5_output.hpp"

namespace pando {
namespace {

bool is_csv(const std::string& path) { return boost::iends_with(path, ".csv"); }

template <class T>
constexpr hdf5::Element element_of = std::is_same_v<T, float>     ? hdf5::Element::float32
                                     : std::is_same_v<T, int32_t> ? hdf5::Element::int32
                                                                  : hdf5::Element::uint8;

template <class T, class Produce>
void write_hdf5(const Context& context, const RowOutput& output, const Produce& produce) {
  const Communicator& ranks = context.ranks;
  hdf5::OutputArrays file(ranks, output.path,
                          {{output.name, element_of<T>, output.rows, output.width}});
  const RowRange shard = equal_share(output.rows, ranks.rank(), ranks.size());
  Progress progress(context.log, "writing", shard.size(), "rows");
  ranks.together([&] {
    for (int64_t index = 0; index < shard.blocks(output.block_rows); ++index) {
      const RowRange rows = shard.block(index, output.block_rows);
      const std::vector<T> values = produce(rows, shard.block(index + 1, output.block_rows));
      context.backend.enter(Phase::writing);
      file.write(0, rows, values.data());
      progress.update(rows.end - shard.begin);
    }
  });
  file.commit();
}

std::string csv_header(const RowOutput& output) {
  if (output.width == 0) return output.name + '\n';
  std::string header;
  for (int64_t column = 0; column < output.width; ++column) {
    header += fmt::format("{}_{}{}", output.name, column, column + 1 < output.width ? ',' : '\n');
  }
  return header;
}

// A line's place in the file depends on all before it, so here ranks take blocks in turn.
template <class T, class Produce>
void write_csv(const Context& context, const RowOutput& output, const Produce& produce) {
  const Communicator& ranks = context.ranks;
  OutputFile pending(ranks, output.path);
  SharedFile file(ranks, pending.temporary(), output.path);
  file.append(ranks.is_first() ? csv_header(output) : "");
  const RowRange all{0, output.rows};
  const size_t width = std::max<int64_t>(output.width, 1);
  Progress progress(context.log, "writing", output.rows, "rows");
  for (int64_t first = 0; first < all.blocks(output.block_rows); first += ranks.size()) {
    fmt::memory_buffer text;
    ranks.together([&] {
      const RowRange rows = all.block(first + ranks.rank(), output.block_rows);
      if (rows.size() == 0) return;
      const std::vector<T> values =
          produce(rows, all.block(first + ranks.rank() + ranks.size(), output.block_rows));
      context.backend.enter(Phase::writing);
      for (size_t i = 0; i < values.size(); ++i) {
        fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), +values[i]);
        text.push_back((i + 1) % width == 0 ? '\n' : ',');
      }
    });
    file.append({text.data(), text.size()});
    progress.update(all.block(first + ranks.size() - 1, output.block_rows).end);
  }
  file.close();
  pending.commit();
}

}  // namespace

void require_row_format(const std::string& path) {
  if (is_csv(path) || boost::iends_with(path, ".h5") || boost::iends_with(path, ".hdf5")) return;
  refuse("cannot tell the format of {} from its name; end it in .h5, .hdf5 or .csv", path);
}

template <class T>
void write_rows(const Context& context, const RowOutput& output, const RowProducer<T>& produce) {
  context.backend.enter(Phase::writing);
  is_csv(output.path) ? write_csv<T>(context, output, produce)
                      : write_hdf5<T>(context, output, produce);
}

template void write_rows(const Context&, const RowOutput&, const RowProducer<float>&);
template void write_rows(const Context&, const RowOutput&, const RowProducer<int32_t>&);
template void write_rows(const Context&, const RowOutput&, const RowProducer<uint8_t>&);

}  // namespace pando
