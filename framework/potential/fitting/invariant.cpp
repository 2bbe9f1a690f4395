#include "deepwell/potential/fitting/invariant.h"

namespace deepwell {
namespace {

class InvariantFitting final : public NetworkFitting {
 public:
  using NetworkFitting::NetworkFitting;

  Tensor operator()(const Batch& batch, const Description& description) const override {
    return network(batch, description.scalars) + type_bias(batch);
  }
};

}  // namespace

std::unique_ptr<Fitting> InvariantFittingSettings::build(const FittingContext& context) const {
  return std::make_unique<InvariantFitting>(*this, context, output().total.width);
}

void DosFittingSettings::declare(Options& options) {
  FittingSettings::declare(options);
  declare_width(options, "numb_dos", numb_dos, "At how many energies the density is given.");
}

void PropertyFittingSettings::declare(Options& options) {
  FittingSettings::declare(options);
  options.required("property_name", property_name, "The label: `gap` is read from `gap.npy`.");
  options.check(!property_name.empty() && property_name.find_first_of("/|") == std::string::npos,
                "property_name", "must be a name without / or |");
  declare_width(options, "task_dim", task_dim, "How many numbers the label has.");
  options("intensive", intensive, "Whether it is the mean over the atoms, and not their sum.");
  options("distinguish_types", distinguish_types, "Whether each type has an offset of its own.");
}

Output PropertyFittingSettings::output() const {
  Output output = Output::named("property", property_name, task_dim);
  output.intensive = intensive;
  output.standardised = true;
  output.distinguish_types = distinguish_types;
  return output;
}

}  // namespace deepwell
