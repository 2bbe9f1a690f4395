#include "deepwell/potential/domain_evaluator.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_set>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/graph/rewrite.h"

// The batch's atoms are some of the domain's own, the centres. An edge leads to a site. The sites
// are the centres, and after them atoms of the domain: all if the model passes messages, and else
// the neighbours.

namespace deepwell {
namespace {

constexpr const char* kSites = "sites";
/// The domain's atoms and a spare one, without which an empty domain would miss the exchange.
constexpr const char* kDomainRows = "domain_rows";
constexpr const char* kOwn = "own";                     // [atom], its position in the domain.
constexpr const char* kOwnPositions = "own_positions";  // [atom, 3], Å

enum Result : std::uint8_t { kAtomEnergies, kForces, kVirial, kAtomVirials };

bool is_neighbor_list(const Batch& batch, const Tensor& tensor) {
  for (std::size_t list = 0; tensor.is(op::input) && list < batch.lists->size(); ++list) {
    if (tensor->get<std::string>("name") == list_item(list, "edge_neighbor")) return true;
  }
  return false;
}

/// Makes the graph take neighbours' rows from shared(rows), which has one for each atom of the
/// domain.
Tensor with_shared_rows(const Batch& batch, const Tensor& root,
                        FunctionRef<Tensor(const Tensor&)> shared) {
  std::unordered_set<const Node*> indices;  // Lists of neighbours, in any arrangement.
  const auto is_index = [&](const Tensor& tensor) { return indices.contains(tensor.id()); };

  const auto rebuild = [&](const Tensor& tensor, Tensors operands) {
    const bool selects = tensor.is(op::gather) || tensor.is(op::segment_matmul);
    if (selects && is_index(operands.back())) {
      Tensor& rows = operands[operands.size() - 2];
      rows = shared(rows);
      operands.back() = operands.back() - cast(extent_value(batch.atoms), DType::int32);
      return with_operands(tensor, operands);
    }
    Tensor rebuilt = with_operands(tensor, operands);
    if (std::ranges::any_of(operands, is_index)) {
      if (!tensor.is(op::reshape) && !tensor.is(op::broadcast) && !tensor.is(op::gather)) {
        throw Error("{} uses neighbours in a way that a domain cannot serve", tensor);
      }
      indices.insert(rebuilt.id());
    } else if (is_neighbor_list(batch, tensor)) {
      indices.insert(rebuilt.id());
    }
    return rebuilt;
  };
  return transform({root}, rebuild)[0];
}

/// [atom, ...] gives [domain row, ...], with the rows of the ghosts filled in.
Tensor exchanged(const HostMap& exchange, const Tensor& rows) {
  const Tensor own = input(kOwn, DType::int32, {rows.extent(0)});
  const Tensor spread = scatter_add(cast(rows, DType::float64), own, Extent::symbol(kDomainRows));
  return cast(exchange(spread), rows.type().scalar);
}

/// A view in which sums over edges have a row for each site.
Batch over_sites(Batch batch) {
  batch.atoms = Extent::symbol(kSites);
  return batch;
}

void add_row(std::span<const double> from, std::int64_t row, std::vector<double>& to,
             std::int64_t target, std::int64_t width) {
  for (std::int64_t at = 0; at < width; ++at) to[target * width + at] += from[row * width + at];
}

}  // namespace

bool passes_messages(const Model& model) {
  const Batch batch;
  const Tensor outputs = model.atom_outputs(batch);
  return std::ranges::any_of(topological_order({&outputs, 1}),
                             [&](const Tensor& node) { return is_neighbor_list(batch, node); });
}

std::int64_t centres_at_a_time(const Batch& batch, const TabulatingProgram& program,
                               const Backend& backend) {
  const std::int64_t in_cache = std::ranges::any_of(*batch.lists, &ListRequest::angles) ? 24 : 384;
  if (backend.batch_bytes() == 0) return in_cache;

  constexpr std::int64_t kAtoms = 4096, kUsualBundles = 4;
  constexpr double kDense = 0.12;  // Atoms per Å³. Water has 0.10, and iron 0.085.
  Bindings per_atom;
  for (std::size_t list = 0; list < batch.lists->size(); ++list) {
    const NeighborRule& rule = (*batch.lists)[list].rule;
    const double in_reach = kDense * 4 / 3 * std::numbers::pi * std::pow(rule.cutoff, 3);
    const std::int64_t degree = std::min(
        rule.capacity, static_cast<std::int64_t>(std::min<double>(in_reach, kMaxNeighbors)));
    per_atom[list_item(list, "bundles")] = kUsualBundles;
    per_atom[list_item(list, "edges")] = degree;
    per_atom[list_item(list, "angles")] = degree * degree;
  }
  const std::int64_t bytes = program.expected_bytes([&](const std::string& symbol) {
    return kAtoms * (per_atom.contains(symbol) ? per_atom.at(symbol) : 1);
  });
  return std::max(in_cache, kAtoms * backend.batch_bytes() / bytes);
}

struct DomainEvaluator::Compiled {
  /// Processes that exchange rows must keep in step, and one with tables may repeat a run.
  Compiled(const Model& model, const HostMap* exchange, Tables tables, bool relays,
           bool atom_virials, const Backend& backend)
      : program(
            {trace(model, exchange)},
            [&](const Tensors& values) { return derive(model, values[0], relays, atom_virials); },
            exchange != nullptr ? Tables::never : tables, backend),
        builder(model.batch_builder(batch, Overflow::warn_once)),
        centres(centres_at_a_time(batch, program, backend)) {}

