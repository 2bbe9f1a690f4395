#include "deepwell/train/optimizer.h"

#include <cmath>
#include <map>
#include <unordered_set>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

constexpr const char* kMuon = "HybridMuon";
constexpr const char* kSoap = "SOAP";

/// The keys that have had two places. In the older one, only those given are declared.
void declare_movable(OptimizerSettings& settings, Options& options, bool is_older_place) {
  const auto option = [&](std::string_view key, auto& value, std::string_view help) {
    if (!is_older_place || options.has(key)) options(key, value, help);
  };
  const auto decay = [&](std::string_view key, auto& value, std::string_view help) {
    option(key, value, help);
    const double given = std::optional<double>(value).value_or(0);
    options.check(given >= 0 && given < 1, key, "must be at least 0 and below 1");
  };
  const char* type_key = is_older_place ? "opt_type" : "type";
  option(type_key, settings.type, "Adam, AdamW, HybridMuon or SOAP.");
  options.check_one_of(type_key, settings.type, {"Adam", "AdamW", kMuon, kSoap});
  decay("adam_beta1", settings.adam_beta1, "The decay of the mean gradient.");
  decay("adam_beta2", settings.adam_beta2,
        "The decay of the mean squared gradient. By default 0.999, and 0.95 for HybridMuon and "
        "SOAP.");
  option("weight_decay", settings.weight_decay,
         "Adam adds this multiple of each weight to its gradient. The others shrink the weights by "
         "it, times the learning rate. By default 0, and 0.001 for HybridMuon.");
  options.check(settings.weight_decay.value_or(0) >= 0, "weight_decay", "must not be negative");
  decay("momentum|muon_momentum", settings.muon.momentum, "The decay of Muon's mean gradient.");
  option("lr_adjust", settings.muon.lr_adjust,
         "If positive, HybridMuon divides Adam's rate by it, and multiplies Muon's by "
         "sqrt(max(1, rows / columns)) in place of lr_adjust_coeff's factor.");
  option("lr_adjust_coeff", settings.muon.lr_adjust_coeff,
         "Muon's rate is multiplied by this, and by the square root of a matrix's longer side.");
  options.check(settings.muon.lr_adjust_coeff >= 0, "lr_adjust_coeff", "must not be negative");
}

Tensor weak_variable(const Array& scalar) { return cast(variable(scalar), {DType::float64, true}); }

}  // namespace

void OptimizerSettings::declare(Options& options) {
  declare_movable(*this, options, /*is_older_place=*/false);
  options("muon_mode", muon.muon_mode,
          "What Muon makes of a parameter with more than two axes: slice (a matrix for each "
          "position on the leading ones), flat (one matrix) or 2d (it is left to AdamW).");
  options.check_one_of("muon_mode", muon.muon_mode, {"slice", "flat", "2d"});
  options("enable_gram", muon.enable_gram,
          "Whether matrices that are not square take five Polar Express iterations, and not ten of "
          "Newton and Schulz.");
  options("magma_muon", muon.magma_muon,
          "Whether Muon's steps shorten, down to a tenth, while gradient and momentum disagree.");
  options.ignore({"flash_muon"});
  options("precondition_frequency", soap.precondition_frequency,
          "The steps between two renewals of SOAP's bases.");
  options.check(soap.precondition_frequency > 0, "precondition_frequency", "must be positive");
  options("precondition_rank", soap.precondition_rank,
          "The most directions that SOAP moves each side of a matrix in, between two renewals.");
  options.check(soap.precondition_rank > 0, "precondition_rank", "must be positive");
}

void OptimizerSettings::read_older_keys(Options& training) {
  declare_movable(*this, training, /*is_older_place=*/true);
}

