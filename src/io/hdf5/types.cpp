#include "io/hdf5/types.hpp"

#include <array>
#include <utility>

namespace pando::hdf5 {
namespace {

constexpr size_t largest_record = size_t{1} << 27;

std::string member_name(hid_t type, unsigned index) {
  const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, index),
                                                             H5free_memory);
  return name ? name.get() : "";
}

MemoryType scalar_type(hid_t native, Scalar scalar) {
  const auto bytes = static_cast<int32_t>(H5Tget_size(native));
  return {Handle(H5Tcopy(native)), bytes, {{{}, {scalar, bytes, 0}}}};
}

MemoryType enum_type(hid_t type) {
  MemoryType memory = scalar_type(H5T_NATIVE_INT64, Scalar::int64);
  if (type_name(type) == "bool") return memory;
  Names names;
  std::map<int64_t, int32_t> places;
  const Handle base(H5Tget_super(type));
  for (int32_t index = 0; index < H5Tget_nmembers(type); ++index) {
    std::vector<int64_t> value(H5Tget_size(type));
    H5Tget_member_value(type, index, value.data());
    H5Tconvert(base.id(), H5T_NATIVE_INT64, 1, value.data(), nullptr, H5P_DEFAULT);
    places[value.front()] = index;
    names.push_back(member_name(type, index));
  }
  memory.members.front().coding = std::make_shared<Coding>(
      Coding{std::make_shared<Names>(std::move(names)), std::move(places)});
  return memory;
}

MemoryType unreadable_type() { return {{}, 0, std::vector<Member>(1)}; }

MemoryType text_type(hid_t type) {
  if (H5Tis_variable_str(type) > 0) return scalar_type(type, Scalar::text_pointer);
  return scalar_type(
      type, H5Tget_strpad(type) == H5T_STR_SPACEPAD ? Scalar::spaced_text : Scalar::padded_text);
}

MemoryType array_type(hid_t type) {
  const Handle base(H5Tget_super(type));
  MemoryType memory = memory_type_for(base.id());
  if (memory.type.id() < 0 || H5Tget_class(base.id()) == H5T_COMPOUND) return unreadable_type();
  std::array<hsize_t, H5S_MAX_RANK> shape{};
  const int rank = H5Tget_array_dims2(type, shape.data());
  memory.type = Handle(H5Tarray_create2(memory.type.id(), rank, shape.data()));
  memory.bytes = static_cast<int64_t>(H5Tget_size(memory.type.id()));
  Member& member = memory.members.front();
  member.count = memory.bytes / member.slot.bytes;
  member.is_array = true;
  return memory;
}

MemoryType compound_type(hid_t type) {
  MemoryType memory;
  Handle compound(H5Tcreate(H5T_COMPOUND, 1));
  for (int32_t index = 0; index < H5Tget_nmembers(type); ++index) {
    const std::string name = member_name(type, index);
    MemoryType part = memory_type_for(Handle(H5Tget_member_type(type, index)).id());
    for (Member& member : part.members) {
      member.name = member.name.empty() ? name : name + '_' + member.name;
      member.slot.offset += memory.bytes;
      memory.members.push_back(std::move(member));
    }
    if (part.type.id() < 0) continue;
    const int64_t offset = std::exchange(memory.bytes, memory.bytes + (part.bytes + 7) / 8 * 8);
    H5Tset_size(compound.id(), memory.bytes);
    check(H5Tinsert(compound.id(), name.c_str(), offset, part.type.id()), "read a compound type");
  }
  if (memory.bytes > 0) memory.type = std::move(compound);
  return memory;
}

}  // namespace

MemoryType memory_type_for(hid_t file_type) {
  if (H5Tget_size(file_type) > largest_record) return unreadable_type();
  switch (H5Tget_class(file_type)) {
    case H5T_FLOAT:
      // HDF5 rounds in its own way when it narrows a float, so the processor does that later.
      return H5Tget_size(file_type) == sizeof(float)
                 ? scalar_type(H5T_NATIVE_FLOAT, Scalar::float32)
                 : scalar_type(H5T_NATIVE_DOUBLE, Scalar::float64);
    case H5T_INTEGER:
      return H5Tget_sign(file_type) == H5T_SGN_NONE ? scalar_type(H5T_NATIVE_UINT64, Scalar::uint64)
                                                    : scalar_type(H5T_NATIVE_INT64, Scalar::int64);
    case H5T_BITFIELD:
      return scalar_type(H5T_NATIVE_B64, Scalar::uint64);
    case H5T_ENUM:
      return enum_type(file_type);
    case H5T_STRING:
      return text_type(file_type);
    case H5T_ARRAY:
      return array_type(file_type);
    case H5T_COMPOUND:
      return compound_type(file_type);
    default:
      return unreadable_type();
  }
}

std::string type_name(hid_t type) {
  const size_t bits = 8 * H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_FLOAT:
      return fmt::format("float{}", bits);
    case H5T_INTEGER:
      return fmt::format("{}int{}", H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "", bits);
    case H5T_ENUM:  // h5py stores booleans as an enum, and PyTables as a bit field.
      return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0 ? "bool" : "enum";
    case H5T_BITFIELD:
      return "bool";
    case H5T_STRING:
      return "text";
    case H5T_COMPOUND:
      return "compound";
    case H5T_ARRAY:
      return "array";
    default:
      return "non-numeric";
  }
}

void free_text(const MemoryType& memory, hsize_t count, void* values) {
  const auto points = [](const Member& member) {
    return member.slot.scalar == Scalar::text_pointer;
  };
  if (count == 0 || std::ranges::none_of(memory.members, points)) return;
  const Handle space(H5Screate_simple(1, &count, nullptr));
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(memory.type.id(), space.id(), H5P_DEFAULT, values);
#else
  H5Dvlen_reclaim(memory.type.id(), space.id(), H5P_DEFAULT, values);
#endif
}

std::string_view content_of(const std::byte* cell, Slot slot) {
  if (slot.scalar == Scalar::text_pointer) {
    const char* text = load<const char*>(cell);
    return text != nullptr ? text : "";
  }
  std::string_view text(reinterpret_cast<const char*>(cell), slot.bytes);
  if (slot.is_number()) return text;
  text = text.substr(0, text.find('\0'));
  return slot.scalar == Scalar::spaced_text ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
}

std::string name_of(const std::byte* cell, Slot slot) {
  if (!slot.is_number()) return std::string(content_of(cell, slot));
  return with_number(slot.scalar, [&]<class T>(T) { return number_name(load<T>(cell)); });
}

Names attribute_names(hid_t object, const std::string& attribute) {
  if (H5Aexists(object, attribute.c_str()) <= 0) return {};
  const std::string action = "read the attribute " + attribute;
  const Handle opened(check(H5Aopen(object, attribute.c_str(), H5P_DEFAULT), action));
  const MemoryType memory = memory_type_for(Handle(H5Aget_type(opened.id())).id());
  const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(opened.id())).id());
  if (memory.type.id() < 0 || memory.members.size() != 1 || count <= 0) return {};
  std::vector<std::byte> values(count * memory.bytes);
  check(H5Aread(opened.id(), memory.type.id(), values.data()), action);
  Names names;
  for (int64_t index = 0; index < count; ++index)
    names.push_back(name_of(&values[index * memory.bytes], memory.members.front().slot));
  free_text(memory, count, values.data());
  return names;
}

std::string attribute_text(hid_t object, const std::string& attribute) {
  const Names names = attribute_names(object, attribute);
  return names.empty() ? "" : names.front();
}

}  // namespace pando::hdf5
