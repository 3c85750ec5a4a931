#include "io/hdf5/storage.hpp"

#include <fmt/ranges.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <climits>
#include <filesystem>
#include <set>
#include <utility>

namespace pando::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_chunk_cache = size_t{1} << 30;

struct Filter {
  H5Z_filter_t id;
  std::string name;
};

std::vector<Filter> filters_of(hid_t creation) {
  std::vector<Filter> filters;
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    std::array<char, 64> name{};
    const H5Z_filter_t id = H5Pget_filter2(creation, index, nullptr, nullptr, nullptr, name.size(),
                                           name.data(), nullptr);
    filters.push_back({id, id == H5Z_FILTER_DEFLATE ? "gzip" : name.data()});
    if (filters.back().name.empty()) filters.back().name = fmt::format("number {}", id);
  }
  return filters;
}

// Empty unless the dataset is chunked.
std::vector<hsize_t> chunk_of(hid_t creation) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::vector<hsize_t> chunk(H5S_MAX_RANK);
  chunk.resize(std::max(0, H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data())));
  return chunk;
}

void require_filters(hid_t creation, const std::string& name) {
  for (const Filter& filter : filters_of(creation)) {
    if (H5Zfilter_avail(filter.id) > 0) continue;
    refuse(
        "{} is compressed with {}, which this HDF5 lacks; store it with gzip, or point "
        "HDF5_PLUGIN_PATH at the filter",
        name, filter.name);
  }
}

// For HDF5's calls that first give the length of a text, and then the text.
template <class Get>
std::string text_from(Get get) {
  std::string text(check(get(nullptr, 0), "read a name") + 1, '\0');
  text.resize(get(text.data(), text.size()));
  return text;
}

// Where HDF5 looks for a file that `holder` names, in its order. The variable lists more folders.
std::vector<fs::path> places_for(fs::path source, const fs::path& holder,
                                 const char* prefix_variable) {
  if (source == ".") return {holder};
  std::vector<fs::path> places;
  if (source.is_absolute()) places.push_back(std::exchange(source, source.filename()));
  const fs::path folder = fs::absolute(holder).parent_path();
  if (const char* variable = std::getenv(prefix_variable)) {
    Names prefixes;
    for (const std::string& prefix : boost::split(prefixes, variable, boost::is_any_of(":")))
      places.push_back(boost::replace_first_copy(prefix, "${ORIGIN}", folder.string()) / source);
  }
  places.insert(places.end(),
                {folder / source, source, fs::weakly_canonical(holder).parent_path() / source});
  return places;
}

// Each source's file and dataset. Either may be a pattern, with %b for a number.
std::set<std::pair<std::string, std::string>> virtual_sources(hid_t creation) {
  std::set<std::pair<std::string, std::string>> sources;
  size_t count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &count);
  for (size_t index = 0; index < count; ++index) {
    const auto named = [&](auto get) {
      return text_from([&](char* text, size_t size) { return get(creation, index, text, size); });
    };
    sources.emplace(named(H5Pget_virtual_filename), named(H5Pget_virtual_dsetname));
  }
  return sources;
}

// Follows everything by which one HDF5 file keeps its data in others.
class LinkWalk {
 public:
  std::set<fs::path> files_from(const fs::path& start) {
    add({start});
    while (!waiting_.empty()) {
      holder_ = waiting_.back();
      waiting_.pop_back();
      const Handle file(H5Fopen(holder_.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
      if (file.id() >= 0) H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_NATIVE, visit, this);
    }
    return std::move(found_);
  }

 private:
  static herr_t visit(hid_t group, const char* name, const H5L_info_t* link, void* self) {
    auto& walk = *static_cast<LinkWalk*>(self);
    if (link->type == H5L_TYPE_HARD)
      walk.add_storage(Handle(H5Oopen(group, name, H5P_DEFAULT)).id());
    if (link->type != H5L_TYPE_EXTERNAL) return 0;
    std::vector<char> value(link->u.val_size);
    const char* file = nullptr;
    if (H5Lget_val(group, name, value.data(), value.size(), H5P_DEFAULT) >= 0 &&
        H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, nullptr) >= 0)
      walk.add(places_for(file, walk.holder_, "HDF5_EXT_PREFIX"));
    return 0;
  }

