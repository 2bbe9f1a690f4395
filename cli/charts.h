#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Plots as inline SVG. Their size does not grow with the number of points. The page styles them,
// through the classes that report.cpp names.

namespace deepwell::cli {

/// Text that is safe in an element or a quoted attribute of HTML.
std::string escaped(std::string_view text);

struct Point {
  double x, y;
};

struct Series {
  std::string name;
  std::vector<Point> points;
};

/// Lines on logarithmic axes. Points that are not positive are left out, and those that would share
/// a place are averaged. Empty if none remain.
std::string curve_chart(std::string_view title, std::string_view x_name,
                        std::span<const Series> lines);

/// Predictions, y, against labels, darker where there are more.
std::string parity_chart(std::string_view title, std::span<const Point> points);

}  // namespace deepwell::cli
