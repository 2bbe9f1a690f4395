#include "deepwell/cli/ipi.h"

#include <array>
#include <limits>

#include "deepwell/atoms/elements.h"
#include "deepwell/base/log.h"
#include "deepwell/base/text.h"
#include "deepwell/cli/ipi_socket.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/xyz.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/potential/evaluator.h"

// The protocol has headers of twelve characters, and numbers in atomic units and the machine's byte
// order.

namespace deepwell::cli {
namespace {

constexpr double kBohr = 0.529177210903;      // Å
constexpr double kHartree = 27.211386245988;  // eV
constexpr std::size_t kHeaderBytes = 12;
constexpr std::int64_t kDefaultPort = 31415;

/// Far beyond what a server sends.
constexpr std::int32_t kMaxInitBytes = 1 << 20;
constexpr std::size_t kMaxReplicas = 4096;

class IpiClient {
 public:
  /// `atoms` has the types, and the model's other inputs.
  IpiClient(IpiSocket& socket, Evaluator& evaluate, const Frame& atoms)
      : socket_(socket), evaluate_(evaluate), replicas_{atoms} {
    replicas_[0].cell.periodic = {true, true, true};
  }

  /// Returns how many frames it has evaluated.
  std::int64_t serve() {
    std::array<char, kHeaderBytes> bytes{};
    while (socket_.receive(std::as_writable_bytes(std::span(bytes)))) {
      const std::string_view padded(bytes.data(), bytes.size());
      const std::string_view header = padded.substr(0, padded.find(' '));
      if (header == "EXIT") break;
      if (header == "STATUS") {
        socket_.send(headed(!initialised_ ? "NEEDINIT" : results_.empty() ? "READY" : "HAVEDATA"));
      } else if (header == "INIT") {
        initialise();
      } else if (header == "POSDATA") {
        receive_geometry();
        results_ = evaluate_(replicas_);
      } else if (header == "GETFORCE") {
        send_results();
      } else {
        throw Error("the server sent {:?}, which is not in i-PI's protocol", padded);
      }
    }
    return frames_;
  }

 private:
  static std::string headed(std::string_view header) {
    return fmt::format("{:{}}", header, kHeaderBytes);
  }

