#include "deepwell/server/status_page.h"

#include <nlohmann/json.hpp>

#include "deepwell/base/options.h"
#include "deepwell/base/text.h"

namespace deepwell::server {
namespace {

/// The lines under the file's last header, thinned out evenly from the newest back.
Json curve_json(const Path& path) {
  constexpr std::size_t kMostLines = 500;
  std::error_code is_absent;
  std::string text = std::filesystem::is_regular_file(path, is_absent) ? read_text(path) : "";
  text.erase(text.rfind('\n') + 1);  // A line may be half written.
  const auto words_of = [](std::string_view line) { return split(line, " #", EmptyParts::drop); };

  Json curve{{"columns", Json::array()}, {"rows", Json::array()}};
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(text, "\n", EmptyParts::drop)) {
    if (!line.starts_with('#')) lines.push_back(line);
    if (!line.starts_with("# step")) continue;
    curve["columns"] = words_of(line);
    lines.clear();
  }
  const std::size_t stride = 1 + lines.size() / kMostLines;
  for (std::size_t index = (lines.size() - 1) % stride; index < lines.size(); index += stride) {
    Json& row = curve["rows"].emplace_back(Json::array());
    for (const std::string_view word : words_of(lines[index]))
      row.push_back(to_number<double>(word).value_or(std::nan("")));
  }
  return curve;
}

}  // namespace

std::string status_json(const Status& status, const Path& curve) {
  Json workers = Json::array();
  for (const Status::Worker& worker : status.workers) {
    workers.push_back({{"name", worker.name},
                       {"address", worker.address},
                       {"ranks", worker.ranks},
                       {"busy", worker.is_busy},
                       {"pushes", worker.pushes},
                       {"seconds_per_push", worker.seconds_per_push}});
  }
  const Json json{{"step", status.step},
                  {"total_steps", status.total_steps},
                  {"steps_per_second", status.steps_per_second},
                  {"frames_per_second", status.frames_per_second},
                  {"staleness", status.staleness},
                  {"superfluous", status.superfluous},
                  {"not_finite", status.not_finite},
                  {"workers_lost", status.workers_lost},
                  {"bytes_sent", status.bytes_sent},
                  {"bytes_received", status.bytes_received},
                  {"workers", workers},
                  {"has_live_page", status.has_live_page},
                  {"curve", curve_json(curve)}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string_view status_html() {
  return R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Deepwell</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
  body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
  h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
  progress, svg { width: 100% }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums }
  td, th { text-align: left; padding: .15rem 1.5rem .15rem 0; border-bottom: 1px solid #8884 }
  svg text { font-size: 12px }
</style>
<h1>Deepwell parameter server</h1>
<p><span id="summary" role="status"></span> <a href="model.dw" download>Download the model</a>
  <a id="live" href="live/" hidden>Watch it run</a></p>
<progress id="progress" aria-label="Steps"></progress>
<h2>Learning curve</h2>
<svg id="curve" viewBox="0 0 880 320" role="img" aria-label="Errors against steps"></svg>
<h2>Workers</h2>
<table id="workers"></table>
<h2>Pushes</h2>
<table id="pushes"></table>
<script>
const byId = id => document.getElementById(id);

function fill(id, titles, rows) {
  const table = byId(id);
  table.replaceChildren();
  [titles, ...rows].forEach((row, index) => {
    const line = table.insertRow();
    for (const value of row) {
      line.appendChild(document.createElement(index ? "td" : "th")).textContent = value;
    }
  });
}

function draw(tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  byId("curve").appendChild(shape).textContent = text;
}

function plot({columns, rows}) {
  byId("curve").replaceChildren();
  const logs = rows.flatMap(row => row.slice(1, -1)).filter(value => value > 0).map(Math.log10);
  if (!logs.length) return;
  const low = Math.floor(Math.min(...logs)), high = Math.floor(Math.max(...logs)) + 1;
  const last = rows.at(-1)[0];
  const x = step => 45 + 665 * step / last, y = log => 295 - 285 * (log - low) / (high - low);
  for (let decade = low; decade <= high; ++decade) {
    draw("path", {d: `M45 ${y(decade)}H710`, stroke: "#8884"});
    draw("text", {y: y(decade) + 4, fill: "currentColor"}, `1e${decade}`);
  }
  draw("text", {x: 710, y: 315, fill: "currentColor", "text-anchor": "end"}, `step ${last}`);
  const names = columns.slice(1, -1), terms = names.map(name => name.replace(/_val|_trn/, ""));
  names.forEach((name, index) => {
    const colour = `hsl(${210 + 137 * [...new Set(terms)].indexOf(terms[index])} 65% 50%)`;
    const opacity = name.includes("_trn") ? 0.45 : 1;
    const points = rows.filter(row => row[index + 1] > 0)
                       .map(row => [x(row[0]), y(Math.log10(row[index + 1]))]).join(" ");
    draw("polyline", {points, opacity, stroke: colour, fill: "none"});
    draw("text", {x: 725, y: 20 + 16 * index, opacity, fill: colour}, name);
  });
}

async function refresh() {
  try {
    const status = await (await fetch("status.json")).json();
    byId("summary").textContent = `Step ${status.step} of ${status.total_steps}, at ` +
        `${status.steps_per_second.toFixed(2)} steps and ` +
        `${status.frames_per_second.toFixed(1)} frames a second.`;
    byId("progress").value = status.step / Math.max(1, status.total_steps);
    byId("live").hidden = !status.has_live_page;
    plot(status.curve);
    fill("workers", ["Name", "Address", "Ranks", "State", "Pushes", "Last push, s"],
         status.workers.map(worker => [worker.name, worker.address, worker.ranks,
             worker.busy ? "busy" : "idle", worker.pushes, worker.seconds_per_push.toFixed(3)]));
    fill("pushes", ["Outcome", "Count"],
         [...status.staleness.map((count, age) => [`Accepted, staleness ${age}`, count]),
          ["Superfluous", status.superfluous], ["Not finite", status.not_finite]]);
  } catch {
    byId("summary").textContent = "The server does not answer.";
  }
  setTimeout(refresh, 2000);
}
refresh();
</script>
</html>
)html";
}

}  // namespace deepwell::server