Optimizer::Optimizer(const OptimizerSettings& settings,
                     const std::vector<NamedVariable>& parameters, double max_norm,
                     const std::set<std::string>& unused, Shard shard)
    : beta1_(settings.adam_beta1),
      beta2_(settings.adam_beta2.value_or(
          settings.type == kMuon || settings.type == kSoap ? 0.95 : 0.999)),
      soap_(settings.soap) {
  Options::validate([&](Options& options) { OptimizerSettings(settings).declare(options); });
  for (const auto& [type, is_given] : {std::pair(kMuon, settings.muon != MuonSettings()),
                                       std::pair(kSoap, settings.soap != SoapSettings())}) {
    if (is_given && settings.type != type)
      throw Error("the optimizer is {}, but it is given options of {}", settings.type, type);
  }
  allocate_gradients(parameters);
  std::vector<Trained> trained = take_shard(settings, parameters, shard);
  if (max_norm > 0) {
    Tensor squares = constant(Array::scalar(0.0));
    for (const Trained& parameter : trained) {
      if (parameter.own.size() > 0)
        squares = squares + sum(square(cast(parameter.gradient, DType::float64)));
    }
    norm_.emplace(Tensors{}, std::vector<Update>{{variable(own_squares_), squares}});
  }

  const double decay = settings.weight_decay.value_or(settings.type == kMuon ? 0.001 : 0);
  const Tensor clipping = minimum(max_norm / (sqrt(weak_variable(all_squares_)) + 1e-6), 1);
  std::unordered_set<const Node*> resting;
  for (auto& [path, dims, own, weight, gradient] : trained) {
    if (norm_) gradient = gradient * clipping;
    if (settings.type == "Adam" && decay != 0) gradient = gradient + decay * weight;
    if (unused.contains(path)) resting.insert(weight.id());
  }

  const Adam adam{.beta1 = beta1_,
                  .beta2 = beta2_,
                  .epsilon = 1e-8,
                  .rate = weak_variable(rate_),
                  .mean_correction = weak_variable(mean_correction_),
                  .square_correction = weak_variable(square_correction_)};
  OptimizerStep step{.state = {{"steps", steps_}}};
  if (settings.type == kMuon) {
    add_hybrid_muon(step, trained, settings.muon, adam, decay);
  } else if (settings.type == kSoap) {
    for (const Trained& parameter : trained) add_soap(step, parameter, soap_, adam, decay);
  } else {
    for (const Trained& parameter : trained)
      adam.update(step, parameter, settings.type == "AdamW" ? decay : 0);
  }
  // Unused parameters keep their moments, so that a run can continue with another loss.
  std::erase_if(step.updates,
                [&](const Update& update) { return resting.contains(update.variable.id()); });
  state_ = step.state;
  owned_state_ = step.owned;
  update_.emplace(Tensors{}, step.updates);
  if (!step.renewals.empty()) renewal_.emplace(Tensors{}, step.renewals);
}

void Optimizer::allocate_gradients(const std::vector<NamedVariable>& parameters) {
  std::map<DType, std::int64_t> sizes;
  for (const auto& [path, weight] : parameters)
    sizes[weight.dtype()] += weight.shape().count().value();
  gradients_.resize(parameters.size());
  for (const auto& [dtype, size] : sizes) {
    const Array& flat = flat_gradients_.emplace_back(dtype, Dims{size});
    std::int64_t offset = 0;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      const Tensor& weight = parameters[index].variable;
      if (weight.dtype() != dtype) continue;
      gradients_[index] = flat.view(weight.shape().dims(), offset);
      offset += gradients_[index].size();
    }
  }
}

std::vector<Trained> Optimizer::take_shard(const OptimizerSettings& settings,
                                           const std::vector<NamedVariable>& parameters,
                                           Shard shard) {
  std::vector<Divisible> sizes;
  sizes.reserve(parameters.size());
  for (const auto& [path, weight] : parameters) {
    const Dims dims = weight.shape().dims();
    sizes.push_back({dims.count(), settings.type == kMuon   ? muon_grain(path, dims, settings.muon)
                                   : settings.type == kSoap ? soap_grain(path, dims)
                                                            : 1});
  }
  portions_ = cut_into_portions(sizes, shard.count);
  std::vector<Stretch> own(parameters.size());
  for (const auto& [parameter, begin, end, owner] : portions_) {
    if (owner == shard.index) own[parameter] = {begin, end};
  }

  std::vector<Trained> trained;
  trained.reserve(parameters.size());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Array& weight = stored_array(parameters[index].variable);
    trained.push_back({parameters[index].path, weight.dims(), own[index],
                       variable(own[index].of(weight)),
                       variable(own[index].of(gradients_[index]))});
  }
  return trained;
}

void Optimizer::measure() {
  if (norm_) norm_->run();
}

void Optimizer::step(double learning_rate) {
  measure();
  if (!std::isfinite(own_squares_.item()))
    throw Error("the gradient of step {} is not finite", steps_.as<std::int64_t>()[0] + 1);
  step(learning_rate, own_squares_);
}

void Optimizer::step(double learning_rate, const Array& squared_norm) {
  std::int64_t& steps = steps_.as<std::int64_t>()[0];
  if (norm_) default_backend().copy(squared_norm, all_squares_);
  const auto count = static_cast<double>(++steps);
  rate_.as<double>()[0] = learning_rate;
  mean_correction_.as<double>()[0] = 1 / (1 - std::pow(beta1_, count));
  square_correction_.as<double>()[0] = 1 / std::sqrt(1 - std::pow(beta2_, count));
  update_->run();
  if (renewal_ && soap_.renews_after(steps)) renewal_->run();
}

}  // namespace deepwell
