#pragma once

#include "deepwell/tensorflow/import.h"

namespace deepwell::testing {

/// Writes a GraphDef in its text form. Each method returns the name of the node that it adds.
class TextGraph {
 public:
  /// `attributes` are pairs such as {"keep_dims", "b: true"}.
  using Attributes = std::vector<std::pair<std::string, std::string>>;
  std::string node(const std::string& name, const std::string& op,
                   const std::vector<std::string>& inputs = {}, const Attributes& attributes = {});

  /// Of float64. `lengths` are listed as in "-1, 3".
  std::string placeholder(const std::string& name, std::string_view lengths,
                          const std::string& type = "DT_DOUBLE");
  std::string doubles(std::string_view lengths, std::string_view values, std::string name = "");
  std::string integers(std::string_view lengths, std::string_view values);

  tensorflow::ImportedGraph imported(const tensorflow::ImportSettings& settings = {}) const;

  std::string text;

 private:
  std::string constant(std::string name, const std::string& type, std::string_view lengths,
                       const std::string& values);
};

}  // namespace deepwell::testing
