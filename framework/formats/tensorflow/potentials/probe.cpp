#include "deepwell/tensorflow/potentials/probe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deepwell/nn/activation.h"
#include "deepwell/potential/descriptor/tensorflow_switch.h"
#include "deepwell/tensorflow/import.h"
#include "deepwell/tensorflow/potentials/environment.h"
#include "deepwell/tensorflow/potentials/tables.h"

namespace deepwell::tensorflow {
namespace {

/// Besides those for environment matrices. Any other could change results where no sample shows it.
constexpr std::string_view kUsualOperations =
    "Add|AddN|AddV2|BatchMatMul|BatchMatMulV2|BiasAdd|BroadcastTo|Cast|ConcatV2|Const|Einsum|"
    "ExpandDims|Fill|FusedBatchNormV3|GatherV2|Gelu|GeluCustom|Greater|GreaterEqual|Identity|Less|"
    "MatMul|MatrixDiag|MatrixDiagV3|MatrixSetDiag|MatrixSetDiagV3|Max|Maximum|Mean|Minimum|Mul|Neg|"
    "NoOp|OneHot|Pack|PairTab|Placeholder|Pow|Prod|Range|RealDiv|Relu|Relu6|Reshape|Rsqrt|Select|"
    "SelectV2|Shape|Sigmoid|Size|Slice|SoftMinSwitch|Softmax|Softplus|Sqrt|Square|"
    "SquaredDifference|"
    "Squeeze|StopGradient|StridedSlice|Sub|Sum|TabulateFusion|TabulateFusionSeA|"
    "TabulateFusionSeAtten|TabulateFusionSeR|TabulateFusionSeT|Tanh|Tile|Transpose|Where|ZerosLike";

/// On a shaken lattice, and ordered by type, as the graphs expect.
Frame sample_cluster(const Model& model) {
  const std::int64_t atoms = std::max<std::int64_t>(24, 2 * model.type_count());
  const auto side = static_cast<std::int64_t>(std::ceil(std::cbrt(atoms)));
  const double spacing = model.neighbor_rule().cutoff / 3;
  Rng rng(0);
  Integers sites(side * side * side);
  std::iota(sites.begin(), sites.end(), 0);
  rng.shuffle(std::span(sites));
  Frame frame{.origin = "the sample of atoms"};
  for (std::int64_t atom = 0; atom < atoms; ++atom) {
    frame.types.push_back(static_cast<std::int32_t>(atom * model.type_count() / atoms));
    for (std::int64_t site = sites[atom]; double& coordinate : frame.positions.emplace_back()) {
      coordinate = spacing * (static_cast<double>(site % side) + rng.uniform(-0.2, 0.2));
      site /= side;
    }
  }
  for (const Field& field : model.input_fields()) {
    std::vector<double>& values = frame.fields[field.name];
    values.resize(field.width * (field.per_atom ? atoms : 1));
    std::ranges::generate(values, [&] { return rng.uniform(-1, 1); });
  }
  return frame;
}

/// [atom, slot]: the neighbour in each of DeePMD-kit's padded slots, or -1.
std::vector<std::int32_t> fill_slots(const Frame& frame, const StoredEnvironment& environment) {
  std::vector<std::int32_t> slots(frame.size() * environment.slots, -1);
  for (std::int32_t centre = 0; centre < frame.size(); ++centre) {
    const Vector3& from = frame.positions[centre];
    std::multimap<double, std::int32_t> by_distance;
    for (std::int32_t atom = 0; const Vector3& to : frame.positions) {
      by_distance.emplace(std::hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]), atom++);
    }
    auto block = slots.begin() + centre * environment.slots;
    for (std::int32_t type = 0; const std::int64_t capacity : environment.sel) {
      std::int64_t taken = 0;
      for (const auto& [distance, atom] : by_distance) {
        const bool fits = environment.shares_slots || frame.types[atom] == type;
        if (fits && atom != centre && distance <= environment.rcut && taken < capacity)
          block[taken++] = atom;
      }
      block += capacity;
      ++type;
    }
  }
  return slots;
}

