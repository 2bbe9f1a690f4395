#include "deepwell/train/inheritance.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "deepwell/atoms/elements.h"
#include "deepwell/nn/serialization.h"

namespace deepwell {
namespace {

using Names = std::vector<std::string>;
constexpr std::int64_t kNew = -1;

/// For each name, its position in `among`, or kNew.
Integers positions(const Names& names, const Names& among) {
  Integers found;
  for (const std::string& name : names) {
    const auto at = std::ranges::find(among, name);
    found.push_back(at == among.end() ? kNew : at - among.begin());
  }
  return found;
}

bool lists_types(std::string_view key) {
  return key.ends_with("exclude_types") || key == "sel_type";
}

/// Types, or pairs of them, under their new numbers. Those that are gone are left out.
Json renumbered(const Json& list, const Integers& new_of_old) {
  Json kept = Json::array();
  for (const Json& entry : list) {
    const Json moved =
        entry.is_array() ? renumbered(entry, new_of_old) : Json(new_of_old.at(entry));
    if (moved != kNew && moved.size() == entry.size()) kept.push_back(moved);
  }
  return kept;
}

Json reordered(const Json& list, const Integers& old_of_new, const Json& for_new) {
  Json moved = Json::array();
  for (const std::int64_t old : old_of_new) {
    moved.push_back(old == kNew || old >= std::ssize(list) ? for_new : list.at(old));
  }
  return moved;
}

void move_types(Json& section, const Names& from, const Names& to) {
  for (const auto& item : section.items()) {
    const std::string& key = item.key();
    Json& value = item.value();
    if (value.empty()) continue;
    if (key == "spin" || key == "use_srtab" || key == "tab_file") {
      throw Error("changing the type_map of a model with {} is not implemented", key);
    }
    if (key == "type_map") {
      value = to;
    } else if (lists_types(key)) {
      value = renumbered(value, positions(from, to));
    } else if (key == "preset_out_bias") {
      for (Json& list : value)
        list = list.empty() ? list : reordered(list, positions(to, from), nullptr);
    } else if (is_by_type(key) && value.is_array() && key != "sel") {
      value = reordered(value, positions(to, from), key == "scale" ? Json(1.0) : Json());
    } else if (value.is_structured()) {
      move_types(value, from, to);
    }
  }
}

/// For each position on an axis of the heir, the position in the source, or kNew. What the axis
/// stands for shows in how its length grows with one more type.
Integers axis_sources(std::int64_t length, std::int64_t grown, std::int64_t types,
                      const Integers& old_of_new) {
  Integers sources;
  const std::int64_t count = std::ssize(old_of_new);
  const auto add_pair = [&](std::int64_t a, std::int64_t b, std::int64_t position) {
    sources.push_back(a == kNew || b == kNew ? kNew : position);
  };
  if (grown == length) {
    sources.resize(length);
    std::iota(sources.begin(), sources.end(), 0);
  } else if (grown == length + 1 && length >= types) {  // Types, and perhaps rows after them.
    sources = old_of_new;
    for (std::int64_t extra = types; extra < length; ++extra) sources.push_back(extra);
  } else if (length == types * types && grown == length + 2 * types + 1) {
    for (const std::int64_t a : old_of_new) {
      for (const std::int64_t b : old_of_new) add_pair(a, b, a * types + b);
    }
  } else if (2 * length == types * (types + 1) && grown == length + types + 1) {
    for (std::int64_t high = 0; high < count; ++high) {
      for (std::int64_t low = 0; low <= high; ++low) {
        const auto [a, b] = std::minmax(old_of_new[low], old_of_new[high]);
        add_pair(a, b, b * (b + 1) / 2 + a);
      }
    }
  } else {
    throw Error("it depends on the number of types in a way that is not implemented");
  }
  return sources;
}

/// Returns whether every element had a source.
bool copy_by_axis(const std::vector<double>& from, const Dims& dims,
                  const std::vector<Integers>& sources, const Array& target) {
  std::vector<double> values = target.to_vector();
  bool is_whole = true;
  for (std::int64_t at = 0; at < target.size(); ++at) {
    std::int64_t offset = 0;
    for (int axis = 0; axis < dims.rank() && offset != kNew; ++axis) {
      const std::int64_t position =
          sources[axis][at / target.dims().count(axis + 1) % target.dims()[axis]];
      offset = position == kNew ? kNew : offset * dims[axis] + position;
    }
    if (offset != kNew) values[at] = from[offset];
    is_whole &= offset != kNew;
  }
  target.assign(Array(target.dims(), values));
  return is_whole;
}

/// The type embedding's layer adds its one-hot input where the widths happen to allow it, so a row
/// means something else at another place. This adds that input, `sign` times, to the weight.
void add_one_hot_residual(const Array& weight, double sign) {
  const std::int64_t types = weight.dims()[1];
  const std::int64_t width = weight.dims()[2];
  if (!Dense::can_be_residual(types, width)) return;
  std::vector<double> values = weight.to_vector();
  for (std::int64_t column = 0; column < width; ++column)
    values[column % types * width + column] += sign;
  weight.assign(Array(weight.dims(), values));
}

State with_one_more_type(const Model& model) {
  Names names = model.types().names;
  for (int number = 1; std::ssize(names) == model.type_count(); ++number) {
    const std::string name(number <= 118 ? element_symbol(number) : std::string_view("another"));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return state_of(*with_type_map(model.settings(), names).build());
}

}  // namespace

bool is_by_type(std::string_view key) {
  return lists_types(key) || key == "sel" || key == "atom_ener" || key == "scale" ||
         key == "preset_out_bias" || key == "type_map";
}

ModelSettings with_type_map(const ModelSettings& settings, const Names& type_map) {
  ModelSettings moved = settings;
  Json config = Options::write([&](Options& options) { moved.declare(options); });
  const Names& from = settings.type_map;
  if (!from.empty() && from != type_map) move_types(config, from, type_map);
  config["type_map"] = type_map;
  Options::read(config, [&](Options& options) { moved.declare(options); });
  for (Reach* reach : moved.atomic->reaches()) {
    if (reach->slots != Reach::Slots::by_type || from.empty()) continue;
    const Integers slots = reach->rule().capacity_by_type;
    reach->sel =
        reordered(slots, positions(type_map, from), std::ranges::max(slots)).get<Integers>();
  }
  return moved;
}

std::set<std::string> inherit(Model& heir, Model& source, std::string_view prefix) {
  const Names& from = source.types().names;
  const bool same_types = from.empty() || from == heir.types().names;
  const Integers old_of_new = positions(heir.types().names, from);
  const State grown = same_types ? State() : with_one_more_type(source);
  const State targets = state_of(heir);

  std::set<std::string> whole;
  for (const auto& [path, array] : state_of(source)) {
    if (!path.starts_with(prefix) || !targets.contains(path)) continue;
    const Array& target = targets.at(path);
    if (same_types || grown.at(path).dims() == array.dims()) {
      if (target.dims() != array.dims()) continue;
      target.assign(array);
      whole.insert(path);
      continue;
    }
    std::vector<Integers> sources;
    Dims expected;
    for (int axis = 0; axis < array.dims().rank(); ++axis) {
      sources.push_back(within(path, [&] {
        return axis_sources(array.dims()[axis], grown.at(path).dims()[axis], source.type_count(),
                            old_of_new);
      }));
      expected.push_back(std::ssize(sources.back()));
    }
    if (expected != target.dims()) continue;
    const Array given = array.converted(DType::float64);
    const bool is_embedding = path.ends_with("type_embedding.layers.0.weight");
    if (is_embedding) add_one_hot_residual(given, 1);
    if (is_embedding) add_one_hot_residual(target, 1);
    if (copy_by_axis(given.to_vector(), given.dims(), sources, target)) whole.insert(path);
    if (is_embedding) add_one_hot_residual(target, -1);
  }
  return whole;
}

}  // namespace deepwell