  void add_storage(hid_t object) {
    if (H5Iget_type(object) != H5I_DATASET) return;
    const Handle creation(H5Dget_create_plist(object));
    for (const auto& [pattern, inner] : virtual_sources(creation.id())) {
      for (int number = 0;; ++number) {
        const std::string name = boost::replace_all_copy(pattern, "%b", std::to_string(number));
        const bool exists =
            add(places_for(boost::replace_all_copy(name, "%%", "%"), holder_, "HDF5_VDS_PREFIX"));
        if (!exists || name == pattern) break;
      }
    }
    for (int index = 0; index < H5Pget_external_count(creation.id()); ++index) {
      std::array<char, PATH_MAX> name{};
      H5Pget_external(creation.id(), index, name.size() - 1, name.data(), nullptr, nullptr);
      add(places_for(name.data(), holder_, "HDF5_EXTFILE_PREFIX"));
    }
  }

  // Returns whether any of these places has a file.
  bool add(const std::vector<fs::path>& places) {
    bool exists = false;
    for (const fs::path& place : places) {
      std::error_code absent;
      if (!fs::is_regular_file(place, absent)) continue;
      exists = true;
      if (found_.insert(fs::canonical(place, absent)).second) waiting_.push_back(place);
    }
    return exists;
  }

  std::set<fs::path> found_;
  std::vector<fs::path> waiting_;
  fs::path holder_;
};

// HDF5 reads an absent source as the fill value, and says nothing.
void require_sources(hid_t dataset, const std::string& name, int depth) {
  constexpr int deepest = 8;
  const Handle creation(H5Dget_create_plist(dataset));
  require_filters(creation.id(), name);
  if (H5Pget_layout(creation.id()) != H5D_VIRTUAL) return;
  if (depth == deepest) refuse("{} is a virtual dataset whose sources lead in a circle", name);
  const fs::path holder =
      text_from([&](char* text, size_t size) { return H5Fget_name(dataset, text, size); });
  for (auto [path, inner] : virtual_sources(creation.id())) {
    for (std::string* pattern : {&path, &inner}) {  // Of numbered sources, the first must be there.
      boost::replace_all(*pattern, "%b", "0");
      boost::replace_all(*pattern, "%%", "%");
    }
    Handle file;
    for (const fs::path& place : places_for(path, holder, "HDF5_VDS_PREFIX")) {
      if (file.id() < 0) file = Handle(H5Fopen(place.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    }
    const Handle source(H5Dopen2(file.id(), inner.c_str(), H5P_DEFAULT));
    if (source.id() < 0) {
      refuse(
          "{} is a virtual dataset, and its source {} in {} cannot be opened; put that file beside "
          "this one, or name its folder in HDF5_VDS_PREFIX",
          name, inner, path);
    }
    require_sources(source.id(), fmt::format("{} in {}", inner, path), depth + 1);
  }
}

}  // namespace

std::string describe_storage(const Object& dataset) {
  const Handle creation(H5Dget_create_plist(dataset.id()));
  const std::vector<hsize_t> chunk = chunk_of(creation.id());
  std::string storage = H5Pget_layout(creation.id()) == H5D_VIRTUAL ? "virtual" : "contiguous";
  if (!chunk.empty()) storage = fmt::format("chunks of {}", fmt::join(chunk, " x "));
  for (const Filter& filter : filters_of(creation.id())) storage += ", " + filter.name;
  return storage;
}

void require_storage(const Object& dataset) { require_sources(dataset.id(), dataset.name, 0); }

Names linked_files(const std::string& path) {
  const std::set<fs::path> files = LinkWalk().files_from(path);
  return {files.begin(), files.end()};
}

ChunkCache cache_for(const Object& dataset, size_t axis) {
  const std::vector<hsize_t> chunk = chunk_of(Handle(H5Dget_create_plist(dataset.id())).id());
  if (chunk.empty()) return {};
  const std::vector<hsize_t> shape = shape_of(dataset.id());
  const hsize_t width = chunk.size() > 1 ? chunk[1 - axis] : 1;
  const hsize_t across = chunk.size() > 1 ? (shape[1 - axis] + width - 1) / width : 1;
  const size_t bytes = chunk[axis] * width * H5Tget_size(Handle(H5Dget_type(dataset.id())).id());
  return {8 * across + 521, std::min<size_t>(across * bytes * 9 / 8, largest_chunk_cache), bytes};
}

}  // namespace pando::hdf5