/// The padded environment matrix and its lists. Its derivative is left undefined.
Tensors map_environment(Operation& op, const Frame& frame) {
  const StoredEnvironment environment(op.node);
  const Shape slots{frame.size(), environment.slots};
  const Tensor list = constant(Array({slots.count().value()}, fill_slots(frame, environment)));
  const Tensor is_taken = column(list > -1);
  const Tensor centre = repeat_rows(iota(frame.size()), environment.slots);
  const Tensor neighbor = maximum(list, 0);
  const Tensor positions = reshape(op[0], {frame.size(), 3});
  const Tensor types = reshape(op[1], {frame.size()});

  const Tensor vectors =
      select(is_taken, gather(positions, neighbor) - gather(positions, centre), 0);
  const Tensor length = select(is_taken, sqrt(sum(square(vectors), 1, Axis::keep)), 1);
  const Tensor radial =
      select(is_taken,
             smooth_step_down(length, environment.rcut_smth,
                              tensorflow_switch_end(environment.rcut_smth, environment.rcut)) /
                 length,
             0);
  const Tensor rows =
      environment.columns == 1 ? radial : concatenate({radial, radial / length * vectors}, 1);
  const Tensor matrix = reshape(rows, {frame.size(), environment.slots * environment.columns});
  const auto flat = [](const Tensor& x) { return reshape(x, {1, x.shape().count()}); };
  return {flat((matrix - gather(op[5], types)) / gather(op[6], types)),
          {},
          flat(vectors),
          flat(list),
          flat(select(list > -1, gather(types, neighbor), op[5].extent(0).value())),
          flat(is_taken)};
}