  template <class T>
  static void append(std::string& message, T number) {
    message.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <class T>
  void receive(std::span<T> values) {
    if (!socket_.receive(std::as_writable_bytes(values)))
      throw Error("i-PI hung up within a message");
  }

  template <class T>
  T receive() {
    T value{};
    receive(std::span<T>(&value, 1));
    return value;
  }

  /// The server's parameters may ask for several replicas in each message: "batch_size:8".
  void initialise() {
    receive<std::int32_t>();  // The number of a bead.
    const auto length = receive<std::int32_t>();
    if (length < 0 || length > kMaxInitBytes) throw Error("INIT cannot have {} bytes", length);
    std::string parameters(length, '\0');
    receive(std::span<char>(parameters));
    for (const std::string_view parameter : split(parameters, ',')) {
      const std::vector<std::string_view> parts = split(parameter, ':');
      if (parts[0] != "batch_size") continue;
      const std::size_t count = to_number<std::size_t>(parts.back()).value_or(0);
      if (count < 1 || count > kMaxReplicas) {
        throw Error("i-PI's batch_size must be from 1 to {}, not {}", kMaxReplicas, parts.back());
      }
      replicas_.resize(count, Frame(replicas_[0]));
    }
    initialised_ = true;
  }

  void receive_atom_count() {
    const auto count = receive<std::int32_t>();
    if (count == replicas_[0].size()) return;
    throw Error("i-PI sends {} atoms, but the XYZ file has {}", count, replicas_[0].size());
  }

  void receive_geometry() {
    using Matrix = std::array<Vector3, 3>;
    if (replicas_.size() > 1) receive_atom_count();
    for (Frame& frame : replicas_) {
      const auto columns = receive<Matrix>();
      receive<Matrix>();  // Its inverse.
      for (int at = 0; at < 9; ++at)
        frame.cell.vectors[at / 3][at % 3] = kBohr * columns[at % 3][at / 3];
    }
    if (replicas_.size() == 1) receive_atom_count();
    for (Frame& frame : replicas_) {
      receive(std::span<Vector3>(frame.positions));
      for (Vector3& position : frame.positions) {
        for (double& coordinate : position) coordinate *= kBohr;
      }
      frame.origin = fmt::format("frame {} from i-PI", frames_++);
    }
  }

  void send_results() {
    if (results_.empty()) throw Error("i-PI asked for forces before it sent positions");
    std::string message = headed("FORCEREADY");
    for (const Prediction& result : results_) append(message, result.energy / kHartree);
    append(message, static_cast<std::int32_t>(replicas_[0].size()));
    for (const Prediction& result : results_) {
      for (const double force : result.forces) append(message, force * kBohr / kHartree);
    }
    for (const Prediction& result : results_) {
      for (const double component : result.virial) append(message, component / kHartree);
    }
    message.append(results_.size() * sizeof(std::int32_t), '\0');  // No extra text for any.
    socket_.send(message);
    results_.clear();
  }

  IpiSocket& socket_;
  Evaluator& evaluate_;
  std::vector<Frame> replicas_;
  std::vector<Prediction> results_;  // Those that the server has yet to fetch.
  bool initialised_ = false;
  std::int64_t frames_ = 0;
};

/// Fills in what the flags leave open. Returns `atom_type`, or null.
Json read_ipi_config(IpiArguments& arguments) {
  const Json config = read_config(arguments.config);
  std::string graph_file, coord_file, host;
  std::int64_t port = kDefaultPort;
  bool use_unix = false;
  Options::read(config, [&](Options& options) {
    options("graph_file", graph_file, "The model.");
    options("coord_file", coord_file, "An XYZ file with the atoms' names.");
    options("use_unix", use_unix, "Whether host names a Unix socket.");
    options("host", host, "The server's address.");
    options("port", port, "Its port.");
    options.ignore({"verbose", "atom_type"});
  });
  if (arguments.model.path.empty()) arguments.model.path = graph_file;
  if (arguments.atoms.empty()) arguments.atoms = coord_file;
  if (use_unix && host.empty()) throw Error("use_unix needs a host");
  if (arguments.unix_name.empty() && arguments.host.empty() && !(use_unix && arguments.port)) {
    (use_unix ? arguments.unix_name : arguments.host) = host;
  }
  arguments.port = arguments.port.value_or(port);
  return config.value("atom_type", Json());
}

void apply_atom_types(System& system, const Json& atom_type, std::int64_t type_count) {
  std::map<std::string, Json, std::less<>> types;
  for (const auto& [name, type] : atom_type.items()) types.emplace(usual_spelling(name), type);
  for (std::int32_t& type : system.frames[0].types) {
    const Json& given = types[system.type_map[type]];
    if (!given.is_number_unsigned() || given >= type_count) {
      throw Error("atom_type must give {} a type from 0 to {}", system.type_map[type],
                  type_count - 1);
    }
    type = given.get<std::int32_t>();
  }
}

Frame read_ipi_atoms(const std::string& path, const Json& atom_type, const Model& model) {
  System system = read_xyz_file(path, model.input_fields());
  system.frames.resize(1);
  if (!atom_type.is_null()) {
    apply_atom_types(system, atom_type, model.type_count());
  } else if (model.types().names.empty()) {
    throw Error("the model does not name its types, so a JSON file has to give atom_type");
  } else {
    apply_type_map(system, model.types().names);
  }
  model.check_inputs(system.frames[0]);
  return system.frames[0];
}

IpiSocket::Address ipi_address(const IpiArguments& arguments) {
  if (!arguments.unix_name.empty()) return {.path = arguments.socket_prefix + arguments.unix_name};
  const std::int64_t port = arguments.port.value_or(kDefaultPort);
  if (port < 1 || port > std::numeric_limits<std::uint16_t>::max()) {
    throw Error("there is no port {}", port);
  }
  return {.host = arguments.host.empty() ? "localhost" : arguments.host,
          .port = static_cast<std::uint16_t>(port)};
}

}  // namespace

void ipi(const IpiArguments& arguments) {
  IpiArguments all = arguments;
  const Json atom_type =
      all.config.empty() ? Json() : within(all.config, [&] { return read_ipi_config(all); });
  if (all.model.path.empty() || all.atoms.empty()) {
    throw Error("name a model and an XYZ file, with -m and -c or in a JSON file");
  }
  const IpiSocket::Address address = ipi_address(all);
  const ModelFile file = open_model(all.model);
  if (!file.model->output().is_energy) {
    throw Error("{} predicts {}, not an energy", all.model.path, file.model->output().total.name);
  }
  const Frame atoms = read_ipi_atoms(all.atoms, atom_type, *file.model);
  Evaluator evaluate(*file.model);

  IpiSocket socket(address, all.wait);
  log_info("serving {} atoms to i-PI at {}", atoms.size(), address);
  log_info("i-PI has ended, after {} frames", IpiClient(socket, evaluate, atoms).serve());
}

}  // namespace deepwell::cli
