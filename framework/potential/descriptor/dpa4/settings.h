#pragma once

#include "deepwell/nn/initializer.h"
#include "deepwell/potential/descriptor/descriptor.h"

namespace deepwell {

/// DPA-4: atoms carry coefficients of spherical harmonics, and exchange them along edges.
struct Dpa4Settings final : DescriptorSettings {
  Reach reach{.slots = Reach::Slots::ignored, .sel = 256, .rcut_smth = std::nullopt};
  std::vector<Integers> exclude_types;
  WeightSettings weights{.precision = "float32"};
  bool trainable = true;
  std::string activation_function = "silu";
  std::int64_t channels = 64;

  // What the first block starts from.
  Integers env_exp{7, 5};
  std::string basis_type = "bessel";
  std::int64_t n_radial = 16;
  Integers radial_mlp{0};
  bool edge_norm = true;
  bool use_env_seed = true;
  bool add_chg_spin_ebd = false;
  std::optional<std::vector<double>> default_chg_spin;

  // Degrees and orders.
  std::int64_t n_blocks = 3;
  std::int64_t lmax = 3;
  std::optional<std::int64_t> mmax = 1;
  std::optional<Integers> l_schedule, m_schedule;
  std::int64_t extra_node_l = 0;
  std::int64_t kmax = 1;

  // Along the edges.
  std::int64_t mixing_layers = 4;
  std::string radial_so2_mode = "degree_channel";
  std::int64_t radial_so2_rank = 1;
  std::int64_t n_focus = 1;
  std::int64_t focus_dim = 0;
  std::int64_t n_atten_head = 1;

  // On the atoms.
  std::vector<bool> sandwich_norm{false, true, true, false};
  std::int64_t ffn_blocks = 1;
  std::int64_t ffn_neurons = 0;
  bool glu_activation = true;
  std::vector<bool> s2_activation{false, true};
  bool ffn_so3_grid = false;
  bool message_node_s2 = false;
  bool message_node_so3 = false;
  std::variant<bool, std::vector<bool>> grid_mlp = false;
  std::variant<std::int64_t, Integers> grid_branch = 0;
  std::variant<bool, std::vector<bool>> lebedev_quadrature = true;
  std::string so3_readout = "none";
  std::int64_t readout_layers = 1;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&reach}; }
  std::vector<ModelInput> inputs() const override;
  LoraPolicy lora_policy() const override { return adapt_equivariant_layers; }
  std::unique_ptr<Descriptor> build(const Types& types) const override;

  /// The highest l and |m| that one block sends along the edges.
  struct Band {
    std::int64_t degree, order;
  };
  std::vector<Band> bands() const;
  /// The highest l that an atom starts with.
  std::int64_t first_degree() const;
  std::int64_t focus_width() const { return focus_dim > 0 ? focus_dim : channels; }

  /// The places of a grid, as grid_mlp and grid_branch list them.
  enum class Place : std::uint8_t { edge, message, feed_forward };
  bool has_grid_mlp(Place place) const;
  std::int64_t grid_branches(Place place) const;

 private:
  void declare_embedding(Options& options);
  void declare_degrees(Options& options);
  void declare_edges(Options& options);
  void declare_atoms(Options& options);
};

}  // namespace deepwell