double largest_difference(std::span<const double> a, std::span<const double> b) {
  double largest = 0;
  for (std::size_t at = 0; at < a.size(); ++at) {
    const double difference = std::abs(a[at] - b[at]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

double tolerance_for(const FrozenGraph& graph, const std::vector<double>& values) {
  const bool is_single = std::ranges::any_of(graph.nodes(), [](const NodeDef* node) {
    const bool computes = node->op == "MatMul" || node->op.starts_with("TabulateFusion");
    return computes && node->get<DataType>("T").ours == DType::float32;
  });
  return (is_single ? 1e-4 : 1e-10) *
         (1 + largest_difference(values, std::vector(values.size(), 0.0)));
}

/// TensorFlow names a node after its operation, so these were named by someone.
std::string added_nodes(const FrozenGraph& graph) {
  std::vector<std::string> names;
  for (const NodeDef* node : graph.nodes()) {
    const std::string leaf = lowercase(node->name.substr(node->name.rfind('/') + 1));
    const auto starts = [&](std::string_view start) { return leaf.starts_with(start); };
    if (std::ranges::count(split("Add|AddV2|Sub|Mul|RealDiv|Neg|Square|Sqrt|Maximum|Minimum|Pow|"
                                 "Tanh|Relu|Relu6|Sigmoid|Softplus",
                                 '|'),
                           node->op) == 0 ||
        starts(lowercase(node->op.substr(0, 3))) ||
        std::ranges::any_of(split("truediv|clip_by|l2_norm", '|'), starts)) {
      continue;
    }
    names.push_back(fmt::format("'{}' ({})", node->name, node->op));
  }
  return names.empty() ? ""
                       : fmt::format(". DeePMD-kit's graphs have no {:.400}",
                                     fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace

void check_operations(const FrozenGraph& graph) {
  static const Operations usual = [] {
    Operations operations;
    for (const std::string_view names : {kUsualOperations, kEnvironmentOperations}) {
      operations.add(names, [](Operation&) { return Tensors(); });
    }
    return operations;
  }();
  check_supported(graph.nodes(), usual);
  for (const NodeDef* node : graph.with_operation("Cast")) {
    if (!is_half(node->get<DataType>("DstT").dtype())) continue;
    throw Error("mixed_precision, at node '{}', is not implemented", node->name);
  }
}

Probe::Probe(const FrozenGraph& graph, const Model& model)
    : graph_(graph), frame_(sample_cluster(model)) {
  const std::vector<double> values = run_graph(graph.output().name).to_vector();
  const std::int64_t width = model.output().total.width;
  expected_.resize(frame_.size() * width);
  std::int64_t used = 0;
  for (std::int64_t atom = 0; atom < frame_.size(); ++atom) {
    if (std::ranges::count(model.excluded_types(), frame_.types[atom]) > 0) continue;
    used += width;
    if (used > std::ssize(values)) break;
    std::copy_n(values.begin() + used - width, width, expected_.begin() + atom * width);
  }
  if (used != std::ssize(values)) {
    throw Error("'{}' does not give {} number(s) for each atom", graph.output().name, width);
  }
  // Offsets can be 10^5 times what the networks add, so only their rounding is allowed for.
  std::vector<double> learned = expected_;
  const auto offsets = model.offsets().as<double>();
  for (std::int64_t at = 0; at < std::ssize(learned); ++at) {
    if (learned[at] != 0) learned[at] -= offsets[frame_.types[at / width] * width + at % width];
  }
  const bool adds_in_single = graph.output().get<DataType>("T").ours == DType::float32;
  tolerance_ = tolerance_for(graph, learned) +
               (adds_in_single ? 1e-6 : 1e-13) * largest_difference(learned, expected_);
}

std::vector<double> Probe::outputs(const Model& model) const {
  return run_model(model, /*descriptor=*/false);
}

void Probe::check(const Model& model) const {
  const double difference = largest_difference(outputs(model), expected_);
  if (difference <= tolerance_) return;

  // The graph appends the type embedding later, so only the first atom's leading numbers compare.
  std::string place = graph_.output().name;
  if (const std::string name = graph_.named("o_descriptor"); graph_.has(name)) {
    std::vector<double> theirs = run_graph(name).to_vector();
    theirs.resize(theirs.size() / frame_.size());
    const std::vector<double> ours = run_model(model, /*descriptor=*/true);
    if (ours.size() < theirs.size() ||
        !(largest_difference(theirs, ours) <= tolerance_for(graph_, theirs)))
      place = name;
  }
  throw Error(
      "something before node '{}' is not implemented: on a sample of atoms, the graph differs by "
      "{:.2g} from the model that its weights describe{}",
      place, difference, added_nodes(graph_));
}

Array Probe::run_graph(const std::string& node) const {
  const auto no_table = [this](Operation& op) {
    op.ignore_inputs();
    return zeros({1, frame_.size()}, op.dtype("T"));
  };
  Operations operations = Operations::standard();
  add_table_operations(operations);
  operations
      .add(kEnvironmentOperations, [this](Operation& op) { return map_environment(op, frame_); })
      .add("Gelu|GeluCustom", [](Operation& op) { return gelu(op[0]); })
      .add("SoftMinSwitch|PairTab", no_table);

  ImportSettings settings{.outputs = {node}, .operations = &operations};
  const auto feed = [&]<class T>(const std::string& name, const std::vector<T>& values) {
    const NodeDef* placeholder = graph_.definition.find(name);
    if (placeholder == nullptr) return;
    settings.known.inputs[name] =
        Array({std::ssize(values)}, values).converted(placeholder->get<DataType>("dtype").dtype());
  };
  std::vector<double> coordinates;
  for (const Vector3& position : frame_.positions)
    coordinates.insert(coordinates.end(), position.begin(), position.end());
  Integers counts{frame_.size(), frame_.size()};
  counts.resize(2 + graph_.type_count());
  for (const std::int32_t type : frame_.types) ++counts[2 + type];
  feed("t_coord", coordinates);
  feed("t_type", frame_.types);
  feed("t_natoms", counts);
  feed("t_box", std::vector(9, 0.0));
  feed("t_mesh", Integers());
  for (const auto& [name, values] : frame_.fields) feed("t_" + name, values);
  return import_graph(graph_.definition, settings).run(settings.known)[0];
}

std::vector<double> Probe::run_model(const Model& model, bool descriptor) const {
  const Batch batch;
  const Tensor values =
      batch.in_given_order(descriptor ? model.descriptor(batch) : model.atom_outputs(batch));
  // Without limits, it loses neighbours as the graph does, and gives no warning.
  BatchBuilder builder(batch, {.types = model.types(), .fields = model.input_fields()});
  return evaluate_on_cpu(values, builder.build(std::array{&frame_})).to_vector();
}

}  // namespace deepwell::tensorflow
