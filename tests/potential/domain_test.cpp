#include <algorithm>
#include <barrier>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>
#include <thread>

#include "deepwell/potential/domain_evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A domain, and for each of its atoms the one of the whole frame that it is, or is a ghost of.
struct Piece {
  Domain domain;
  std::vector<std::int32_t> sources;
};

/// It owns the atoms begin ... end - 1.
Piece cut_out(const Frame& frame, std::int32_t begin, std::int32_t end) {
  Piece piece{{.atoms = {.fields = frame.fields, .origin = "a piece"},
               .own_count = end - begin,
               .first_type = frame.types[0]}};
  const auto add = [&](std::int32_t atom, const Vector3& position) {
    piece.domain.atoms.types.push_back(frame.types[atom]);
    piece.domain.atoms.positions.push_back(position);
    piece.sources.push_back(atom);
  };
  for (std::int32_t atom = begin; atom < end; ++atom) add(atom, frame.positions[atom]);
  for (int cell = 0; cell < 27; ++cell) {
    const std::array shift{cell % 3 - 1, cell / 3 % 3 - 1, cell / 9 - 1};
    for (std::int32_t atom = 0; atom < frame.size(); ++atom) {
      if (shift == std::array{0, 0, 0} && atom >= begin && atom < end) continue;
      Vector3 position = frame.positions[atom];
      for (int axis = 0; axis < 3; ++axis) {
        for (int k = 0; k < 3; ++k) position[k] += shift[axis] * frame.cell.vectors[axis][k];
      }
      add(atom, position);
    }
  }
  return piece;
}

/// Stands for MPI between threads: each posts the rows of the whole frame that it has a share in.
class Mailboxes {
 public:
  Mailboxes(std::size_t pieces, std::int64_t atoms)
      : meeting_(static_cast<std::ptrdiff_t>(pieces)), posted_(pieces), atoms_(atoms) {}

  /// Afterwards, every row is the sum of the first `senders` rows of all pieces for that atom.
  Domain::Communicate sum(std::size_t index, const Piece& piece, std::int64_t senders) {
    return [=, this, &piece](std::span<double> rows, std::int64_t width) {
      const auto place = [&](std::int64_t at) {
        return piece.sources[at / width] * width + at % width;
      };
      posted_[index].assign(atoms_ * width, 0);
      for (std::int64_t at = 0; at < senders * width; ++at) posted_[index][place(at)] += rows[at];
      meeting_.arrive_and_wait();
      for (std::int64_t at = 0; at < std::ssize(rows); ++at) {
        rows[at] = 0;
        for (const std::vector<double>& numbers : posted_) rows[at] += numbers[place(at)];
      }
      meeting_.arrive_and_wait();
    };
  }

 private:
  std::barrier<> meeting_;
  std::vector<std::vector<double>> posted_;
  std::int64_t atoms_;
};

/// Evaluates each piece on a thread, and adds up their shares.
Prediction joined(const Model& model, std::span<const Piece> pieces, std::int64_t atoms) {
  std::vector<DomainEvaluator::Share> shares(pieces.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(pieces.size());
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      threads.emplace_back(
          [&, index] { shares[index] = DomainEvaluator(model)(pieces[index].domain, true); });
    }
  }
  Prediction whole{.atom_energies = std::vector<double>(atoms),
                   .forces = std::vector<double>(3 * atoms)};
  std::vector<double>& atom_virials = whole.fields["atom_virial"];
  atom_virials.resize(9 * atoms);
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const auto add = [&](const std::vector<double>& rows, std::size_t width, auto& total) {
      for (std::size_t at = 0; at < rows.size(); ++at) {
        total[pieces[index].sources[at / width] * width + at % width] += rows[at];
      }
    };
    add(shares[index].atom_energies, 1, whole.atom_energies);
    add(shares[index].forces, 3, whole.forces);
    add(shares[index].atom_virials, 9, atom_virials);
    whole.energy += shares[index].energy;
    std::ranges::transform(whole.virial, shares[index].virial, whole.virial.begin(), std::plus());
  }
  return whole;
}

void check_same(const Prediction& found, const Prediction& expected) {
  using testing::max_difference;
  constexpr double kTolerance = 1e-8;
  CHECK(std::abs(found.energy - expected.energy) < kTolerance);
  CHECK(max_difference(found.atom_energies, expected.atom_energies) < kTolerance);
  CHECK(max_difference(found.forces, expected.forces) < kTolerance);
  CHECK(max_difference(found.virial, expected.virial) < kTolerance);
  CHECK(max_difference(found.fields.at("atom_virial"), expected.fields.at("atom_virial")) <
        kTolerance);
}

Frame wrapped_frame(Rng& rng) {
  Frame frame = testing::random_frame(rng, 11);
  for (Vector3& position : frame.positions) position = frame.cell.wrapped(position);
  return frame;
}

