#include "deepwell/formats/yaml_writer.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

/// Always quoted, since YAML 1.1 takes No, on and 1_0 for other things.
std::string string_text(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::EscapeNonAscii << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

/// YAML 1.1 needs the point: 1e-05 is a string to it.
std::string real_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number < 0 ? "-.inf" : ".inf";
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

class Writer {
 public:
  Writer(const Path& path, YamlExpander expand) : file_(path), expand_(expand) {}

  void write_document(const Json& root) {
    file_.write("---");
    write(root, "\n");
    file_.write("\n");
    file_.commit();
  }

 private:
  /// Continues the current line. `margin` starts a new one at the depth of the value's entries.
  void write(const Json& given, const std::string& margin) {
    const std::optional<Json> expanded = expand_(given);
    const Json& value = expanded ? *expanded : given;
    if (value.is_primitive() || value.empty()) {
      file_.write(" ");
      file_.write(value.is_string()         ? string_text(value.get<std::string>())
                  : value.is_number_float() ? real_text(value.get<double>())
                                            : value.dump());
      return;
    }
    const std::string inner = margin + "  ";
    if (value.is_object()) {
      for (const auto& [key, entry] : value.items()) {
        file_.write(margin + string_text(key) + ':');
        write(entry, inner);
      }
      return;
    }
    const bool is_row = std::ranges::all_of(value, &Json::is_number);
    for (const char* separator = " ["; const Json& item : value) {
      file_.write(is_row ? std::exchange(separator, ",") : margin + '-');
      write(item, inner);
    }
    if (is_row) file_.write(" ]");
  }

  AtomicFile file_;
  YamlExpander expand_;
};

}  // namespace

void write_yaml_file(const Path& path, const Json& root, YamlExpander expand) {
  Writer(path, expand).write_document(root);
}

}  // namespace deepwell
