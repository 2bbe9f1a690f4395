#include "deepwell/formats/torch/saved_file.h"

#include "deepwell/formats/nested_lists.h"
#include "deepwell/formats/torch/elements.h"
#include "deepwell/formats/torch/numpy.h"

namespace deepwell::torch {
namespace {

using Kind = Value::Kind;

constexpr int kMaxDepth = 64;

void check_depth(int depth) {
  if (depth > kMaxDepth)
    throw Error("values contain themselves, or nest more than {} deep", kMaxDepth);
}

bool is_tensor(const Value& value) {
  const std::string name = value.class_name();
  return value.kind == Kind::object && (name.starts_with("torch._utils._rebuild_") ||
                                        name.starts_with("torch._tensor._rebuild_"));
}

}  // namespace

SavedFile::SavedFile(const Path& path)
    : archive_(path),
      allowance_(std::filesystem::file_size(path)),
      pickle_(read_entry("data.pkl")) {
  if (archive_.contains("byteorder") && read_entry("byteorder") != "little")
    throw Error("big-endian numbers are not implemented");
}

std::string SavedFile::read_entry(const std::string& name) {
  const std::uint64_t size = archive_.size(name);
  allowance_.spend(size);
  std::string bytes(size, '\0');
  archive_.read(name, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Array SavedFile::storage(const std::string& key, const ElementType& type) {
  const std::string description = fmt::format("{} {}", type.torch_name, key);
  if (!loaded_.contains(description)) {
    const std::string name = "data/" + key;
    const std::uint64_t count = archive_.size(name) / type.size;
    allowance_.spend(count, byte_size(type.dtype));
    loaded_[description] =
        type.read(static_cast<std::int64_t>(count),
                  [&](std::span<std::byte> target) { archive_.read(name, target); });
  }
  return loaded_.at(description);
}

Array SavedFile::tensor(const Value& value) {
  // A tensor with attributes wraps the call: function, class, arguments, attributes.
  const bool is_wrapped = value.class_name() == "torch._tensor._rebuild_from_type_v2";
  const std::string function = (is_wrapped ? value.arguments()[0] : value).class_name();
  // Storage, offset, shape, strides, requires_grad, hooks; in version 3 a dtype; then any flags.
  const Value& arguments = is_wrapped ? value.arguments()[2] : value.arguments();
  const bool has_dtype = function == "torch._utils._rebuild_tensor_v3";
  if (!has_dtype && function != "torch._utils._rebuild_tensor_v2")
    throw Error("tensors that are made by {:?} are not implemented", function);
  const std::size_t flags = has_dtype ? 7 : 6;
  if (arguments.as_list().size() > flags && !arguments[flags].items.empty())
    throw Error("negated and conjugated views are not implemented");
  if (arguments[0].kind != Kind::reference) throw Error("the tensor has no storage");

  const Value& stored = *arguments[0].items[0];  // "storage", class, key, device, length.
  const std::string key(stored[2].as_text());
  allowance_.spend(key.size());
  const auto& type = ElementType::named((has_dtype ? arguments[6] : stored[1]).class_name());
  const Placement placement{arguments[1].as_integer(), to_dims(arguments[2]),
                            to_dims(arguments[3])};
  const std::string description = fmt::format("{} {} {} {} {}", placement.offset, placement.dims,
                                              placement.strides, type.torch_name, key);
  if (!loaded_.contains(description)) {
    if (!placement.is_contiguous()) allowance_.spend(placement.dims.count(), byte_size(type.dtype));
    loaded_[description] = placement.select_from(storage(key, type));
  }
  return loaded_.at(description);
}

State SavedFile::tensors(const Value& value, const std::string& prefix) {
  State found;
  collect(value, prefix, 0, found);
  return found;
}

void SavedFile::collect(const Value& value, const std::string& path, int depth, State& found) {
  check_depth(depth);
  allowance_.spend(kBytesPerValue + path.size());
  const auto descend = [&](const Value& child, const std::string& name) {
    collect(child, path.empty() ? name : path + '.' + name, depth + 1, found);
  };
  if (is_tensor(value)) {
    found[path] = within(path, [&] { return tensor(value); });
  } else if (value.kind == Kind::object && value.state != nullptr) {
    collect(*value.state, path, depth + 1, found);
  } else if (value.kind == Kind::dict) {
    for (std::size_t at = 0; at < value.items.size(); at += 2)
      descend(*value.items[at + 1], to_key(*value.items[at], depth));
  } else if (value.kind == Kind::list) {
    for (std::size_t at = 0; at < value.items.size(); ++at) descend(value[at], std::to_string(at));
  }
}

std::string SavedFile::to_key(const Value& key, int depth) {
  const Json json = to_json(key, depth + 1, false);
  std::string text = json.is_string() ? json.get<std::string>() : json.dump();
  allowance_.spend(text.size());  // Escaped quotes double with each level of keys in keys.
  return text;
}

Json SavedFile::to_json(const Value& value, int depth, bool is_outline) {
  check_depth(depth);
  allowance_.spend(kBytesPerValue + value.text.size());
  switch (value.kind) {
    case Kind::none:
      return nullptr;
    case Kind::boolean:
      return value.integer != 0;
    case Kind::integer:
      return value.integer;
    case Kind::real:
      return value.real;
    case Kind::text:
      return value.text;
    case Kind::list: {
      Json list = Json::array();
      for (const Value* item : value.items) list.push_back(to_json(*item, depth + 1, is_outline));
      return list;
    }
    case Kind::dict: {
      Json object = Json::object();
      for (std::size_t at = 0; at < value.items.size(); at += 2) {
        allowance_.spend(object.size());  // Each insertion searches all keys.
        object[to_key(*value.items[at], depth)] =
            to_json(*value.items[at + 1], depth + 1, is_outline);
      }
      return object;
    }
    default:
      if (is_tensor(value)) {
        if (is_outline) return nullptr;
        const Array array = tensor(value);
        spend_on_lists(allowance_, array.dims());
        return to_lists(array);
      }
      if (is_numpy(value)) return numpy_to_json(value, allowance_);
      allowance_.spend(value.class_name().size());
      if (is_outline && value.state != nullptr && value.state->kind == Kind::dict) {
        Json attributes = to_json(*value.state, depth + 1, true);
        attributes["@class"] = value.class_name();
        return attributes;
      }
      return fmt::format("<{}>", value.class_name());
  }
}

}  // namespace deepwell::torch
