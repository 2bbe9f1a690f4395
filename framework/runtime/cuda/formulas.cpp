#include "deepwell/runtime/cuda/formulas.h"

#include <map>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/special.h"
#include "deepwell/graph/tables.h"

namespace deepwell::cuda {
namespace {

constexpr std::int64_t kWarp = 32;

/// The elements between neighbours along an axis.
Extent stride_of(const Shape& shape, int axis) {
  return shape.part(axis + 1, shape.rank()).count();
}

class ElementWriter {
 public:
  ElementWriter(const Node& node, const std::string& name, Read read, JobWriter& out)
      : node_(node), shape_(node.type.shape), name_(name), read_(read), out_(out) {}

  void write() {
    if (const std::optional<Series> series = series_of(node_)) return write_series(*series);
    const std::string formula = node_.primitive->elementwise ? function() : moved();
    out_.line("const {} {} = {};", type(), name_, formula);
  }

 private:
  bool is(const Primitive& primitive) const { return node_.primitive == &primitive; }
  std::string_view type() const { return type_name(node_.type.scalar.dtype); }
  const Shape& shape_of(int operand) const { return node_.operands[operand].shape(); }

  /// The position of `e` along an axis.
  std::string along(int axis) const {
    const std::string above = fmt::format("e / {}", out_(stride_of(shape_, axis)));
    return axis == 0 ? above : fmt::format("{} % {}", above, out_(shape_[axis]));
  }

  /// Where `e` is in a tensor that differs only in the length of one axis, and is at `place` on it.
  std::string displaced(int axis, const Extent& length, const std::string& place) const {
    const Extent inner = stride_of(shape_, axis);
    const std::string outer =
        axis == 0 ? "0" : fmt::format("e / {} * {}", out_(inner * shape_[axis]), out_(length));
    return fmt::format("({} + {}) * {} + e % {}", outer, place, out_(inner), out_(inner));
  }

  std::string broadcast_operand(int operand) const {
    if (reads_same_element(node_, operand)) return read_(operand, "e");
    const Shape& source = shape_of(operand);
    std::string position = "0";
    for (int axis = 0; axis < source.rank(); ++axis) {
      if (source[axis] == 1) continue;
      position += fmt::format(" + {} * {}", along(axis + shape_.rank() - source.rank()),
                              out_(stride_of(source, axis)));
    }
    return read_(operand, position);
  }

  std::string function() const {
    static const std::map<const Primitive*, std::string_view> kOperators{
        {&op::add, "+"},    {&op::subtract, "-"}, {&op::multiply, "*"},
        {&op::divide, "/"}, {&op::less, "<"},     {&op::equal, "=="}};
    const auto operand = [&](int position) { return broadcast_operand(position); };
    const std::string first = operand(0);
    if (const auto sign = kOperators.find(node_.primitive); sign != kOperators.end())
      return fmt::format("{} {} {}", first, sign->second, operand(1));
    if (is(op::negate)) return "-" + first;
    if (is(op::cast)) return fmt::format("convert<{}>({})", type(), first);
    if (is(op::fmod)) return fmt::format("fmod({}, {})", first, operand(1));
    if (is(op::select)) {
      const std::string second = operand(1);
      return fmt::format("{} ? {} : {}", first, second, operand(2));
    }
    for (const Primitive* named : {&op::atan, &op::cos, &op::erf, &op::exp, &op::floor, &op::log,
                                   &op::sin, &op::sqrt, &op::tanh}) {
      if (is(*named)) return fmt::format("{}({})", named->name, first);
    }
    throw unknown();
  }

  std::string moved() const {
    if (is(op::iota)) return "int(e)";
    if (is(op::extent_value)) return out_(shape_of(0)[0]);
    if (is(op::broadcast)) return broadcast_operand(0);
    if (is(op::transpose)) return transposed();
    if (is(op::concatenate)) return joined();
    if (is(op::chebyshev)) return fmt::format("chebyshev({}, {})", read_(0, along(0)), along(1));
    if (is(op::slice)) {
      const std::string place = fmt::format("{} + {}", along(node_.axis()), node_.get("begin"));
      return read_(0, displaced(node_.axis(), shape_of(0)[node_.axis()], place));
    }
    if (is(op::gather)) {
      const std::string row = chosen_row(1, shape_of(0)[0]);
      return fmt::format("{} == kNone ? {}() : {}", row, type(), read_(0, displaced(0, 1, row)));
    }
    throw unknown();
  }

  std::string transposed() const {
    std::string position = "0";
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      const auto from = static_cast<int>(node_.get<Dims>("order")[axis]);
      position += fmt::format(" + {} * {}", along(axis), out_(stride_of(shape_of(0), from)));
    }
    return read_(0, position);
  }

  std::string joined() const {
    const int axis = node_.axis();
    const std::string place = name_ + "_place";
    out_.line("const Index {} = {};", place, along(axis));
    std::string choice;
    std::int64_t begin = 0;
    for (int part = 0; begin < shape_[axis].value(); ++part) {
      const std::int64_t length = shape_of(part)[axis].value();
      if (length == 0) continue;
      const std::string element =
          read_(part, displaced(axis, length, fmt::format("{} - {}", place, begin)));
      begin += length;
      choice +=
          begin == shape_[axis] ? element : fmt::format("{} < {} ? {} : ", place, begin, element);
    }
    return choice;
  }

  /// Names the entry of an index for the row of `e`.
  std::string chosen_row(int index, const Extent& bound) const {
    const std::string entry = read_(index, along(0));
    out_.line("const Index {}_row = checked({}, {}, fault);", name_, entry, out_(bound));
    return name_ + "_row";
  }

