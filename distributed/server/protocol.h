#pragma once

#include <array>
#include <deque>
#include <string>

#include "deepwell/server/payloads.h"
#include "deepwell/train/course.h"

// What workers and the server say to each other. docs/protocol.md is the specification.

namespace deepwell::server {

constexpr std::uint16_t kProtocolVersion = 1;

/// The most bytes of fields that are taken from a stranger, a worker and the server.
constexpr std::uint32_t kMaxStrangerFields = 4 << 10;
constexpr std::uint32_t kMaxWorkerFields = 1 << 20;
constexpr std::uint32_t kMaxServerFields = 1 << 30;

/// Far beyond any real table.
constexpr std::int64_t kMaxTablePieces = 1 << 20;

enum class Kind : std::uint8_t {
  heartbeat,
  farewell,
  hello,
  welcome,
  ready,
  assignment,
  push,
  receipt
};

/// It is followed by the fields, and then by the payload.
struct Header {
  static constexpr std::array<char, 4> kMagic{'\x89', 'D', 'W', 'P'};

  std::array<char, 4> magic = kMagic;
  std::uint16_t version = kProtocolVersion;
  Kind kind = Kind::heartbeat;
  std::uint8_t reserved = 0;
  std::uint64_t field_bytes = 0, payload_bytes = 0;
};

/// The peer has broken the protocol.
struct Violation : Error {
  using Error::Error;
};

struct Heartbeat {
  static constexpr Kind kKind = Kind::heartbeat;
};

/// The last message, from either side. It is the same in every version.
struct Farewell {
  static constexpr Kind kKind = Kind::farewell;
  enum class Cause : std::uint8_t { finished, later, refused, failed };

  Cause cause = Cause::finished;
  std::string reason;
};

struct Hello {
  static constexpr Kind kKind = Kind::hello;

  std::string token;
  /// The digest of the model that the worker insists on, or empty.
  std::string model;
  std::string name;
  /// Not 0, and the same in each of the worker's connections.
  std::int64_t worker = 0;
  std::int64_t ranks = 1;
  /// The run of the server whose job it has, or 0.
  std::int64_t run = 0;
};

/// Unless the worker has this run's job, it comes here, and the payload is the arrays that do not
/// train.
struct Welcome {
  static constexpr Kind kKind = Kind::welcome;

  std::int64_t run = 0;
  double timeout = 0;  // s
  std::string model, job;
  /// [task]: the size of a push's payload, and of a step's tally.
  std::vector<std::int64_t> push_bytes, tally_sizes;
};

/// The weights have a version: the rounds that this run of the server has applied.
constexpr std::int64_t kNoVersion = -1;

struct Ready {
  static constexpr Kind kKind = Kind::ready;

  std::int64_t version = kNoVersion;
};

/// A round is one step, or `local_steps` of them. Its share i is batch i of each.
struct Ticket {
  std::int64_t round = 0;
  /// Of the weights to start from.
  std::int64_t version = 0;
  /// The shares.
  std::int64_t first = 0, count = 0;
};

struct Assignment {
  static constexpr Kind kKind = Kind::assignment;
  static constexpr std::int64_t kWholeWeights = -1;

  Ticket ticket;
  /// The payload: that many changes to add to the worker's weights, or the whole weights.
  std::int64_t changes = 0;
  /// The state of the tables to start from. With 0 pieces, the worker keeps its own.
  std::int64_t table_pieces = 0, table_runs = 0;
  /// The ticket's part of the round, which the result is multiplied by in local steps.
  double weight = 1;
  std::vector<StepPlan> steps;
  /// What the steps point to, once decoded.
  std::shared_ptr<const std::deque<Frame>> frames;
};

/// The payload is the gradient, or after local steps the change in the weights.
struct Push {
  static constexpr Kind kKind = Kind::push;

  Ticket ticket;
  std::int64_t table_pieces = 0;
  /// [step]
  std::vector<std::vector<double>> tallies;
};

struct Receipt {
  static constexpr Kind kKind = Kind::receipt;
  enum class Verdict : std::uint8_t { accepted, superfluous, not_finite };

  Verdict verdict = Verdict::accepted;
};

/// Ready to be sent.
struct Message {
  std::string head;  // With the fields.
  std::vector<Payload> payloads;
};

/// All of a message but its payload, which is read next.
struct Incoming {
  Header header;
  std::string fields;

  /// Throws Violation unless the payload has that size.
  void expect_payload(std::int64_t bytes) const;
};

/// Body is one of the structs above.
template <class Body>
Message encode(const Body& body, std::vector<Payload> payloads = {});
/// Throws Violation unless the fields are exactly one Body.
template <class Body>
Body decode(std::string_view fields);

}  // namespace deepwell::server
