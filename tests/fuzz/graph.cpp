#include "deepwell/base/allowance.h"
#include "deepwell/tensorflow/potentials/rebuild.h"
#include "fuzz/recipe.h"
#include "fuzz/target.h"
#include "tensorflow/text_graph.h"

namespace deepwell::fuzz {
namespace {

constexpr char kRecipeMark = '!';

/// A graph may ask for all the memory that there is, and then is slow by right. This one has
/// little.
void run_small(const tensorflow::ImportedGraph& imported, const Feeds& feeds) {
  Allowance allowance(0);
  const ArrayAccount account(&allowance);
  Feeds taken;
  for (const Tensor& input : imported.graph.inputs()) {
    const auto& name = input->get<std::string>("name");
    taken.inputs[name] = feeds.inputs.at(name);
  }
  imported.run(taken);
}

void follow_recipe(Recipe recipe) {
  constexpr int kMostOperations = 6;
  std::optional<tensorflow::ImportedGraph> imported;
  for (int count = 0; count < kMostOperations && !recipe.is_finished(); ++count) {
    recipe.add_operation();
    try {
      imported = import_graph(tensorflow::GraphDef(recipe.nodes));
    } catch (const Error&) {
      recipe.drop_operation();
    }
  }
  if (imported) run_small(*imported, recipe.feeds);
}

void read_graph(std::string_view bytes) {
  if (bytes.starts_with(kRecipeMark)) return follow_recipe(Recipe(bytes.substr(1)));
  const tensorflow::GraphDef definition = tensorflow::parse_graph_def(bytes);
  if (is_potential(definition)) {
    rebuild_potential(definition);
    return;
  }
  const tensorflow::ImportedGraph imported = import_graph(definition);
  if (imported.graph.inputs().empty()) run_small(imported, {});
}

/// A field of Protocol Buffers that has a length, which must be under 128.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(8 * number + 2), static_cast<char>(bytes.size())} + bytes;
}

Inputs graph_seeds() {
  testing::TextGraph text;
  text.node("y", "MatMul", {text.placeholder("x", "-1, 2"), text.doubles("2, 2", "1, 2")},
            {{"transpose_b", "b: true"}});
  text.node("z", "Sum", {"y:0", text.integers("", "0"), "^x"});

  const std::string tensor = "\x08\x03" + field(2, field(2, "\x08\x02")) + field(4, "abcdefgh");
  const std::string constant =
      field(1, "c") + field(2, "Const") + field(5, field(1, "value") + field(2, field(8, tensor)));
  Inputs seeds{text.text,
               field(1, constant) + field(1, field(1, "n") + field(2, "Neg") + field(3, "c"))};

  for (const std::string& recipe : Recipe::examples()) seeds.push_back(kRecipeMark + recipe);
  return seeds;
}

}  // namespace

Target graph() { return {"graph", read_graph, graph_seeds}; }

}  // namespace deepwell::fuzz
