#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "deepwell/cli/analysis.h"
#include "deepwell/cli/audit.h"
#include "deepwell/cli/data.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/text.h"
#include "deepwell/datasets/writing.h"

namespace deepwell::cli {
namespace {

constexpr double kContactRange = 3;  // Å

class CheckPrinter {
 public:
  CheckPrinter(std::span<const System> systems, std::size_t most)
      : systems_(systems), elements_(systems[0].type_map), most_(most) {
    for (const System& system : systems) {
      for (const Frame& frame : system.frames) frames_.push_back(&frame);
    }
  }

  void composition() const {
    const auto [smallest, largest] = std::ranges::minmax(frames_, {}, &Frame::size);
    fmt::print("{} frames in {} system(s), of {} to {} atoms; {} are periodic\n", frames_.size(),
               systems_.size(), smallest->size(), largest->size(),
               std::ranges::count_if(
                   frames_, [](const Frame* frame) { return frame->cell.any_periodic(); }));
    std::vector<std::int64_t> atoms(elements_.size()), with_element(elements_.size());
    std::map<std::string, std::int64_t> with_formula;
    for (const Frame* frame : frames_) {
      ++with_formula[formula(*frame, elements_)];
      for (const std::int32_t type : frame->types) ++atoms[type];
      for (const std::int32_t type : std::set(frame->types.begin(), frame->types.end()))
        ++with_element[type];
    }
    fmt::print("\nElements\n");
    for (std::size_t type = 0; type < elements_.size(); ++type) {
      fmt::print("  {:<4} {} atoms in {} frames\n", elements_[type], atoms[type],
                 with_element[type]);
    }
    std::vector<std::pair<std::string, std::int64_t>> formulas(with_formula.begin(),
                                                               with_formula.end());
    std::ranges::stable_sort(formulas, std::greater(),
                             [](const auto& entry) { return entry.second; });
    list("Formulas", formulas, [](const auto& entry) {
      return fmt::format("{} in {} frames", entry.first, entry.second);
    });
  }

  void labels(std::span<const Field> fields) const {
    fmt::print("\nLabels\n");
    for (const Field& field : fields) {
      const auto lacks = [&](const Frame* frame) { return frame->find(field.name) == nullptr; };
      const auto is_zero = [&](const Frame* frame) {
        return !lacks(frame) && std::ranges::all_of(*frame->find(field.name),
                                                    [](double value) { return value == 0; });
      };
      const auto having = std::ssize(frames_) - std::ranges::count_if(frames_, lacks);
      fmt::print("  {:<7} in {} frames", field.name, having);
      if (having > 0) first_of("missing", lacks);
      first_of("all zero", is_zero);
      fmt::print("\n");
    }
    std::set<std::string> others;
    for (const System& system : systems_) {
      for (const std::string& name : system.unread) others.insert(datasets::excerpt(name));
    }
    if (!others.empty()) fmt::print("  also stored: {}\n", fmt::join(others, ", "));
  }

  /// Returns how many frames cannot be used.
  std::size_t contacts() const {
    const Contacts found = closest_pairs(frames_, kContactRange);
    list(fmt::format("Closest atoms, for each pair of elements within {} Å", kContactRange),
         found.pairs, [&](const ClosePair& pair) {
           return fmt::format("{:.3f} Å  {}-{}  {}, atoms {} and {}", pair.distance,
                              elements_[pair.frame->types[pair.first]],
                              elements_[pair.frame->types[pair.second]], pair.frame->origin,
                              pair.first, pair.second);
         });
    list("Unusable frames", found.faults, [](const std::string& fault) { return fault; });
    return found.faults.size();
  }

  void outliers() const {
    const auto in_unit = [](std::string_view unit) {
      return [=](const Outlier& one) {
        return fmt::format("{:.4g} {}  {}", one.value, unit, one.frame->origin);
      };
    };
    list("Energies far from what the formula suggests",
         energy_outliers(frames_, std::ssize(elements_)), in_unit("eV/atom"));
    list("Forces far above those of other frames", force_outliers(frames_), in_unit("eV/Å"));
    list("Forces that do not add up to zero", drifting_frames(frames_), in_unit("eV/Å an atom"));
    list("Duplicates", duplicates(frames_), [](const auto& pair) {
      const auto& [first, again] = pair;
      std::string line = fmt::format("{} repeats {}", again->origin, first->origin);
      const auto *energy = first->find("energy"), *other = again->find("energy");
      if (energy == nullptr || other == nullptr || *energy == *other) return line;
      return fmt::format("{}, with an energy that differs by {:.4g} eV", line,
                         (*other)[0] - (*energy)[0]);
    });
  }

 private:
  template <class Item, class Describe>
  void list(std::string_view title, const std::vector<Item>& items,
            const Describe& describe) const {
    fmt::print("\n{}: {}\n", title, items.empty() ? "none" : fmt::to_string(items.size()));
    const std::size_t shown = most_ == 0 ? items.size() : std::min(items.size(), most_);
    for (const Item& item : std::span(items).first(shown)) fmt::print("  {}\n", describe(item));
    if (shown < items.size()) fmt::print("  and {} more\n", items.size() - shown);
  }

  void first_of(std::string_view state, FunctionRef<bool(const Frame*)> holds) const {
    const auto first = std::ranges::find_if(frames_, holds);
    if (first == frames_.end()) return;
    fmt::print("; {} in {}, first in {}", state, std::ranges::count_if(frames_, holds),
               (*first)->origin);
  }

  std::span<const System> systems_;
  const std::vector<std::string>& elements_;
  std::size_t most_;
  std::vector<const Frame*> frames_;
};

}  // namespace

void check(const CheckArguments& arguments) {
  const std::vector<Field> fields{energy_label(), force_label(), virial_label()};
  std::vector<System> systems = read_all(arguments.inputs, fields);
  for (System& system : systems) {
    if (!system.type_map.empty()) continue;
    const int count = count_types({&system, 1}, {});
    for (int type = 0; type < count; ++type) system.type_map.push_back(fmt::format("[{}]", type));
  }
  const std::vector<std::string> elements = joint_type_map(systems);
  map_types(systems, elements);

  const CheckPrinter printer(systems, arguments.most);
  printer.composition();
  printer.labels(fields);
  const std::size_t unusable = printer.contacts();
  printer.outliers();
  std::fflush(stdout);
  if (unusable > 0) throw Error("{} frame(s) cannot be used", unusable);
}

}  // namespace deepwell::cli
