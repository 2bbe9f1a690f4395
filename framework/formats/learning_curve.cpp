#include "deepwell/formats/learning_curve.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/text.h"

namespace deepwell {
namespace {

std::string header(const std::vector<LearningCurve::Section>& sections) {
  std::string text = "# step ";
  for (const auto& [names, has_validation, task] : sections) {
    const std::string_view joint = task.empty() ? "" : "_";
    for (const std::string& name : names) {
      text += "  ";
      if (has_validation)
        text += fmt::format(" {:>11}", fmt::format("{}_val{}{}", name, joint, task));
      text += fmt::format(" {:>11}", fmt::format("{}_trn{}{}", name, joint, task));
    }
  }
  return text +
         "   lr      \n# If there is no available reference data, rmse_*_{val,trn} will print "
         "nan\n";
}

/// The whole lines of `text` before the first one of a later step.
std::string_view up_to_step(std::string_view text, std::int64_t last) {
  std::size_t kept = 0;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos;
       end = text.find('\n', kept)) {
    const std::string_view line = split(text.substr(kept, end - kept), '\n')[0];
    if (to_number<std::int64_t>(line.substr(0, line.find(' '))) > last) break;
    kept = end + 1;
  }
  return text.substr(0, kept);
}

/// Leaves the file ready for the line that follows `steps_done`, and returns its path.
Path rewound(Path path, const std::string& columns, std::int64_t steps_done) {
  const bool has_lines = std::filesystem::exists(path) && !is_device(path);
  std::string text(has_lines ? up_to_step(read_text(path), steps_done) : "");
  // If the loss has gained or lost a term, the lines that follow need a header of their own.
  const std::size_t last_header = std::min(text.rfind("# step"), text.size());
  if (!std::string_view(text).substr(last_header).starts_with(columns)) text += columns;
  write_file(path, text);
  return path;
}

}  // namespace

LearningCurve::LearningCurve(Path path, const std::vector<Section>& sections,
                             std::int64_t steps_done)
    : file_(rewound(std::move(path), header(sections), steps_done)) {}

void LearningCurve::add(std::int64_t step, const std::vector<Report>& reports,
                        double learning_rate) {
  std::string line = fmt::format("{:7}", step);
  for (const auto& [training, validation] : reports) {
    for (std::size_t column = 0; column < training.columns.size(); ++column) {
      line += "  ";
      if (validation) line += fmt::format(" {:>11.2e}", validation->columns[column]);
      line += fmt::format(" {:>11.2e}", training.columns[column]);
    }
  }
  file_.append(line + fmt::format("   {:8.1e}\n", learning_rate));
}

}  // namespace deepwell
