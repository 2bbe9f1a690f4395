#include "deepwell/distributed/mpi_reduction.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

using Clock = std::chrono::steady_clock;

/// MPI moves messages only while it is called, and a call is not free.
constexpr auto kBetweenPolls = std::chrono::microseconds(500);

template <class T>
void add_as(const Array& total, const Array& part) {
  std::ranges::transform(total.as<T>(), part.as<T>(), total.as<T>().begin(), std::plus());
}

int count_of(const Array& array) { return static_cast<int>(array.size()); }

/// Describes the arrays where they lie, so that they travel as one message and are not packed.
MPI_Datatype type_of_places(const std::vector<Array>& arrays) {
  std::vector<int> lengths;
  std::vector<MPI_Aint> addresses;
  for (const Array& array : arrays) {
    lengths.push_back(static_cast<int>(array.bytes().size()));
    MPI_Get_address(array.bytes().data(), &addresses.emplace_back());
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(static_cast<int>(arrays.size()), lengths.data(), addresses.data(),
                           MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

/// Whether all are complete, after waiting for that if asked to.
bool complete(std::vector<MPI_Request>& requests, bool waits) {
  int done = 1;
  const auto count = static_cast<int>(requests.size());
  if (waits) {
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  } else {
    MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE);
  }
  if (done != 0) requests.clear();
  return done != 0;
}

/// Its communicators and types are left to MPI_Finalize. Freeing them is collective, and after an
/// error a rank unwinds alone.
class MpiReduction final : public Reduction {
 public:
  MpiReduction(std::vector<Piece> pieces, int team_size) : team_size_(team_size) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    member_ = rank % team_size;
    MPI_Comm_split(MPI_COMM_WORLD, rank / team_size, rank, &team_);
    MPI_Comm_split(MPI_COMM_WORLD, member_, rank, &across_);
    MPI_Comm_size(across_, &teams_);
    for (Piece& piece : pieces) {
      Route& route = routes_.emplace_back(Route{std::move(piece)});
      const Array& gradient = route.piece.gradient;
      route.type = summable_type(gradient.dtype());
      route.weights = type_of_places(route.piece.weights);
      if (route.piece.owner != member_) continue;
      owned_.push_back(routes_.size() - 1);
      for (int other = 1; other < team_size; ++other)
        route.parts.emplace_back(gradient.dtype(), gradient.dims());
    }
    std::ranges::reverse(owned_);  // The backward pass ends with the first parameters.
  }

  void begin() override {
    summed_ = 0;
    is_under_way_ = false;
    for (const std::size_t index : owned_) {
      Route& route = routes_[index];
      route.is_offered = false;
      for (int other = 0; other + 1 < team_size_; ++other) {
        const Array& part = route.parts[other];
        MPI_Irecv(part.bytes().data(), count_of(part), route.type, teammate(other), tag(index),
                  team_, &route.arrivals.emplace_back());
      }
    }
  }

  void offer(std::size_t index) override {
    Route& route = routes_[index];
    route.is_offered = is_under_way_ = true;
    if (route.piece.owner == member_) return;
    const Array& gradient = route.piece.gradient;
    MPI_Isend(gradient.bytes().data(), count_of(gradient), route.type, route.piece.owner,
              tag(index), team_, &requests_.emplace_back());
  }

  void poll() override {
    if (!is_under_way_ || Clock::now() - last_poll_ < kBetweenPolls) return;
    sum_owned(/*waits=*/false);
    complete(requests_, /*waits=*/false);
    last_poll_ = Clock::now();
  }

  void finish() override {
    sum_owned(/*waits=*/true);
    complete(requests_, /*waits=*/true);
  }

  void spread_weights() override {
    if (team_size_ == 1) return;
    for (std::size_t index = 0; index < routes_.size(); ++index) {
      const Route& route = routes_[index];
      // MPI goes by their addresses, and a device's copy has to be told.
      for (const Array& weights : route.piece.weights) weights.bytes();
      if (route.piece.owner != member_) {
        MPI_Irecv(MPI_BOTTOM, 1, route.weights, route.piece.owner, tag(index), team_,
                  &requests_.emplace_back());
        continue;
      }
      for (int other = 0; other + 1 < team_size_; ++other) {
        MPI_Isend(MPI_BOTTOM, 1, route.weights, teammate(other), tag(index), team_,
                  &requests_.emplace_back());
      }
    }
    complete(requests_, /*waits=*/true);
  }

 private:
  struct Route {
    Piece piece;
    MPI_Datatype type = MPI_DATATYPE_NULL, weights = MPI_DATATYPE_NULL;
    /// At its owner: the teammates' parts.
    std::vector<Array> parts;
    std::vector<MPI_Request> arrivals;
    bool is_offered = false;
  };

  int teammate(int other) const { return other < member_ ? other : other + 1; }
  static int tag(std::size_t piece) { return static_cast<int>(piece); }

  /// In a fixed order, as every team has to start its collectives in the same one.
  void sum_owned(bool waits) {
    for (; summed_ < owned_.size(); ++summed_) {
      Route& route = routes_[owned_[summed_]];
      if (!route.is_offered || !complete(route.arrivals, waits)) return;
      const Array& total = route.piece.gradient;
      for (const Array& part : route.parts) {
        total.dtype() == DType::float64 ? add_as<double>(total, part) : add_as<float>(total, part);
      }
      if (teams_ == 1) continue;
      MPI_Iallreduce(MPI_IN_PLACE, total.bytes().data(), count_of(total), route.type, MPI_SUM,
                     across_, &requests_.emplace_back());
    }
  }

  int team_size_, member_ = 0, teams_ = 1;
  MPI_Comm team_ = MPI_COMM_NULL, across_ = MPI_COMM_NULL;
  std::vector<Route> routes_;
  std::vector<std::size_t> owned_;
  std::size_t summed_ = 0;  // How many of those.
  std::vector<MPI_Request> requests_;
  bool is_under_way_ = false;
  Clock::time_point last_poll_;
};

}  // namespace

MPI_Datatype summable_type(DType dtype) {
  if (dtype == DType::float64) return MPI_DOUBLE;
  if (dtype == DType::float32) return MPI_FLOAT;
  if (dtype == DType::int64) return MPI_INT64_T;
  throw Error("arrays of {} cannot be summed over MPI", dtype);
}

std::unique_ptr<Reduction> make_mpi_reduction(std::vector<Piece> pieces, int team_size) {
  return std::make_unique<MpiReduction>(std::move(pieces), team_size);
}

}  // namespace deepwell
