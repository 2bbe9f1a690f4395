#pragma once

#include <optional>

#include "deepwell/formats/deepmd/part.h"

// Descriptions (part.h) of the modules that many models share.

namespace deepwell::deepmd {

/// One array of a Dense. Ours has the member as its first axis.
void describe_member(const Part& part, const Step& name, std::int64_t member);

/// A Dense with no activation.
void describe_linear(const Part& part);

void describe_layer_norm(const Part& part, const Json& epsilon);

/// One member of an Mlp, whose settings are `neuron`, `resnet_dt` and `activation_function`. With
/// an output layer it is a fitting network, and without one an embedding network.
void describe_network(const Part& part, const Json& settings, std::int64_t member = 0);

/// A collection with one network for each of `type_axes` types. Ours are members of one Mlp, in the
/// same order unless `member_of` says otherwise. Where that gives nothing, the network is unused.
using MemberOf = std::optional<std::int64_t> (*)(std::int64_t index, std::int64_t type_count);
void describe_networks(const Part& part, const Json& settings, int type_axes,
                       MemberOf member_of = nullptr);

/// What one neighbour list of a descriptor is called in its settings.
struct ListKeys {
  const char* sel = "sel";
  const char* rcut = "rcut";
  const char* rcut_smth = "rcut_smth";
};

/// The Environment of a descriptor, or of one of its blocks.
void describe_environment(const Part& part, const Json& settings, const ListKeys& keys = {});

/// The total of a `sel` that is a number or a list.
std::int64_t slot_count(const Json& sel);

}  // namespace deepwell::deepmd
