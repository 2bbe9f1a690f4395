#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/charts.h"
#include "deepwell/cli/comparison.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/text.h"
#include "deepwell/datasets/writing.h"

namespace deepwell::cli {
namespace {

constexpr std::size_t kWorstFrames = 10;

constexpr std::string_view kPageStart = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1d232b; --soft: #5c6775; --rule: #dfe3e8; --paper: #fff; --first: #1a66c2; --second: #c75a00 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ed; --soft: #9ba6b3; --rule: #303842; --paper: #14181d; --first: #6cb0ff; --second: #ffa657 }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--rule) }
p, th { color: var(--soft) }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)); gap: 1.5rem }
figure { margin: 0 }
figcaption, caption { font-weight: 600; text-align: left }
figcaption span { font-weight: 400; margin-left: .6em }
table { display: inline-table; vertical-align: top; border-collapse: collapse; margin: 1rem min(2rem, 2vw) 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem 0 .2rem min(1.4rem, 3vw); border-bottom: 1px solid var(--rule); text-align: right }
th:first-child, td:first-child { padding-left: 0; text-align: left }
th + th, td + td { overflow-wrap: normal }
svg text { font-size: 11px; fill: var(--soft) }
circle { fill: var(--first) }
polyline { fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round }
.series0 { color: var(--first) } .series1 { color: var(--second) }
.grid { stroke: var(--rule) } .frame { fill: none; stroke: var(--soft) } .diagonal { stroke: var(--soft); stroke-dasharray: 4 4 }
</style>
)";

using Cells = std::vector<std::string>;

