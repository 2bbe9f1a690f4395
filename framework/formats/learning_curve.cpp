#include "deepwell/formats/learning_curve.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/text.h"

namespace deepwell {
namespace {

std::string header(const std::vector<std::string>& names, bool has_validation) {
  std::string text = "# step ";
  const auto add_columns = [&](const std::string& name) {
    text += has_validation ? fmt::format("   {:>11} {:>11}", name + "_val", name + "_trn")
                           : fmt::format("   {:>11}", name + "_trn");
  };
  for (const std::string& name : names) add_columns(name);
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

}  // namespace

LearningCurve::LearningCurve(Path path, const std::vector<std::string>& names, bool has_validation,
                             std::int64_t steps_done)
    : path_(std::move(path)) {
  std::string text(std::filesystem::exists(path_) ? up_to_step(read_text(path_), steps_done) : "");
  // If the loss has gained or lost a term, the lines that follow need a header of their own.
  const std::string columns = header(names, has_validation);
  const std::size_t last_header = std::min(text.rfind("# step"), text.size());
  if (!std::string_view(text).substr(last_header).starts_with(columns)) text += columns;
  if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path());
  write_file(path_, text);
  file_.open(path_, std::ios::app);
}

void LearningCurve::add(std::int64_t step, const Errors& training,
                        const std::optional<Errors>& validation, double learning_rate) {
  std::string line = fmt::format("{:7}", step);
  for (std::size_t column = 0; column < training.columns.size(); ++column) {
    line += "  ";
    if (validation) line += fmt::format(" {:>11.2e}", validation->columns[column]);
    line += fmt::format(" {:>11.2e}", training.columns[column]);
  }
  file_ << line << fmt::format("   {:8.1e}\n", learning_rate) << std::flush;
  if (!file_) throw Error("cannot write {}", path_.string());
}

}  // namespace deepwell
