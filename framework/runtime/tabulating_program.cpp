#include "deepwell/runtime/tabulating_program.h"

#include <algorithm>
#include <cmath>

#include "deepwell/graph/projections.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/footprint.h"

namespace deepwell {
namespace {

constexpr const char* kPieces = "pieces";
constexpr std::int64_t kMaxPieces = 1024;

/// Every so many runs a coarser table is tried, so that one hard input does not slow down all that
/// follow.
constexpr std::int64_t kRunsBetweenTries = 128;

/// The error falls about as the tenth power of the pieces' length, once they are short enough.
std::int64_t refined(std::int64_t pieces, double error) {
  const double factor = error < 1000 ? std::pow(error, 0.1) : 2;
  return 1 + static_cast<std::int64_t>(factor * static_cast<double>(pieces));
}

}  // namespace

TabulatingProgram::TabulatingProgram(const Tensors& values,
                                     FunctionRef<Tensors(const Tensors&)> derive, Tables tables,
                                     const Backend& backend)
    : tables_(tables), plain_(derive(rewrite(values, early_projections())), {}, backend) {
  if (tables == Tables::never) return;
  const Tabulated tabulated = tabulate(values, Extent::symbol(kPieces));
  if (!tabulated.error.defined()) return;
  Tensors outputs = derive(rewrite(tabulated.outputs, early_projections()));
  outputs.insert(outputs.begin(), tabulated.error);  // In front, so that it is known early.
  tabulated_.emplace(outputs, std::vector<Update>(), backend);
  error_alone_.emplace(Tensors{tabulated.error}, std::vector<Update>(), backend);
}

void TabulatingProgram::run(Feeds& feeds, std::vector<Array>& results, const Progress& progress) {
  used_tables_ = tabulated_ && run_tabulated(feeds, results, progress);
  if (!used_tables_) plain_.run(feeds, results, progress);
}

const Array& TabulatingProgram::run_unchecked(Feeds& feeds, std::vector<Array>& results) {
  used_tables_ = tabulated_ && has_useful_tables(feeds);
  used_tables_ ? try_tables(feeds, results, {}) : plain_.run(feeds, results);
  return used_tables_ ? error_ : no_error_;
}

void TabulatingProgram::keep_margin(double error) {
  constexpr double kMargin = 10;
  if (std::isfinite(error) && kMargin * error > 1)
    state.pieces = refined(state.pieces, kMargin * error);
}

std::int64_t TabulatingProgram::expected_bytes(
    FunctionRef<std::int64_t(const std::string&)> extent_of) const {
  constexpr std::int64_t kUsualPieces = 8;
  const auto extents = [&](const Program& program) {
    return program.bound([&](const std::string& symbol) {
      return symbol == kPieces ? kUsualPieces : extent_of(symbol);
    });
  };
  const auto cost = [&](const Program& program) { return program.cost_at(extents(program)); };
  const bool tabulates =
      tabulated_ && (tables_ == Tables::always || cost(*tabulated_) <= cost(plain_));
  const Program& chosen = tabulates ? *tabulated_ : plain_;
  return planned_memory(chosen.schedule(), extents(chosen)).total();
}

/// Also feeds their number of pieces.
bool TabulatingProgram::has_useful_tables(Feeds& feeds) {
  if (state.pieces > kMaxPieces) return false;
  feeds.extents[kPieces] = state.pieces;
  return tables_ == Tables::always || tabulated_->cost(feeds) <= plain_.cost(feeds);
}

void TabulatingProgram::try_tables(const Feeds& feeds, std::vector<Array>& results,
                                   const Progress& progress) {
  results.resize(plain_.schedule().results.size());
  results.insert(results.begin(), error_);
  bool confirmed = false;
  unconfirmed_.clear();
  const auto pass_on = [&](std::span<const std::size_t> finished) {
    for (const std::size_t output : finished) {
      if (output == 0) confirmed = results[0].item() <= 1;
      if (output > 0) unconfirmed_.push_back(output - 1);
    }
    if (!confirmed) return;
    progress(unconfirmed_);
    unconfirmed_.clear();
  };
  tabulated_->run(feeds, results, progress ? Progress(std::cref(pass_on)) : Progress());
  error_ = results.front();
  results.erase(results.begin());
}

bool TabulatingProgram::run_tabulated(Feeds& feeds, std::vector<Array>& results,
                                      const Progress& progress) {
  std::int64_t& pieces = state.pieces;
  if (++state.runs % kRunsBetweenTries == 0) pieces = std::max<std::int64_t>(1, pieces * 3 / 4);

  for (; has_useful_tables(feeds); pieces = refined(pieces, error_.item())) {
    // Tables that have served are likely to serve again. Others are tried without the whole run.
    if (pieces != proven_pieces_) error_ = error_alone_->run(feeds)[0];
    if (pieces == proven_pieces_ || error_.item() <= 1) try_tables(feeds, results, progress);
    if (error_.item() <= 1) {
      proven_pieces_ = pieces;
      return true;
    }
    if (!std::isfinite(error_.item())) break;  // The input is at fault, and no table would do.
  }
  return false;
}

}  // namespace deepwell