TEST_CASE("domains that exchange rows, one of them empty, add up to the whole frame") {
  const std::string name = GENERATE("se_e2_a", "dpa1 mean", "dpa2", "dpa3", "dpa4");
  CAPTURE(name);
  Rng rng(1);
  const auto model = testing::random_model(name, rng);
  CHECK(passes_messages(*model) == (name == "dpa2" || name == "dpa3" || name == "dpa4"));
  const Frame frame = wrapped_frame(rng);

  std::array pieces{cut_out(frame, 0, 4), cut_out(frame, 4, 4), cut_out(frame, 4, 11)};
  Mailboxes mailboxes(pieces.size(), frame.size());
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    Domain& domain = pieces[index].domain;
    domain.to_ghosts = mailboxes.sum(index, pieces[index], domain.own_count);
    domain.to_owners = mailboxes.sum(index, pieces[index], domain.atoms.size());
  }
  check_same(joined(*model, pieces, frame.size()),
             Evaluator(*model, Tables::never, {.atom_virial = true})(frame));
}

TEST_CASE("a large frame gives the same in parts as whole, and keeps its place among small ones") {
  const std::string name = GENERATE("se_e2_a", "dpa1 mean");
  Rng rng(5);
  const auto model = testing::random_model(name, rng);
  const Frame small = testing::random_frame(rng, 11);
  Frame large{.cell = small.cell, .fields = small.fields};
  const int copies = name == "se_e2_a" ? 71 : 7;
  for (double& length : large.cell.vectors[0]) length *= copies;
  for (int atom = 0; atom < copies * small.size(); ++atom) {
    Vector3& position = large.positions.emplace_back(small.positions[atom / copies]);
    position[0] += small.cell.vectors[0][0] * (atom % copies) + rng.uniform(-0.1, 0.1);
    large.types.push_back(small.types[atom / copies]);
  }
  Evaluator whole(*model, Tables::never, {.atom_virial = true, .descriptor = true});
  const std::vector frames{small, large, small};
  const std::vector<Prediction> found =
      Evaluator(*model, Tables::when_faster, {.atom_virial = true})(frames);
  REQUIRE(found.size() == frames.size());
  for (std::size_t index = 0; index < frames.size(); ++index)
    check_same(found[index], whole(frames[index]));
}

TEST_CASE("a domain takes a generous list with marked entries, and ignores absent atoms") {
  Rng rng(2);
  const auto model = testing::random_model(GENERATE("se_e2_a", "dpa3"), rng);
  Frame frame = wrapped_frame(rng);
  frame.types.back() = -1;
  std::array pieces{cut_out(frame, 0, 11)};
  Domain& domain = pieces[0].domain;
  domain.owners = std::span(pieces[0].sources).subspan(11);

  constexpr std::int32_t kMark = 1 << 30;
  std::vector<std::vector<std::int32_t>> lists(11);
  std::vector<const std::int32_t*> starts;
  starts.reserve(lists.size());
  for (std::int32_t centre = 0; centre < 11; ++centre) {
    for (std::int32_t atom = 0; atom < domain.atoms.size(); ++atom) {
      if (atom != centre) lists[centre].push_back(atom + atom % 2 * kMark);
    }
    starts.push_back(lists[centre].data());
  }
  const std::vector counts(11, static_cast<std::int32_t>(lists[0].size()));
  domain.neighbors = starts;
  domain.neighbor_counts = counts;
  domain.neighbor_mask = kMark - 1;

  frame.types.pop_back();
  frame.positions.pop_back();
  Prediction expected = Evaluator(*model, Tables::never, {.atom_virial = true})(frame);
  expected.atom_energies.resize(11);
  expected.forces.resize(33);
  expected.fields.at("atom_virial").resize(99);
  check_same(joined(*model, pieces, 11), expected);
}

TEST_CASE("a domain that is evaluated in several batches equals the whole frame") {
  Rng rng(3);
  const auto model = testing::random_model("se_e2_a", rng);
  Frame frame{.origin = "a cluster"};
  for (int point = 0; point < 1100; ++point) {
    const auto near = [&](int step) { return 2.2 * step + rng.uniform(-0.4, 0.4); };
    frame.positions.push_back({near(point % 10), near(point / 10 % 10), near(point / 100)});
    frame.types.push_back(point % 3);
  }
  std::array pieces{Piece{{.atoms = frame, .own_count = 1100}, std::vector<std::int32_t>(1100)}};
  std::iota(pieces[0].sources.begin(), pieces[0].sources.end(), 0);
  check_same(joined(*model, pieces, 1100),
             Evaluator(*model, Tables::never, {.atom_virial = true})(frame));
}

TEST_CASE("an unusable domain is refused") {
  Rng rng(4);
  const auto model = testing::random_model("dpa3", rng);
  DomainEvaluator evaluate(*model);
  Domain domain{.atoms = {.types = {0, 1, 0}, .positions = {{0, 0, 0}, {1, 0, 0}, {3, 0, 0}}},
                .own_count = 2};
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("needs the ghosts' owners"));
  std::array owners{1};
  domain.owners = owners;
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("no own atom of its type"));
  owners = {0};

  std::array entries{3, 0};
  const std::array<const std::int32_t*, 2> starts{entries.data(), &entries[1]};
  const std::array counts{1, 1};
  domain.neighbors = starts;
  domain.neighbor_counts = counts;
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("has the neighbour 3"));
  entries = {0, 0};
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("atoms 0 and 0 coincide"));
  domain.atoms.types[2] = 3;
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("has type 3"));
  domain.atoms.positions[2][1] = NAN;
  CHECK_THROWS_WITH(evaluate(domain), ContainsSubstring("must be finite"));
}

}  // namespace
}  // namespace deepwell
