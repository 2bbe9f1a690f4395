#include "deepwell/server/protocol.h"

#include <bit>
#include <cstring>
#include <tuple>

namespace deepwell::server {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Header) == 24);

template <class T, class Body>
concept Is = std::same_as<std::remove_const_t<T>, Body>;

// Each struct's fields, in the order in which they travel.
auto fields_of(Is<Heartbeat> auto& /*body*/) { return std::tie(); }
auto fields_of(Is<Farewell> auto& body) { return std::tie(body.cause, body.reason); }
auto fields_of(Is<Hello> auto& body) {
  return std::tie(body.token, body.model, body.name, body.worker, body.ranks, body.run);
}
auto fields_of(Is<Welcome> auto& body) {
  return std::tie(body.run, body.timeout, body.model, body.job, body.push_bytes, body.tally_sizes);
}
auto fields_of(Is<Ready> auto& body) { return std::tie(body.version); }
auto fields_of(Is<Ticket> auto& body) {
  return std::tie(body.round, body.version, body.first, body.count);
}
auto fields_of(Is<Assignment> auto& body) {
  return std::tie(body.ticket, body.changes, body.table_pieces, body.table_runs, body.weight,
                  body.steps);
}
auto fields_of(Is<Push> auto& body) {
  return std::tie(body.ticket, body.table_pieces, body.tallies);
}
auto fields_of(Is<Receipt> auto& body) { return std::tie(body.verdict); }
auto fields_of(Is<StepPlan> auto& body) {
  return std::tie(body.number, body.task, body.rate, body.rate_ratio, body.rate_factor,
                  body.total_frames, body.batches);
}
auto fields_of(Is<Frame> auto& body) {
  auto& periodic = body.cell.periodic;
  return std::tie(body.origin, body.types, body.positions, body.cell.vectors, periodic[0],
                  periodic[1], periodic[2], body.fields);
}

using FrameFields = decltype(Frame::fields);

/// What travels as it lies in memory.
template <class T>
concept Plain = (std::is_arithmetic_v<T> && !Is<T, bool>) || std::is_enum_v<T> || Is<T, Vector3> ||
                Is<T, std::array<Vector3, 3>>;

class Writer {
 public:
  template <class T>
  void write(const T& value) {
    if constexpr (Plain<T> || Is<T, bool>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (Is<T, const Frame*>) {
      write(*value);
    } else if constexpr (Is<T, FrameFields::value_type>) {
      write(value.first);
      write(value.second);
    } else if constexpr (std::ranges::range<T>) {
      write(std::uint64_t{value.size()});
      if constexpr (Plain<typename T::value_type>) {
        bytes.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
      } else {
        for (const auto& item : value) write(item);
      }
    } else {
      std::apply([&](const auto&... field) { (write(field), ...); }, fields_of(value));
    }
  }

  std::string bytes;
};

/// A length is never believed: lists grow only as their items are found.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      std::memcpy(&value, take(1, sizeof value), sizeof value);
    } else if constexpr (Is<T, bool>) {
      value = next<std::uint8_t>() != 0;
    } else if constexpr (Is<T, const Frame*>) {
      value = &frames.emplace_back(next<Frame>());
    } else if constexpr (Is<T, FrameFields>) {
      for (auto count = next<std::uint64_t>(); count > 0; --count) read(value[next<std::string>()]);
    } else if constexpr (std::ranges::range<T>) {
      read_list(value);
    } else {
      std::apply([&](auto&... field) { (read(field), ...); }, fields_of(value));
    }
  }

  bool is_at_end() const { return rest_.empty(); }

  std::deque<Frame> frames;

 private:
  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <class List>
  void read_list(List& list) {
    using Item = List::value_type;
    auto count = next<std::uint64_t>();
    if constexpr (Plain<Item>) {
      const char* items = take(count, sizeof(Item));
      list.resize(count);
      if (count > 0) std::memcpy(list.data(), items, count * sizeof(Item));
    } else {
      for (; count > 0; --count) read(list.emplace_back());
    }
  }

  const char* take(std::uint64_t count, std::size_t size) {
    if (count > rest_.size() / size) throw Violation("a message's fields are cut off");
    const char* start = rest_.data();
    rest_.remove_prefix(count * size);
    return start;
  }

  std::string_view rest_;
};

/// A worker indexes and multiplies with these. The bounds are far beyond any real run.
void check_ranges(const Assignment& assignment) {
  constexpr std::int64_t kLongestRun = std::int64_t{1} << 60;
  const auto check = [](std::string_view name, std::int64_t value, std::int64_t low,
                        std::int64_t high) {
    if (value < low || value > high) throw Violation("an assignment has {} as its {}", value, name);
  };
  check("version", assignment.ticket.version, 0, kLongestRun);
  check("count", assignment.ticket.count, 1, kMaxBatchesPerStep);
  check("changes", assignment.changes, Assignment::kWholeWeights, 64);
  check("table_pieces", assignment.table_pieces, 0, kMaxTablePieces);
  check("table_runs", assignment.table_runs, 0, kLongestRun);
}

}  // namespace

void Incoming::expect_payload(std::int64_t bytes) const {
  if (std::cmp_not_equal(header.payload_bytes, bytes)) {
    throw Violation("a message has a payload of {} bytes, not {}", header.payload_bytes, bytes);
  }
}

template <class Body>
Message encode(const Body& body, std::vector<Payload> payloads) {
  Writer writer{std::string(sizeof(Header), '\0')};
  writer.write(body);
  Header header{.kind = Body::kKind, .field_bytes = writer.bytes.size() - sizeof(Header)};
  for (const Payload& payload : payloads) header.payload_bytes += byte_count(layout_of(*payload));
  std::memcpy(writer.bytes.data(), &header, sizeof header);
  return {std::move(writer.bytes), std::move(payloads)};
}

template <class Body>
Body decode(std::string_view fields) {
  Reader reader(fields);
  Body body;
  reader.read(body);
  if (!reader.is_at_end()) throw Violation("a message has more than its fields");
  if constexpr (Is<Body, Assignment>) {
    check_ranges(body);
    body.frames = std::make_shared<std::deque<Frame>>(std::move(reader.frames));
  }
  return body;
}

#define DEEPWELL_MESSAGE(Body)                                \
  template Message encode(const Body&, std::vector<Payload>); \
  template Body decode<Body>(std::string_view)

DEEPWELL_MESSAGE(Heartbeat);
DEEPWELL_MESSAGE(Farewell);
DEEPWELL_MESSAGE(Hello);
DEEPWELL_MESSAGE(Welcome);
DEEPWELL_MESSAGE(Ready);
DEEPWELL_MESSAGE(Assignment);
DEEPWELL_MESSAGE(Push);
DEEPWELL_MESSAGE(Receipt);

#undef DEEPWELL_MESSAGE

}  // namespace deepwell::server