  Tensor trace(const Model& model, const HostMap* exchange) const {
    Tensor energies = model.atom_outputs(batch);
    if (exchange == nullptr) return energies;
    return with_shared_rows(batch, energies,
                            [&](const Tensor& rows) { return exchanged(*exchange, rows); });
  }

  /// In the order of Result.
  Tensors derive(const Model& model, const Tensor& energies, bool relays, bool atom_virials) const {
    const Batch sites = over_sites(batch);
    Observables derived;
    derive_forces(sites, energies, derived);
    Tensors results{energies, derived.at(force_label()), derived.at(virial_label())};
    if (!atom_virials) return results;
    const Tensor positions =
        relays ? input(kOwnPositions, DType::float64, {batch.atoms, 3}) : Tensor();
    results.push_back(model.shares_virials() ? shared_atom_virials(sites, energies)
                                             : deepwell::atom_virials(sites, energies, positions));
    return results;
  }

  Batch batch;
  TabulatingProgram program;
  BatchBuilder builder;
  std::int64_t centres;  // At a time.
};

DomainEvaluator::DomainEvaluator(const Model& model, Tables tables, const Backend& backend)
    : model_(model),
      backend_(backend),
      tables_(tables),
      passes_messages_(passes_messages(model)),
      exchange_(
          [this](std::span<double> rows, std::int64_t width) {
            domain_->to_ghosts(rows.first(rows.size() - width), width);
          },
          // What that leaves in the ghosts' rows is never read: only own rows were spread.
          [this](std::span<double> rows, std::int64_t width) {
            domain_->to_owners(rows.first(rows.size() - width), width);
          }) {
  if (!model.output().is_energy) {
    throw Error("a model of {} gives no forces", model.output().total.name);
  }
  if (!model.settings().atomic->virtual_scales().empty()) {
    throw Error(
        "a model with spin evaluates single frames; dynamics and domains are not implemented for "
        "it");
  }
}

DomainEvaluator::~DomainEvaluator() = default;

DomainEvaluator::Compiled& DomainEvaluator::compiled(bool exchanges, bool atom_virials) {
  std::unique_ptr<Compiled>& entry = compiled_[(exchanges ? 2 : 0) + (atom_virials ? 1 : 0)];
  if (!entry) {
    entry = std::make_unique<Compiled>(model_, exchanges ? &exchange_ : nullptr, tables_,
                                       passes_messages_, atom_virials, backend_);
  }
  return *entry;
}

const DomainEvaluator::Share& DomainEvaluator::operator()(const Domain& domain, bool atom_virials) {
  domain_ = &domain;
  const Frame& atoms = domain.atoms;
  const bool exchanges = passes_messages_ && domain.to_ghosts && domain.to_owners;
  Compiled& chosen = compiled(exchanges, atom_virials);
  search_.prepare(domain, chosen.builder.cutoff());
  check_types();
  centres_.clear();
  for (std::int32_t atom = 0; atom < domain.own_count; ++atom) {
    if (atoms.types[atom] >= 0) centres_.push_back(atom);
  }
  originals_.clear();
  if (passes_messages_ && !exchanges) find_originals();

  share_.energy = 0;
  share_.virial = {};
  share_.atom_energies.assign(domain.own_count, 0);
  share_.forces.assign(3 * atoms.size(), 0);
  share_.atom_virials.assign(atom_virials ? 9 * atoms.size() : 0, 0);
  if (centres_.empty() && !exchanges) return share_;

  site_of_.assign(atoms.size(), -1);
  const std::int64_t count = std::ssize(centres_);
  const std::int64_t batches =
      passes_messages_ ? 1 : std::max<std::int64_t>(1, count / chosen.centres);
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    const std::int64_t begin = count * batch / batches;
    evaluate(chosen, std::span(centres_).subspan(begin, count * (batch + 1) / batches - begin));
  }
  // Every edge's force is in the virial.
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!is_finite(share_.energy) || !std::ranges::all_of(share_.virial, is_finite)) {
    throw Error("{}: the model's energy or forces are not finite", atoms.origin);
  }
  return share_;
}

void DomainEvaluator::check_types() const {
  const auto check = [&](std::int32_t type) {
    if (type < model_.type_count()) return;
    throw Error("{}: an atom has type {}, but the model has {} types", domain_->atoms.origin, type,
                model_.type_count());
  };
  std::ranges::for_each(domain_->atoms.types, check);
  check(domain_->first_type);
}

