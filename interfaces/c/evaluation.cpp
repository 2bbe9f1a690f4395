#include <algorithm>
#include <cstring>

#include "boundary.h"
#include "model.h"

namespace deepwell::c {
namespace {

/// `field_rows` is how many of the atoms have per-atom inputs.
Frame read_frame(const deepwell_info& info, const deepwell_frame& given, std::int32_t field_rows,
                 std::string origin) {
  Frame frame{.origin = std::move(origin)};
  const auto types = required(given.types, given.atom_count, 1, "types");
  const auto positions = required(given.positions, given.atom_count, 3, "positions");
  frame.types.assign(types.begin(), types.end());
  frame.positions.resize(types.size());
  if (!positions.empty())
    std::memcpy(frame.positions.data(), positions.data(), positions.size_bytes());
  std::memcpy(frame.cell.vectors.data(), given.cell, sizeof given.cell);
  std::ranges::copy(given.periodic, frame.cell.periodic.begin());

  const auto add = [&](const char* name, const double* values, std::int64_t rows,
                       std::int64_t width) {
    if (width == 0 || (values == nullptr && rows > 0)) return;
    std::copy_n(values, rows * width, std::back_inserter(frame.fields[name]));
  };
  add("fparam", given.fparam, 1, info.fparam_width);
  add("aparam", given.aparam, field_rows, info.aparam_width);
  add("charge_spin", given.charge_spin, 1, info.charge_spin_width);
  add("spin", given.spin, field_rows, info.spin_width);
  return frame;
}

void drop_absent_atoms(const Model& model, Frame& frame) {
  const auto is_absent = [](std::int32_t type) { return type < 0; };
  if (std::ranges::none_of(frame.types, is_absent)) return;
  const auto keep_present = [&](auto& rows, std::size_t width) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (!is_absent(frame.types[at / width])) rows[kept++] = rows[at];
    }
    rows.resize(kept);
  };
  for (const Field& field : model.input_fields()) {
    if (field.per_atom && frame.find(field.name) != nullptr)
      keep_present(frame.fields[field.name], field.width);
  }
  keep_present(frame.positions, 1);
  std::erase_if(frame.types, is_absent);
}

void write_result(const deepwell_model& model, const deepwell_frame& frame,
                  const Prediction& prediction, const deepwell_result& result) {
  const auto write = [&](const Field& field, double* target) {
    if (target == nullptr) return;
    const auto found = prediction.fields.find(field.name);
    if (found == prediction.fields.end()) throw Error("the model does not predict {}", field.name);
    const double* next = found->second.data();
    for (std::int32_t row = 0; row < (field.per_atom ? frame.atom_count : 1); ++row) {
      if (field.per_atom && frame.types[row] < 0) {
        target = std::fill_n(target, field.width, 0);
      } else {
        target = std::copy_n(next, field.width, target);
        next += field.width;
      }
    }
  };
  write(model.model->output().total, result.output);
  write(model.model->output().per_atom, result.atom_outputs);
  write(force_label(), result.forces);
  write(virial_label(), result.virial);
  write(atom_virial_label(), result.atom_virials);
  write(magnetic_force_label(), result.magnetic_forces);
  write({"descriptor", model.info.descriptor_width, true}, result.descriptors);
}

void evaluate_frames(deepwell_model& model, std::span<const deepwell_frame> given,
                     std::span<const deepwell_result> results) {
  std::vector<Frame> frames;
  frames.reserve(given.size());
  Extras extras;
  for (std::size_t index = 0; index < given.size(); ++index) {
    frames.push_back(read_frame(model.info, given[index], given[index].atom_count,
                                fmt::format("frame {}", index)));
    drop_absent_atoms(*model.model, frames.back());
    extras.atom_virial |= results[index].atom_virials != nullptr;
    extras.descriptor |= results[index].descriptors != nullptr;
  }
  std::vector<Prediction> predictions;
  model.evaluators[extras.atom_virial ? 1 : 0][extras.descriptor ? 1 : 0].lend(
      [&](Evaluator& evaluate) { predictions = evaluate(frames); }, *model.model,
      Tables::when_faster, extras, model.backend);
  for (std::size_t index = 0; index < given.size(); ++index) {
    write_result(model, given[index], predictions[index], results[index]);
  }
}

Domain::Communicate calling(deepwell_communicate communicate, void* context) {
  if (communicate == nullptr) return {};
  return [=](std::span<double> rows, std::int64_t width) {
    const int status = communicate(context, rows.data(), static_cast<std::int32_t>(width));
    if (status != 0) throw Error("the exchange with the ghosts failed, with status {}", status);
  };
}

Domain read_domain(const deepwell_info& info, const deepwell_domain& given) {
  const std::int32_t own = given.own_count;
  if (own < 0 || own > given.atoms.atom_count) {
    throw Error("the domain cannot own {} of its {} atoms", own, given.atoms.atom_count);
  }
  Domain domain{.atoms = read_frame(info, given.atoms, own, "the domain"),
                .own_count = own,
                .neighbor_mask = given.neighbor_mask == 0 ? -1 : given.neighbor_mask,
                .to_ghosts = calling(given.to_ghosts, given.context),
                .to_owners = calling(given.to_owners, given.context),
                .first_type = given.first_type};
  if (domain.atoms.cell.any_periodic()) throw Error("a domain has ghosts, and no periodic cell");
  if (given.neighbors != nullptr || given.neighbor_counts != nullptr) {
    domain.neighbors = required(given.neighbors, own, 1, "neighbors");
    domain.neighbor_counts = required(given.neighbor_counts, own, 1, "neighbor_counts");
  }
  if (given.owners != nullptr) domain.owners = std::span(given.owners, domain.atoms.size() - own);
  return domain;
}

void evaluate_domain(deepwell_model& model, const Domain& domain, const deepwell_result& result) {
  if (result.magnetic_forces != nullptr || result.descriptors != nullptr) {
    throw Error("magnetic forces and descriptors need whole frames");
  }
  const auto write = [](std::span<const double> values, double* target) {
    if (target != nullptr) std::ranges::copy(values, target);
  };
  const auto use = [&](DomainEvaluator& evaluate) {
    const DomainEvaluator::Share& share = evaluate(domain, result.atom_virials != nullptr);
    write({&share.energy, 1}, result.output);
    write(share.atom_energies, result.atom_outputs);
    write(share.forces, result.forces);
    write(share.virial, result.virial);
    write(share.atom_virials, result.atom_virials);
  };
  model.domain_evaluators.lend(use, *model.model, Tables::when_faster, model.backend);
}

}  // namespace
}  // namespace deepwell::c

deepwell_status deepwell_evaluate(deepwell_model* model, int32_t count,
                                  const deepwell_frame* frames, const deepwell_result* results) {
  using namespace deepwell::c;
  return guarded([&] {
    evaluate_frames(required(model, "model"), required(frames, count, 1, "frames"),
                    required(results, count, 1, "results"));
  });
}

deepwell_status deepwell_evaluate_domain(deepwell_model* model, const deepwell_domain* domain,
                                         const deepwell_result* result) {
  using namespace deepwell::c;
  return guarded([&] {
    deepwell_model& loaded = required(model, "model");
    evaluate_domain(loaded, read_domain(loaded.info, required(domain, "domain")),
                    required(result, "result"));
  });
}