  /// The position of element (line, k) in the matrix numbered `matrix`.
  std::string in_matrix(const std::string& matrix, const std::string& line, const Extent& lines,
                        const Extent& depth, bool k_is_first) const {
    const std::string inside = k_is_first ? fmt::format("k * {} + {}", out_(lines), line)
                                          : fmt::format("{} * {} + k", line, out_(depth));
    return fmt::format("{} * {} + {}", matrix, out_(lines * depth), inside);
  }

  void write_series(const Series& series) const {
    std::string length = out_(series.length);
    std::string step;
    if (is(op::sum) || is(op::max)) {
      const std::string term = read_(0, displaced(node_.axis(), series.length, "k"));
      step = fmt::format("{}::of({}, {})", series.reduction, name_, term);
    } else {
      const int last = shape_.rank() - 1;
      const bool is_segmented = is(op::segment_matmul);
      const std::string own = last == 1 ? "0" : "e / " + out_(shape_[-2] * shape_[-1]);
      const std::string matrix = is_segmented ? chosen_row(2, shape_of(1)[0]) : own;
      if (is_segmented) length = fmt::format("({} == kNone ? 0 : {})", matrix, length);
      const std::string a = read_(0, in_matrix(own, along(last - 1), shape_[-2], series.length,
                                               !is_segmented && node_.get("transpose_a") != 0));
      const std::string b =
          read_(1, in_matrix(matrix, along(last), shape_[-1], series.length,
                             node_.get(is_segmented ? "transposed" : "transpose_b") == 0));
      step = fmt::format("fma({}, {}, {})", a, b, name_);
    }
    out_.line("{0} {1} = {2}::identity<{0}>();", type(), name_, series.reduction);
    if (series.length == 0) return;
    out_.line("#pragma unroll 4");
    out_.line("for (Index k = {}; k < {}; k += {}) {} = {};",
              series.by_warp ? "team.member % kWarp" : "0", length, series.by_warp ? kWarp : 1,
              name_, step);
    if (series.by_warp) out_.line("{0} = across_warp<{1}>({0});", name_, series.reduction);
  }

  Error unknown() const {
    return Error("the CUDA back end has no kernel for {} of {}", node_.primitive->name, node_.type);
  }

  const Node& node_;
  const Shape& shape_;
  const std::string& name_;
  Read read_;
  JobWriter& out_;
};

}  // namespace

std::optional<Series> series_of(const Node& node) {
  const auto series = [](std::string_view reduction, const Extent& length, const Extent& across) {
    const bool is_long = !length.is_static() || length.value() >= kWarp;
    return Series{reduction, length, is_long && across.is_static() && across.value() <= 4};
  };
  const Primitive* primitive = node.primitive;
  if (primitive == &op::sum || primitive == &op::max) {
    return series(primitive == &op::sum ? "Sum" : "Max", node.operands[0].extent(node.axis()),
                  stride_of(node.type.shape, node.axis()));
  }
  if (primitive != &op::matmul && primitive != &op::segment_matmul) return std::nullopt;
  const bool is_transposed = primitive == &op::matmul && node.get("transpose_a") != 0;
  return series("Sum", node.operands[0].extent(is_transposed ? -2 : -1),
                stride_of(node.type.shape, 0));
}

bool reads_same_element(const Node& node, int operand) {
  return (node.primitive->elementwise || node.primitive == &op::broadcast) &&
         node.operands[operand].shape().count() == node.type.shape.count();
}

void write_element(const Node& node, const std::string& name, Read read, JobWriter& out) {
  ElementWriter(node, name, read, out).write();
}

std::optional<std::string_view> accumulation_of(const Node& node) {
  const Primitive* primitive = node.primitive;
  if (primitive == &op::segment_max || (primitive == &op::max && node.axis() == 0)) return "Max";
  const bool sums_rows = (primitive == &op::sum && node.axis() == 0) ||
                         (primitive == &op::matmul && node.type.shape.rank() == 2 &&
                          node.get("transpose_a") != 0 && node.get("transpose_b") == 0);
  if (sums_rows || primitive == &op::scatter_add || primitive == &op::segment_outer) return "Sum";
  return std::nullopt;
}

Extent term_width(const Node& node) {
  const Shape& shape = node.type.shape;
  return node.primitive == &op::matmul ? shape.count() : stride_of(shape, 0);
}

void write_accumulation(const Node& node, const std::string& result, Read read, JobWriter& out) {
  const Primitive* primitive = node.primitive;
  const std::string_view reduction = accumulation_of(node).value();
  const std::string width = out(term_width(node));
  const bool is_outer = primitive == &op::segment_outer;

  std::string target = "0u";
  if (is_outer || primitive == &op::scatter_add || primitive == &op::segment_max) {
    const std::string entry = read(is_outer ? 0 : 1, "row");
    target = fmt::format("checked({}, {}, fault)", entry, out(node.type.shape[0]));
  }
  std::string step = "total";
  if (is_outer || primitive == &op::matmul) {
    const std::string down = out(node.type.shape[-2]);
    const std::string across = out(node.type.shape[-1]);
    for (int left = is_outer ? 1 : 0; left < std::ssize(node.operands); left += 2) {
      const std::string a = read(left, fmt::format("row * {} + at / {}", down, across));
      const std::string b = read(left + 1, fmt::format("row * {0} + at % {0}", across));
      step = fmt::format("fma({}, {}, {})", a, b, step);
    }
  } else {
    step = fmt::format("{}::of(total, {})", reduction, read(0, "row * " + width + " + at"));
  }
  out.line("accumulate<{}>(team, count, {}, {}, [=](Index row) {{ return {}; }},", reduction, width,
           result, target);
  out.line("    [=]({} total, Index row, Index at) {{ return {}; }});",
           type_name(node.type.scalar.dtype), step);
}

}  // namespace deepwell::cuda
