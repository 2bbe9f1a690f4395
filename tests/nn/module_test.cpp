#include "deepwell/graph/ops.h"
#include "deepwell/nn/mlp.h"
#include "deepwell/nn/serialization.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"

namespace deepwell {
namespace {

struct Scale final : Module {
  Parameter factor{Array({2}, std::vector{2.0, 3.0})};
  Parameter calls = Parameter::buffer(Array::scalar(std::int64_t{7}));

  void visit(Visitor& visitor) override {
    visitor("factor", factor);
    visitor("calls", calls);
  }
};

/// A module from outside the library, with children of every kind and one tied parameter.
struct Stack final : Module {
  explicit Stack(std::int64_t depth) : blocks(depth), tied(blocks.at(0).factor) {}

  std::vector<Scale> blocks;
  Parameter tied;
  std::unique_ptr<Module> head = std::make_unique<Scale>();
  std::optional<Scale> absent;

  void visit(Visitor& visitor) override {
    visitor("blocks", blocks);
    visitor("tied", tied);
    visitor("head", head);
    visitor("absent", absent);
  }
};

struct StackSettings final : ModuleSettings {
  std::int64_t depth = 1;
  void declare(Options& options) override { options("depth", depth, "How many blocks."); }
  std::unique_ptr<Module> build() const override { return std::make_unique<Stack>(depth); }
};

std::vector<std::string> trainable_paths(Module& module) {
  std::vector<std::string> paths;
  for (const NamedVariable& named : trainable_variables(module)) paths.push_back(named.path);
  return paths;
}

TEST_CASE("every parameter has a stable path") {
  Stack stack(2);
  std::vector<std::string> paths;
  for_each_parameter(stack, [&](const std::string& path, Parameter&) { paths.push_back(path); });
  CHECK(paths == std::vector<std::string>{"blocks.0.factor", "blocks.0.calls", "blocks.1.factor",
                                          "blocks.1.calls", "tied", "head.factor", "head.calls"});
}

TEST_CASE("buffers and frozen parameters are not trained, and tied ones are trained once") {
  Stack stack(2);
  set_trainable(stack, true);
  set_trainable(stack.blocks[1], false);
  CHECK(trainable_paths(stack) == std::vector<std::string>{"blocks.0.factor", "head.factor"});
}

TEST_CASE("a mapper replaces every parameter, and keeps ties and flags") {
  Stack stack(2);
  set_trainable(*stack.head, false);
  stack.blocks[0].factor.set_trainable(false);
  cast_parameters(stack, DType::bfloat16);
  CHECK(stack.blocks[1].factor.value().dtype() == DType::bfloat16);
  CHECK(stack.blocks[1].calls.value().dtype() == DType::int64);
  CHECK(stack.tied.stored().id() == stack.blocks[0].factor.stored().id());
  CHECK(trainable_paths(stack) == std::vector<std::string>{"blocks.1.factor", "tied"});
}

TEST_CASE("a compiled program sees state that is loaded later") {
  Scale scale;
  Program program({sum(scale.factor.value())});
  copy_state({{"factor", Array({2}, std::vector{10.0F, 20.0F})}, {"calls", Array::scalar(1)}},
             state_of(scale));
  CHECK(program.run()[0].item() == 30);
}

TEST_CASE("a state that does not fit is refused whole") {
  Scale scale;
  const Array number = Array::scalar(1.0);
  CHECK_FAILS(copy_state({{"calls", number}}, state_of(scale)), "factor is missing");
  CHECK_FAILS(copy_state({{"calls", number}, {"factor", number}}, state_of(scale)),
              "factor has shape [], not [2]");
  CHECK_FAILS(copy_state({{"bias", number}}, state_of(scale)), "no place for the array bias");
  CHECK(scale.calls.array().item() == 7);
}

TEST_CASE("modules are built by type name, serialized and made again") {
  ModuleSettings::registry().add<StackSettings>("stack|pile");
  CHECK_FAILS(ModuleSettings::registry().add<StackSettings>("stack"), "already registered");
  for (const char* config : {R"({"type": "pile", "depth": 3})",
                             R"({"type": "mlp", "inputs": 3, "neuron": [6], "outputs": 1})"}) {
    Choice<ModuleSettings> settings;
    Options::read(Json::parse(config), [&](Options& options) { settings.declare(options); });
    const std::unique_ptr<Module> module = settings.build();
    state_of(*module).begin()->second.bytes()[0] = std::byte{42};

    const Record record = serialize(settings, *module);
    const std::unique_ptr<Module> copy = deserialize(record);
    REQUIRE(state_of(*copy).size() == record.state.size());
    for (const auto& [path, array] : state_of(*copy)) {
      CHECK(identical(array, record.state.at(path)));
      CHECK(array.bytes().data() != record.state.at(path).bytes().data());
    }
  }
  CHECK(state_of(*Choice<ModuleSettings>("pile").build()).size() == 5);
  CHECK_FAILS(Choice<ModuleSettings>().build(), "no type has been chosen");
  CHECK_FAILS(deserialize({{{"type", "tower"}}, {}}),
              "only these are implemented: mlp, pile, stack");
}

}  // namespace
}  // namespace deepwell
