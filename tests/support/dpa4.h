#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "deepwell/potential/model.h"

namespace deepwell::testing {

/// Options of the descriptor which, between them, take every path through DPA-4.
constexpr std::array kDpa4Variants{
    "{}",
    R"({"n_focus": 2, "n_atten_head": 2, "grid_branch": [0, 2, 2], "message_node_so3": true,
        "ffn_so3_grid": true, "so3_readout": "glu", "readout_layers": 2, "radial_so2_rank": 2})",
    R"({"l_schedule": [2, 0], "mmax": null, "sandwich_norm": [true, false, false, true],
        "basis_type": "gaussian", "radial_so2_mode": "none", "focus_dim": 2, "edge_norm": false,
        "s2_activation": [false, false], "glu_activation": false, "use_env_seed": false})",
    R"({"lmax": 1, "extra_node_l": 1, "radial_so2_rank": 0, "grid_mlp": true, "n_atten_head": 0,
        "message_node_s2": true, "so3_readout": "mlp", "exclude_types": [[0, 0]],
        "add_chg_spin_ebd": true, "default_chg_spin": [-1, 2]})"};

/// A small DPA-4 of O and H. `patch` replaces options of its descriptor.
ModelSettings dpa4_settings(std::string_view patch = "{}");

/// Such a model, with no weight left at zero, so that every block matters.
std::unique_ptr<Model> random_dpa4(std::string_view patch = "{}");

}  // namespace deepwell::testing