void DomainEvaluator::find_originals() {
  const Frame& atoms = domain_->atoms;
  const std::int32_t own_count = domain_->own_count;
  if (own_count + std::ssize(domain_->owners) != atoms.size()) {
    throw Error(
        "{}: the model passes messages, and needs the ghosts' owners or a way to reach them",
        atoms.origin);
  }
  if (centres_.empty()) return;
  originals_.assign(atoms.size(), 0);
  for (std::int32_t centre = 0; centre < std::ssize(centres_); ++centre) {
    originals_[centres_[centre]] = centre;
  }
  for (std::int32_t ghost = own_count; ghost < atoms.size(); ++ghost) {
    if (atoms.types[ghost] < 0) continue;
    const std::int32_t owner = domain_->owners[ghost - own_count];
    if (owner < 0 || owner >= own_count || atoms.types[owner] != atoms.types[ghost]) {
      throw Error("{}: the owner of ghost {} is {}, which is no own atom of its type", atoms.origin,
                  ghost, owner);
    }
    originals_[ghost] = originals_[owner];
  }
}

void DomainEvaluator::gather_centres(std::span<const std::int32_t> centres) {
  const Frame& atoms = domain_->atoms;
  frame_.origin = atoms.origin;
  frame_.types.clear();
  frame_.positions.clear();
  for (const std::int32_t centre : centres) {
    frame_.types.push_back(atoms.types[centre]);
    frame_.positions.push_back(atoms.positions[centre]);
  }
  frame_.fields.clear();
  for (const Field& field : model_.input_fields()) {
    const std::vector<double>* given = atoms.find(field.name);
    if (given == nullptr) continue;
    std::vector<double>& values = frame_.fields[field.name];
    if (!field.per_atom) {
      values = *given;
      continue;
    }
    if (std::ssize(*given) != domain_->own_count * field.width) {
      throw Error("{}: {} has {} numbers, not {}", atoms.origin, field.name, given->size(),
                  domain_->own_count * field.width);
    }
    for (const std::int32_t centre : centres) {
      const auto row = given->begin() + centre * field.width;
      values.insert(values.end(), row, row + field.width);
    }
  }
  model_.check_inputs(frame_);
}

void DomainEvaluator::number_sites(const Batch& batch, Feeds& feeds) {
  if (passes_messages_) {
    sites_.resize(domain_->atoms.size());
    std::iota(sites_.begin(), sites_.end(), 0);
    return;
  }
  const auto centres = static_cast<std::int32_t>(frame_.size());
  sites_.clear();
  for (std::size_t list = 0; list < batch.lists->size(); ++list) {
    for (std::int32_t& end : feeds.inputs.at(list_item(list, "edge_neighbor")).as<std::int32_t>()) {
      std::int32_t& site = site_of_[end - centres];
      if (site < 0) {
        site = centres + static_cast<std::int32_t>(sites_.size());
        sites_.push_back(end - centres);
      }
      end = site;
    }
  }
  for (const std::int32_t atom : sites_) site_of_[atom] = -1;
}

void DomainEvaluator::evaluate(Compiled& compiled, std::span<const std::int32_t> centres) {
  const Frame& atoms = domain_->atoms;
  gather_centres(centres);
  const auto search = [&](std::int32_t centre, std::vector<Neighbor>& found) {
    search_.find(centre, found);
  };
  Feeds& feeds = compiled.builder.build(frame_, {atoms.types, centres, originals_, search});

  const std::int64_t count = frame_.size();
  number_sites(compiled.batch, feeds);
  feeds.extents[kSites] = count + std::ssize(sites_);
  feeds.extents[kDomainRows] = atoms.size() + 1;
  feeds.inputs.at("frame_first_type").as<std::int32_t>()[0] = std::max(domain_->first_type, 0);
  const auto sources = feeds.inputs.at("atom_source").as<std::int32_t>();
  const auto own = feeds.reset<std::int32_t>(kOwn, {count});
  const auto positions = feeds.reset<double>(kOwnPositions, {count, 3});
  for (std::int64_t atom = 0; atom < count; ++atom) {
    own[atom] = centres[sources[atom]];
    std::ranges::copy(atoms.positions[own[atom]], &positions[3 * atom]);
  }
  compiled.program.run(feeds, results_);
  add_results(own);
}

void DomainEvaluator::add_results(std::span<const std::int32_t> own) {
  const std::int64_t count = std::ssize(own);
  const auto energies = results_[kAtomEnergies].as<double>();
  for (std::int64_t atom = 0; atom < count; ++atom) {
    share_.atom_energies[own[atom]] = energies[atom];
    share_.energy += energies[atom];
  }
  std::ranges::transform(share_.virial, results_[kVirial].as<double>(), share_.virial.begin(),
                         std::plus());
  const auto add_sites = [&](Result result, std::vector<double>& total, std::int64_t width) {
    const auto rows = results_[result].as<double>();
    for (std::int64_t site = 0; site < std::ssize(rows) / width; ++site) {
      add_row(rows, site, total, site < count ? own[site] : sites_[site - count], width);
    }
  };
  add_sites(kForces, share_.forces, 3);
  if (!share_.atom_virials.empty()) add_sites(kAtomVirials, share_.atom_virials, 9);
}

}  // namespace deepwell
