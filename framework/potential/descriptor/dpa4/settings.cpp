#include "deepwell/potential/descriptor/dpa4/settings.h"

#include <algorithm>

#include "deepwell/base/text.h"
#include "deepwell/nn/activation.h"

namespace deepwell {
namespace {

// Matrices grow with the square of degree times channels, and the graph with the other counts.
constexpr std::int64_t kMaxDegree = 10;
constexpr std::int64_t kMaxChannels = 1024;
constexpr std::int64_t kMaxCount = 32;

bool all_between(const Integers& values, std::int64_t least, std::int64_t most) {
  return std::ranges::all_of(values, [&](auto value) { return value >= least && value <= most; });
}

/// Fails at once, since later checks compute with the value.
void declare_between(Options& options, std::string_view key, std::int64_t& value,
                     std::int64_t least, std::int64_t most, std::string_view help) {
  options(key, value, help);
  if (!all_between({value}, least, most)) {
    options.fail(key, fmt::format("must be between {} and {}", least, most));
  }
}

/// A list as it is, or one value `count` times.
template <class T>
std::vector<T> as_list(const std::variant<T, std::vector<T>>& given, std::size_t count) {
  const T* one = std::get_if<T>(&given);
  return one != nullptr ? std::vector<T>(count, *one) : std::get<std::vector<T>>(given);
}

}  // namespace

void Dpa4Settings::declare(Options& options) {
  reach.declare(options);
  options("exclude_types", exclude_types, "Pairs of types that are not neighbours.");
  weights.declare(options);
  options("trainable", trainable, "Whether training changes the weights.");
  declare_activation(options, activation_function);
  declare_between(options, "channels", channels, 2, kMaxChannels,
                  "How many numbers an atom carries for each spherical harmonic.");
  declare_embedding(options);
  declare_degrees(options);
  declare_edges(options);
  declare_atoms(options);

  // A random roll about each edge changes nothing, since every step is symmetric about it.
  options.ignore({"use_amp", "random_gamma"});
  options.refuse("eps", "1e-7");
  for (const char* key :
       {"edge_cartesian", "so2_norm", "atten_f_mix", "atten_v_proj", "atten_o_proj", "mlp_bias",
        "layer_scale", "node_wise_s2", "node_wise_so3"}) {
    options.refuse(key, "false");
  }
  for (const char* key : {"node_cartesian", "so2_attn_res", "full_attn_res", "block_attn_res"}) {
    options.refuse(key, R"("none")");
  }
}

void Dpa4Settings::declare_embedding(Options& options) {
  options("env_exp", env_exp, "The exponents of the envelopes of the radial basis and of an edge.");
  options.check(env_exp.size() == 2 && all_between(env_exp, 1, kMaxCount), "env_exp",
                fmt::format("takes two exponents from 1 to {}", kMaxCount));
  options("basis_type", basis_type, "The radial basis: bessel or gaussian.");
  basis_type = lowercase(basis_type);
  options.check_one_of("basis_type", basis_type, {"bessel", "gaussian"});
  declare_between(options, "n_radial", n_radial, 1, kMaxChannels, "The size of the radial basis.");
  options("radial_mlp", radial_mlp, "The hidden widths of the radial network. 0 means channels.");
  options.check(std::ssize(radial_mlp) <= kMaxCount && all_between(radial_mlp, 0, kMaxChannels),
                "radial_mlp",
                fmt::format("takes up to {} widths from 0 to {}", kMaxCount, kMaxChannels));
  options("edge_norm", edge_norm,
          "Whether features that vanish at the cutoff are normalised. Without it, the energy is "
          "smoother where an atom loses its last neighbours.");
  options("use_env_seed", use_env_seed,
          "Whether an atom's first features see its neighbours, and not only its type.");
  options("add_chg_spin_ebd", add_chg_spin_ebd,
          "Whether each frame has a charge and a spin multiplicity, in `charge_spin`.");
  options("default_chg_spin", default_chg_spin, "The `charge_spin` of frames that have none.");
  for (const ModelInput& input : inputs()) {
    options.check(!default_chg_spin ||
                      (default_chg_spin->size() == 2 && input.is_in_bounds(*default_chg_spin)),
                  "default_chg_spin",
                  "takes a charge from -100 to 99 and a multiplicity from 0 to 99");
  }
}

void Dpa4Settings::declare_degrees(Options& options) {
  declare_between(options, "n_blocks", n_blocks, 0, kMaxCount,
                  "How often atoms exchange messages.");
  declare_between(options, "lmax", lmax, 0, kMaxDegree, "The highest degree l of a message.");
  options("mmax", mmax, "The highest order m of a message, about its edge. Null keeps all.");
  mmax = mmax.value_or(kMaxDegree);
  options.check(mmax >= 0, "mmax", "must not be negative");
  options("l_schedule", l_schedule, "The lmax of each block, in place of lmax and n_blocks.");
  if (l_schedule &&
      (std::ssize(*l_schedule) > kMaxCount || !all_between(*l_schedule, 0, kMaxDegree) ||
       !std::ranges::is_sorted(*l_schedule, std::greater()))) {
    options.fail("l_schedule", fmt::format("takes up to {} degrees from 0 to {}, which never rise",
                                           kMaxCount, kMaxDegree));
  }
  options("m_schedule", m_schedule, "The mmax of each block.");
  if (m_schedule && std::ssize(*m_schedule) != (l_schedule ? std::ssize(*l_schedule) : n_blocks)) {
    options.fail("m_schedule", "needs one entry for each block");
  }
  for (const auto [degree, order] : bands()) {
    options.check(order >= 0 && order <= degree, "m_schedule", "must be between 0 and each lmax");
  }
  declare_between(options, "extra_node_l", extra_node_l, 0, kMaxDegree,
                  "How many more degrees an atom carries than it sends.");
  options.check(first_degree() <= kMaxDegree, "extra_node_l",
                fmt::format("and lmax must add up to at most {}", kMaxDegree));
  declare_between(options, "kmax", kmax, 0, kMaxDegree,
                  "The highest order of the third angle, on grids of rotations.");
  options.check(kmax <= first_degree() - extra_node_l, "kmax", "must not exceed lmax");
}

void Dpa4Settings::declare_edges(Options& options) {
  declare_between(options, "mixing_layers|so2_layers", mixing_layers, 0, kMaxCount,
                  "How many layers a message goes through, in the frame of its edge.");
  options("radial_so2_mode", radial_so2_mode,
          "How the distance acts on a message: none scales each degree, degree mixes the degrees, "
          "and degree_channel mixes them differently in each channel.");
  options.check_one_of("radial_so2_mode", radial_so2_mode, {"none", "degree", "degree_channel"});
  declare_between(options, "radial_so2_rank", radial_so2_rank, 0, kMaxCount,
                  "For degree_channel, how many mixings the channels blend. 0 gives each its own.");
  declare_between(options, "n_focus", n_focus, 1, kMaxCount,
                  "How many streams, with weights of their own, compete for a message.");
  declare_between(options, "focus_dim", focus_dim, 0, kMaxChannels,
                  "The width of a stream. 0 means channels.");
  declare_between(options, "n_atten_head", n_atten_head, 0, kMaxCount,
                  "The heads of attention over neighbours, in each stream. 0 gives a plain sum.");
  options.check(n_atten_head == 0 || focus_width() % n_atten_head == 0, "n_atten_head",
                "must divide the width of a stream");
}

void Dpa4Settings::declare_atoms(Options& options) {
  options("sandwich_norm", sandwich_norm,
          "Whether to normalise before and after the messages, and before and after a feed-forward "
          "network.");
  options.check(sandwich_norm.size() == 4, "sandwich_norm", "needs four entries");
  declare_between(options, "ffn_blocks", ffn_blocks, 1, kMaxCount,
                  "How many feed-forward networks a block has.");
  declare_between(options, "ffn_neurons", ffn_neurons, 0, 4 * kMaxChannels,
                  "Their hidden width. 0 derives it from channels.");
  options("glu_activation", glu_activation,
          "Whether those without a grid have separate channels for their gates.");
  options("s2_activation", s2_activation,
          "[false, true] gives the feed-forward networks a product on the sphere, and "
          "[false, false] gives them gates.");
  if (s2_activation.size() != 2) options.fail("s2_activation", "needs two entries");
  options.check(!s2_activation[0], "s2_activation", "on the edges is not implemented");
  options("ffn_so3_grid", ffn_so3_grid, "Gives them a product on the rotations instead.");
  options("message_node_s2", message_node_s2,
          "Whether an atom multiplies its messages by its own features, on the sphere.");
  options("message_node_so3", message_node_so3, "The same on the rotations.");
  options(
      "grid_mlp", grid_mlp,
      "Whether a product is taken at twice the width, between projections. One value, or three: "
      "for edges (unused), messages and feed-forward networks.");
  options.check(as_list(grid_mlp, 3).size() == 3, "grid_mlp", "takes one value or three");
  options("grid_branch", grid_branch,
          "If positive, that many products are blended instead. One value, or the same three.");
  options.check(
      as_list(grid_branch, 3).size() == 3 && all_between(as_list(grid_branch, 3), 0, kMaxCount),
      "grid_branch", fmt::format("takes one count up to {}, or three", kMaxCount));
  options("lebedev_quadrature", lebedev_quadrature,
          "Whether products on the sphere are exact, which they have to be. One value, or two: for "
          "messages and feed-forward networks.");
  const std::vector<bool> exact = as_list(lebedev_quadrature, 2);
  if (exact.size() != 2) options.fail("lebedev_quadrature", "takes one value or two");
  options.check((exact[0] || !message_node_s2 || message_node_so3) &&
                    (exact[1] || !s2_activation[1] || ffn_so3_grid),
                "lebedev_quadrature", "= false is not implemented");
  options(
      "so3_readout", so3_readout,
      "What the last networks see: none for the scalars alone, glu for a product of all degrees "
      "on the rotations, or mlp for one at twice the width.");
  options.check_one_of("so3_readout", so3_readout, {"none", "glu", "mlp"});
  declare_between(options, "readout_layers", readout_layers, 1, kMaxCount,
                  "How many such networks there are.");
}

std::vector<ModelInput> Dpa4Settings::inputs() const {
  if (!add_chg_spin_ebd) return {};
  return {{{"charge_spin", 2, false}, default_chg_spin, {{-100, 99}, {0, 99}}}};
}

std::vector<Dpa4Settings::Band> Dpa4Settings::bands() const {
  const Integers degrees = l_schedule.value_or(Integers(n_blocks, lmax));
  std::vector<Band> bands(degrees.size());
  for (std::size_t at = 0; at < bands.size(); ++at) {
    bands[at] = {degrees[at], m_schedule ? m_schedule->at(at)
                                         : std::min(mmax.value_or(kMaxDegree), degrees[at])};
  }
  return bands;
}

std::int64_t Dpa4Settings::first_degree() const {
  return (bands().empty() ? lmax : bands()[0].degree) + extra_node_l;
}

bool Dpa4Settings::has_grid_mlp(Place place) const {
  return as_list(grid_mlp, 3).at(static_cast<std::size_t>(place));
}

std::int64_t Dpa4Settings::grid_branches(Place place) const {
  return as_list(grid_branch, 3).at(static_cast<std::size_t>(place));
}

}  // namespace deepwell
