// deepwell._native: the C interface, with checked sizes and without the GIL.

#include <deepwell.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace {

namespace nb = nanobind;

template <class Number, class... Constraints>
using Numbers = nb::ndarray<Number, nb::c_contig, nb::device::cpu, Constraints...>;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(deepwell_status status) {
  if (status != DEEPWELL_OK) throw Error(deepwell_last_error());
}

/// Arrays by name, each with a row for every frame.
template <class Number>
struct ByFrame {
  const std::map<std::string, Numbers<Number>>& arrays;
  std::size_t frames;

  /// Null if there is no such array.
  Number* row(const std::string& name, std::size_t frame, std::size_t size) const {
    const auto found = arrays.find(name);
    if (found == arrays.end()) return nullptr;
    if (found->second.size() != frames * size) {
      throw std::invalid_argument(name + " has the wrong size");
    }
    return found->second.data() + frame * size;
  }
};

class Model {
 public:
  Model(const std::string& path, const std::string& head, const std::string& device) {
    deepwell_model* loaded = nullptr;
    check(deepwell_load(path.c_str(), head.c_str(), device.c_str(), &loaded));
    model_.reset(loaded);
  }

  const deepwell_info& info() const { return *deepwell_describe(model_.get()); }

  /// `inputs` and `outputs` are named like the members of deepwell_frame and deepwell_result.
  void evaluate(const Numbers<const std::int32_t, nb::ndim<2>>& types, std::array<bool, 3> periodic,
                const std::map<std::string, Numbers<const double>>& inputs,
                const std::map<std::string, Numbers<double>>& outputs) const {
    const std::size_t count = types.shape(0);
    const std::size_t atoms = types.shape(1);
    if (std::max(count, atoms) > INT32_MAX) throw std::invalid_argument("there are too many atoms");
    const ByFrame<const double> given{inputs, count};
    const ByFrame<double> wanted{outputs, count};
    std::vector<deepwell_frame> frames(count);
    std::vector<deepwell_result> results(count);
    for (std::size_t at = 0; at < count; ++at) {
      frames[at] = {.atom_count = static_cast<std::int32_t>(atoms),
                    .positions = given.row("positions", at, atoms * 3),
                    .types = types.data() + at * atoms,
                    .periodic = {periodic[0], periodic[1], periodic[2]},
                    .fparam = given.row("fparam", at, info().fparam_width),
                    .aparam = given.row("aparam", at, atoms * info().aparam_width),
                    .charge_spin = given.row("charge_spin", at, info().charge_spin_width),
                    .spin = given.row("spin", at, atoms * info().spin_width)};
      if (const double* cell = given.row("cell", at, 9)) std::copy_n(cell, 9, frames[at].cell);
      results[at] = {.output = wanted.row("output", at, info().output_width),
                     .atom_outputs = wanted.row("atom_outputs", at, atoms * info().output_width),
                     .forces = wanted.row("forces", at, atoms * 3),
                     .virial = wanted.row("virial", at, 9),
                     .atom_virials = wanted.row("atom_virials", at, atoms * 9),
                     .magnetic_forces = wanted.row("magnetic_forces", at, atoms * 3),
                     .descriptors = wanted.row("descriptors", at, atoms * info().descriptor_width)};
    }
    const nb::gil_scoped_release released;
    check(deepwell_evaluate(model_.get(), static_cast<std::int32_t>(count), frames.data(),
                            results.data()));
  }

 private:
  std::unique_ptr<deepwell_model, decltype(&deepwell_free)> model_{nullptr, deepwell_free};
};

void bind_descriptions(nb::module_& module) {
  nb::class_<deepwell_type>(module, "Type")
      .def_ro("name", &deepwell_type::name)
      .def_ro("mass", &deepwell_type::mass)
      .def_ro("contributes", &deepwell_type::contributes)
      .def_ro("has_spin", &deepwell_type::has_spin);

  const auto types = [](const deepwell_info& info) {
    std::vector<const deepwell_type*> all(info.type_count);
    for (std::size_t type = 0; type < all.size(); ++type) all[type] = &info.types[type];
    return all;
  };
  nb::class_<deepwell_info>(module, "Info")
      .def_ro("cutoff", &deepwell_info::cutoff)
      .def_prop_ro("types", types)
      .def_ro("kind", &deepwell_info::kind)
      .def_ro("label", &deepwell_info::label)
      .def_ro("output_width", &deepwell_info::output_width)
      .def_ro("intensive", &deepwell_info::intensive)
      .def_ro("descriptor_width", &deepwell_info::descriptor_width)
      .def_ro("fparam_width", &deepwell_info::fparam_width)
      .def_ro("aparam_width", &deepwell_info::aparam_width)
      .def_ro("charge_spin_width", &deepwell_info::charge_spin_width)
      .def_ro("spin_width", &deepwell_info::spin_width)
      .def_ro("has_default_fparam", &deepwell_info::has_default_fparam)
      .def_ro("has_default_charge_spin", &deepwell_info::has_default_charge_spin)
      .def_ro("settings", &deepwell_info::settings)
      .def_ro("device", &deepwell_info::device);
}

}  // namespace

NB_MODULE(_native, module) {
  module.attr("version") = deepwell_version();
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  module.def(
      "set_threads", [](std::int32_t count) { check(deepwell_set_threads(count)); },
      nb::call_guard<nb::gil_scoped_release>(),
      "Set how many threads an evaluation uses, in the whole process.");

  bind_descriptions(module);
  nb::class_<Model>(module, "Model")
      .def(nb::init<const std::string&, const std::string&, const std::string&>(),
           nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("info", &Model::info)
      .def("evaluate", &Model::evaluate, nb::arg("types"), nb::arg("periodic"), nb::arg("inputs"),
           nb::arg("outputs").noconvert());
}
