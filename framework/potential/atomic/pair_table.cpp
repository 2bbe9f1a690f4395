#include "deepwell/potential/atomic/pair_table.h"

namespace deepwell {
namespace {

PairSpline initial_spline(const TableSource& source, std::int64_t types) {
  const std::string name = source.file.value_or("");
  if (source.spline) {
    const std::int64_t found = source.spline->coefficients.dims()[0];
    if (found != types) {
      throw Error("the table {} has {} columns, but the model's {} types need {}", name,
                  1 + found * (found + 1) / 2, types, 1 + types * (types + 1) / 2);
    }
    return {source.spline->grid.clone(), source.spline->coefficients.clone()};
  }
  if (!source.pieces) throw Error("the table {} has not been loaded", name);
  if (*source.pieces > kMaxSplinePieces / (types * types)) {
    throw Error("a table of {} pieces is too large for {} types", *source.pieces, types);
  }
  return {Array({2}, std::vector{0.0, 1.0}),
          Array(DType::float64, {types, types, *source.pieces, 4})};
}

class PairTable final : public AtomicModel {
 public:
  PairTable(const PairSpline& spline, double cutoff)
      : cutoff_(cutoff),
        grid_(Parameter::buffer(spline.grid)),
        coefficients_(Parameter::buffer(spline.coefficients)) {}

  Tensor operator()(const Neighborhood& neighbors) const override {
    const std::int64_t types = coefficients_.array().dims()[0];
    const std::int64_t pieces = coefficients_.array().dims()[2];
    const Edges edges = neighbors.edges();
    edges.refuse_before_table(grid_.array().as<double>()[0]);

    const Tensor start = slice(grid_.value(), 0, 0, 1);
    const Tensor spacing = slice(grid_.value(), 0, 1, 2);
    const Tensor length = edges.length(edges.vector);  // [edge, 1]
    const Tensor position = (length - start) * (1 / spacing);
    const Tensor piece = clamp(floor(position), 0, pieces - 1);
    const Tensor row = (edges.centre_type() * types + edges.neighbor_type()) * pieces +
                       cast(reshape(piece, {edges.count}), DType::int32);
    const Tensor cubic = gather(reshape(coefficients_.value(), {types * types * pieces, 4}), row);

    const Tensor t = position - piece;
    Tensor energy = slice(cubic, 1, 0, 1);
    for (int term = 1; term < 4; ++term) energy = energy * t + slice(cubic, 1, term, term + 1);
    const Tensor end = minimum(start + pieces * spacing, cutoff_);
    return 0.5 * edges.per_centre(select(length < end, energy, 0));
  }

  void calibrate(const Neighborhood& /*neighbors*/, Survey /*survey*/,
                 double /*least_deviation*/) override {}

  void visit(Visitor& visitor) override {
    visitor("grid", grid_);
    visitor("coefficients", coefficients_);
  }

 private:
  double cutoff_;
  Parameter grid_, coefficients_;  // As in PairSpline.
};

}  // namespace

void TableSource::declare(Options& options, std::string_view key) {
  options(key, file,
          "A table of pair energies. Each row has a distance, Å, and an energy for each pair of "
          "types, eV: 0-0, 0-1, ... 1-1, ... The distances are evenly spaced.");
  options("tab_pieces", pieces,
          "The size of the table in a saved model. A new model takes it from the file.");
  options.check(pieces.value_or(1) > 0, "tab_pieces", "must be positive");
}

void TableSource::load(TableReader read, double cutoff) {
  if (!file) return;
  const Array numbers = read(*file);
  spline = within(*file, [&] { return fit_pair_spline(numbers, cutoff); });
  pieces = spline->coefficients.dims()[2];
}

void PairTableSettings::declare(Options& options) {
  table.declare(options, "tab_file");
  options.check(table.file.has_value(), "tab_file", "is missing");
  reach.declare(options);
  options.check(!options.is_reading() || options.has("rcut"), "rcut", "is missing");
}

std::unique_ptr<AtomicModel> PairTableSettings::build(const Types& types) const {
  return std::make_unique<PairTable>(initial_spline(table, types.count), reach.rcut);
}

}  // namespace deepwell
