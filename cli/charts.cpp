#include "deepwell/cli/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace deepwell::cli {
namespace {

// In the units of the SVG's viewBox.
constexpr double kPlotSide = 280;
constexpr double kLeftMargin = 76;
constexpr double kTopMargin = 10;
constexpr double kGrain = 2;  // Points closer than this become one.

/// On a logarithmic axis, the values are exponents of ten.
struct Axis {
  double low = std::numeric_limits<double>::infinity(), high = -low;
  bool logarithmic = false;

  void cover(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void add_margins() {
    const double margin = std::max({0.04 * (high - low), 1e-7 * std::abs(high), 1e-12});
    low = logarithmic ? std::floor(low) : low - margin;
    high = logarithmic ? std::max(std::ceil(high), low + 1) : high + margin;
  }

  /// From 0 to kPlotSide.
  double place(double value) const { return kPlotSide * (value - low) / (high - low); }

  std::vector<std::pair<double, std::string>> ticks() const {
    const double least = (high - low) / (logarithmic ? 7 : 5);
    const double decade = std::pow(10, std::floor(std::log10(least)));
    double step = logarithmic ? std::ceil(least) : 10 * decade;
    for (const double factor : {5, 2}) {
      if (!logarithmic && factor * decade >= least) step = factor * decade;
    }
    std::vector<std::pair<double, std::string>> marks;
    const double first = std::ceil(low / step);
    for (int index = 0; (first + index) * step <= high; ++index) {
      const double value = (first + index) * step + 0.0;
      marks.emplace_back(place(value), fmt::format(fmt::runtime(logarithmic ? "{:.4g}" : "{:.10g}"),
                                                   logarithmic ? std::pow(10, value) : value));
    }
    return marks;
  }
};

std::string figure(std::string_view title, std::string_view legend, const Axis& x,
                   std::string_view x_name, const Axis& y, std::string_view y_name,
                   std::string_view marks) {
  std::string svg = fmt::format(
      R"svg(<figure><figcaption>{0}{1}</figcaption><svg viewBox="0 0 {2} {3}" role="img" aria-label="{0}"><g transform="translate({4} {5})">)svg",
      escaped(title), legend, kLeftMargin + kPlotSide + 24, kTopMargin + kPlotSide + 42,
      kLeftMargin, kTopMargin);
  for (const auto& [place, text] : x.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} 0v{1}"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        place, kPlotSide, kPlotSide + 15, text);
  }
  for (const auto& [place, text] : y.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M0 {0:.1f}h{1}"/><text x="-6" y="{0:.1f}" dy="4" text-anchor="end">{2}</text>)",
        kPlotSide - place, kPlotSide, text);
  }
  return svg +
         fmt::format(
             R"svg(<text x="{0}" y="{1}" text-anchor="middle">{2}</text><text transform="translate({3} {0}) rotate(-90)" text-anchor="middle">{4}</text>)svg"
             R"(<rect class="frame" width="{5}" height="{5}"/>{6}</g></svg></figure>)"
             "\n",
             kPlotSide / 2, kPlotSide + 34, escaped(x_name), 12 - kLeftMargin, escaped(y_name),
             kPlotSide, marks);
}

std::vector<Point> exponents_of(std::span<const Point> points) {
  std::vector<Point> exponents;
  for (const auto& [x, y] : points) {
    const Point point{std::log10(x), std::log10(y)};
    if (std::isfinite(point.x) && std::isfinite(point.y)) exponents.push_back(point);
  }
  return exponents;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

std::string curve_chart(std::string_view title, std::string_view x_name,
                        std::span<const Series> lines) {
  Axis x{.logarithmic = true}, y = x;
  for (const Series& line : lines) {
    for (const Point& point : exponents_of(line.points)) {
      x.cover(point.x);
      y.cover(point.y);
    }
  }
  if (x.low > x.high) return "";
  x.add_margins();
  y.add_margins();

  std::string legend, marks;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    std::map<double, std::pair<double, double>> columns;  // The sum and the count.
    for (const Point& point : exponents_of(lines[index].points)) {
      auto& [sum, count] = columns[kGrain * std::round(x.place(point.x) / kGrain)];
      sum += point.y;
      ++count;
    }
    legend +=
        fmt::format(R"( <span class="series{}">{}</span>)", index % 2, escaped(lines[index].name));
    marks += fmt::format(R"(<polyline class="series{}" points=")", index % 2);
    for (const auto& [place, column] : columns) {
      marks += fmt::format("{},{:.1f} ", place, kPlotSide - y.place(column.first / column.second));
    }
    marks += "\"/>";
  }
  return figure(title, legend, x, x_name, y, "", marks);
}

std::string parity_chart(std::string_view title, std::span<const Point> points) {
  Axis axis;
  for (const auto& [x, y] : points) {
    axis.cover(x);
    axis.cover(y);
  }
  axis.add_margins();
  const auto cell = [&](double value) {
    return static_cast<int>(kGrain * std::round(axis.place(value) / kGrain));
  };
  std::map<std::pair<int, int>, double> counts;
  double most = 2;
  for (const auto& [x, y] : points) most = std::max(most, ++counts[{cell(x), cell(y)}]);

  std::string marks = fmt::format(R"(<path class="diagonal" d="M0 {0}L{0} 0"/>)", kPlotSide);
  for (const auto& [place, count] : counts) {
    marks +=
        fmt::format(R"(<circle cx="{}" cy="{}" r="2.2" opacity="{:.2f}"/>)", place.first,
                    kPlotSide - place.second, std::lerp(0.55, 1, std::log(count) / std::log(most)));
  }
  return figure(title, "", axis, "label", axis, "prediction", marks);
}

}  // namespace deepwell::cli