/// The first row is the heading.
std::string html_table(std::string_view caption, const std::vector<Cells>& rows) {
  std::string html = fmt::format("<table><caption>{}</caption>\n", escaped(caption));
  for (const Cells& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string figures(double value) { return fmt::format("{:.4g}", value); }

/// A chart for each column of lcurve.out, with training and validation together.
std::string learning_curves(const Path& file) {
  std::map<std::string, std::map<std::string, std::vector<Point>>> charts;
  const std::string text = read_text(file);
  datasets::Lines lines(text);
  datasets::Words names;
  while (const auto line = lines.next_filled()) {
    datasets::Words words = split(*line, "# \t", EmptyParts::drop);
    if (!words.empty() && words[0] == "step") names = words;
    // A run that is still going may have written half of its last line.
    if (line->find('#') != std::string_view::npos || words.size() != names.size()) continue;
    for (std::size_t column = 1; column < words.size(); ++column) {
      const auto step = to_number<double>(words[0]), value = to_number<double>(words[column]);
      if (!step || !value)
        throw Error("{}, line {}: there are not only numbers", file.string(), lines.number());
      std::string name(names[column]), series;
      for (const auto& [mark, meaning] : {std::pair("_trn", "training"), {"_val", "validation"}}) {
        if (const std::size_t at = name.find(mark); at != std::string::npos) {
          name.erase(at, 4);
          series = meaning;
        }
      }
      charts[name][series].push_back({*step, *value});
    }
  }
  if (names.empty())
    throw Error("{} is not a learning curve: no line starts with '# step'", file.string());

  std::string html =
      fmt::format("<h2>Learning curves</h2><p>{}</p><section>\n", escaped(file.string()));
  for (const auto& [name, by_series] : charts) {
    std::vector<Series> series;
    for (const auto& [meaning, points] : by_series) series.push_back({meaning, points});
    html += curve_chart(name, "step", series);
  }
  return html + "</section>\n";
}

/// All that the page says of one quantity.
struct Tally {
  std::string title;
  ErrorSums errors;
  std::vector<Point> points;
  std::map<std::int32_t, ErrorSums> by_type;
  std::vector<std::pair<double, const Frame*>> by_frame;

  void add(const Compared& compared, const Frame& frame, bool per_atom) {
    ErrorSums of_frame;
    compared.for_each([&](std::size_t row, double label, double prediction, double /*weight*/) {
      points.push_back({label, prediction});
      errors.add(prediction - label);
      of_frame.add(prediction - label);
      if (per_atom) by_type[compared.types[row]].add(prediction - label);
    });
    if (of_frame.count > 0) by_frame.emplace_back(of_frame.rmse(), &frame);
  }
};

/// A total is shown per atom where `test` knows it so, and each label once.
bool is_shown(const Quantity& quantity, const TestReport& report) {
  const auto is_per_atom = [&](const Quantity& other) {
    return other.label.name == quantity.label.name && other.divisor == Quantity::Divisor::atoms;
  };
  return !quantity.weights &&
         (is_per_atom(quantity) || std::ranges::none_of(report.quantities, is_per_atom));
}

std::vector<Tally> tally_errors(Comparer& comparer, std::span<const System> systems) {
  const std::vector<Quantity>& quantities = comparer.report().quantities;
  std::vector<Tally> tallies(quantities.size());
  for (const System& system : systems) {
    comparer.compare(system.frames, [&](const Compared& compared) {
      const Quantity& quantity = quantities[compared.quantity];
      if (!is_shown(quantity, comparer.report())) return;
      tallies[compared.quantity].add(compared, system.frames[compared.frame],
                                     quantity.label.per_atom);
    });
  }
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    const Quantity& quantity = quantities[index];
    tallies[index].title =
        fmt::format("{}{}{}{}", quantity.label.name,
                    quantity.divisor == Quantity::Divisor::atoms ? " per atom" : "",
                    quantity.unit.empty() ? "" : ", ", quantity.unit);
  }
  std::erase_if(tallies, [](const Tally& tally) { return tally.points.empty(); });
  if (tallies.empty())
    throw Error("no frame has the label '{}' to compare with", quantities[0].label.name);
  return tallies;
}

Cells error_row(std::string name, const ErrorSums& errors) {
  return {std::move(name), figures(errors.mae()), figures(errors.rmse()),
          fmt::format("{:.0f}", errors.count)};
}

std::string error_sections(std::vector<Tally> tallies, const std::vector<std::string>& elements) {
  std::vector<Cells> totals{{"Quantity", "MAE", "RMSE", "Numbers"}};
  std::string plots, by_element, worst;
  for (Tally& tally : tallies) {
    totals.push_back(error_row(tally.title, tally.errors));
    plots += parity_chart(tally.title, tally.points);

    std::vector<Cells> rows{{"Element", "MAE", "RMSE", "Numbers"}};
    for (const auto& [type, errors] : tally.by_type) {
      rows.push_back(
          error_row(elements.empty() ? fmt::format("type {}", type) : elements[type], errors));
    }
    if (rows.size() > 1) by_element += html_table(tally.title, rows);

    std::ranges::stable_sort(tally.by_frame, std::greater(),
                             [](const auto& entry) { return entry.first; });
    tally.by_frame.resize(std::min(tally.by_frame.size(), kWorstFrames));
    rows = {{"Frame", "Formula", "RMSE"}};
    for (const auto& [error, frame] : tally.by_frame)
      rows.push_back({frame->origin, formula(*frame, elements), figures(error)});
    worst += html_table(tally.title, rows);
  }
  return fmt::format("<h2>Errors</h2>{}<section>\n{}</section>\n{}{}<h2>Worst frames</h2>{}",
                     html_table("", totals), plots,
                     by_element.empty() ? "" : "<h2>Errors by element</h2>", by_element, worst);
}

}  // namespace

void report(const ReportArguments& arguments) {
  std::vector<std::string> files = arguments.curves;
  const Path beside = Path(arguments.model.path).parent_path() / "lcurve.out";
  if (files.empty() && std::filesystem::exists(beside)) files.push_back(beside);
  std::string curves;
  for (const std::string& file : files) curves += learning_curves(file);

  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  Comparer comparer(*model, arguments.atomic);
  const std::vector<System> systems =
      read_for(*model, arguments.data, arguments.model.head, comparer.fields());
  std::size_t frames = 0;
  for (const System& system : systems) frames += system.frames.size();
  write_file(
      arguments.output,
      fmt::format(
          "{0}<title>{1}</title><h1>{1}</h1><p>On {2} frames of {3}{4}.</p>\n{5}{6}</html>\n",
          kPageStart, escaped(arguments.model.path), frames, escaped(systems[0].name),
          systems.size() > 1 ? fmt::format(" and {} more systems", systems.size() - 1) : "",
          error_sections(tally_errors(comparer, systems), model->types().names), curves));
  log_info("wrote {}", arguments.output);
}

}  // namespace deepwell::cli
