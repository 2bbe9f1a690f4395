#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "deepwell/runtime/backend.h"

namespace deepwell {

/// What one run is given. Entries that the program has no use for are ignored.
struct Feeds {
  std::map<std::string, Array, std::less<>> inputs;
  /// The symbols that are not the extent of an input's axis.
  Bindings extents;

  /// The input of that name, with new dims and undefined contents, to be filled. Its memory is
  /// reused from run to run.
  template <Native T>
  std::span<T> reset(std::string_view name, const Dims& dims) {
    return reset(name, dtype_of<T>(), dims).template as<T>();
  }
  Array& reset(std::string_view name, DType dtype, const Dims& dims);
};

/// Called between the stages of a run, with the outputs that it is now done with: often none.
using Progress = std::function<void(std::span<const std::size_t> finished)>;

/// A compiled graph. It serves inputs of any size, and once it has seen the largest, a run
/// allocates nothing. One thread at a time may run it.
class Program {
 public:
  explicit Program(const Tensors& outputs, const std::vector<Update>& updates = {},
                   const Backend& backend = default_backend());

  /// Writes the outputs into `results`, in the memory that those arrays have if it is large enough.
  void run(const Feeds& feeds, std::vector<Array>& results, const Progress& progress = {});
  std::vector<Array> run(const Feeds& feeds = {});

  /// A rough measure of the time that a run would take, to choose between programs.
  double cost(const Feeds& feeds);
  double cost_at(const Bindings& bindings) const;
  /// Each symbol of the program, with the value that `value_of` gives it.
  Bindings bound(FunctionRef<std::int64_t(const std::string&)> value_of) const;

  const Schedule& schedule() const { return schedule_; }

 private:
  struct Assignment {
    Array storage;
    Array staging;  // The storage itself, where the update can be made in place.
  };

  /// Finds the inputs and the symbols' values, and checks them.
  void bind(const Feeds& feeds);

  const Backend* backend_;
  Schedule schedule_;
  Tensors declared_inputs_;  // Also those that simplifying removed: they still tell their extents.
  std::unique_ptr<Executable> executable_;
  std::vector<Assignment> assignments_;
  std::vector<std::vector<std::size_t>> finished_by_;  // [stage], outputs.
  std::vector<std::pair<Extent, double>> cost_;        // A polynomial in the symbols.
  Bindings bindings_;
  std::vector<Array> inputs_, results_;
};

/// Gives each symbol of `bindings` that is negative its value from the feeds, if they tell it: by
/// name, or through an axis of one of the inputs.
void infer_extents(const Tensors& inputs, const Feeds& feeds, Bindings& bindings);

/// Compiles and runs once.
Array evaluate(const Tensor& tensor, const Feeds& feeds = {},
               const Backend& backend = default_backend());

/// The same, for small jobs that would not repay compiling for a device.
inline Array evaluate_on_cpu(const Tensor& tensor, const Feeds& feeds = {}) {
  return evaluate(tensor, feeds, cpu_backend());
}

}  // namespace deepwell
