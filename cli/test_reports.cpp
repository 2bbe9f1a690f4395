#include "deepwell/cli/test_reports.h"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace deepwell::cli {
namespace {

using Divisor = Quantity::Divisor;
using Layout = DetailFiles::Layout;

/// "fx", "fy", "fz" for ("f", 3), and "vxx" to "vzz" for ("v", 9).
std::vector<std::string> components(const std::string& symbol, std::int64_t width) {
  constexpr std::string_view kAxes = "xyz";
  std::vector<std::string> names(width, symbol);
  for (std::int64_t column = 0; column < width; ++column) {
    if (width == 9) names[column] += kAxes[column / 3];
    if (width > 1) names[column] += kAxes[column % 3];
  }
  return names;
}

Quantity both_errors(const std::string& title, std::string unit, Field label,
                     DetailFiles::Kind file = {}) {
  return {title + " MAE", title + " RMSE", std::move(unit), std::move(label), std::move(file)};
}

Quantity per_atom(Quantity quantity) {
  quantity.mae_title += "/Natoms";
  quantity.rmse_title += "/Natoms";
  quantity.divisor = Divisor::atoms;
  quantity.file.suffix += "_peratom";
  if (quantity.file.layout != Layout::joined) quantity.file = {};
  return quantity;
}

Quantity per_system(Quantity quantity) {
  quantity.per_system_only = true;
  return quantity;
}

DetailFiles::Kind joined(const std::string& symbol, std::int64_t width, std::string unit = "") {
  return {Layout::joined, symbol, components(symbol, width), std::move(unit)};
}

DetailFiles::Kind by_frame(const std::string& symbol) {
  return {Layout::by_frame, symbol, {symbol}};
}

TestReport energy_report(const Output& output, bool atomic) {
  const Quantity energy = both_errors("Energy", "eV", output.total, joined("e", 1));
  const Quantity force = both_errors("Force ", "eV/Å", force_label(), joined("f", 3));
  Quantity weighted_force = both_errors("Force weighted", "eV/Å", force_label());
  weighted_force.weights = force_weights();
  Quantity virial = both_errors("Virial", "eV", virial_label(), joined("v", 9));
  Quantity stress = both_errors("Stress", "eV/Å^3", virial_label(), joined("s", 9, " (eV/Å^3)"));
  virial.needs_cell = stress.needs_cell = true;
  stress.divisor = Divisor::minus_volume;
  TestReport report{
      {energy, per_atom(energy), force, weighted_force, virial, per_atom(virial), stress}};
  if (atomic) {
    report.quantities.push_back(
        per_system(both_errors("Atomic ener", "eV", output.per_atom, joined("ae", 1))));
  }
  return report;
}

TestReport spin_report(const Output& output, bool atomic) {
  TestReport report = energy_report(output, atomic);
  Quantity real = both_errors("Force atom", "eV/Å", force_label(), joined("f", 3));
  real.file.suffix = "fr";
  Quantity magnetic = both_errors("Force spin", "eV/uB", magnetic_force_label(), joined("fm", 3));
  magnetic.needs_spin = true;
  for (std::string* title :
       {&real.mae_title, &real.rmse_title, &magnetic.mae_title, &magnetic.rmse_title}) {
    title->resize(report.title_width + 1, ' ');  // As in DeePMD-kit.
  }
  // In the places of the forces and the weighted forces.
  report.quantities.at(2) = real;
  report.quantities.at(3) = magnetic;
  return report;
}

TestReport tensor_report(const std::string& name, const std::string& symbol, const Output& output,
                         bool atomic) {
  const std::string title = name + "  RMSE";
  TestReport report{.quantities = {{.rmse_title = title,
                                    .label = atomic ? output.per_atom : output.total,
                                    .file = {.layout = Layout::by_system,
                                             .columns = components(symbol, output.total.width),
                                             .numbered = atomic}}},
                    .title_width = title.size() + 7,
                    .skips_excluded = true,
                    .footer = "The unit of error is the same as the unit of provided label."};
  if (atomic) return report;
  for (const auto& [suffix, divisor] :
       {std::pair("/sqrtN", Divisor::root_of_atoms), std::pair("/N", Divisor::atoms)}) {
    report.quantities.push_back(
        per_system({.rmse_title = title + suffix, .label = output.total, .divisor = divisor}));
  }
  return report;
}

TestReport dipole_report(const Output& output, bool atomic) {
  return tensor_report("Dipole", "", output, atomic);
}

TestReport polar_report(const Output& output, bool atomic) {
  return tensor_report("Polarizability", "p", output, atomic);
}

TestReport dos_report(const Output& output, bool atomic) {
  const Quantity dos = both_errors("DOS", "Occupation/eV", output.total, by_frame("dos"));
  TestReport report{{dos, per_atom(dos)}};
  if (atomic) {
    report.quantities.push_back(
        per_system(both_errors("Atomic DOS", dos.unit, output.per_atom, by_frame("ados"))));
  }
  return report;
}

TestReport property_report(const Output& output, bool atomic) {
  TestReport report{
      .quantities = {both_errors("PROPERTY", "units", output.total, by_frame("property"))},
      .title_width = 24};
  if (atomic) {
    report.quantities.push_back(per_system(
        both_errors("Atomic PROPERTY", "units", output.per_atom, by_frame("aproperty"))));
  }
  return report;
}

}  // namespace

TestReport report_for(const Output& output, bool atomic) {
  static const std::map<std::string, TestReport (*)(const Output&, bool)> reports{
      {"ener", energy_report}, {"dipole", dipole_report},     {"polar", polar_report},
      {"dos", dos_report},     {"property", property_report}, {"spin", spin_report},
  };
  return reports.at(output.kind)(output, atomic);
}

}  // namespace deepwell::cli
