#pragma once

#include <deepwell.h>
#include <pointers.h>  // LAMMPS's own fmt.

#include <stdexcept>
#include <utility>

namespace deepwell::lammps {

/// A mistake in the input, which every rank finds alike.
class Refusal : public std::runtime_error {
 public:
  template <class... Args>
  explicit Refusal(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// What may strike one rank alone.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void check(deepwell_status status) {
  if (status != DEEPWELL_OK) throw Failure(deepwell_last_error());
}

}  // namespace deepwell::lammps
