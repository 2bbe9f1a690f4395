// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <limits>

#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/backend.h"
#include "deepwell/runtime/cpu/kernels.h"
#include "deepwell/runtime/cpu/transposition-inl.h"

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each function is a struct with a vector form. Those whose vector form holds only on part of the
// line also say where, and leave the rest (infinities, NaN, huge angles) to the standard library.

#define DEEPWELL_FUNCTION(Name, parameters, formula) \
  struct Name {                                      \
    template <class D, class V>                      \
    static HWY_INLINE V apply parameters {           \
      return formula;                                \
    }                                                \
  }

#define DEEPWELL_PARTIAL_FUNCTION(Name, low, high, exact) \
  struct Name {                                           \
    static constexpr float kLow = (low), kHigh = (high);  \
    template <class D, class V>                           \
    static HWY_INLINE V apply(D d, V x) {                 \
      return hn::Name(d, x);                              \
    }                                                     \
    static auto outside(auto x) { return exact(x); }      \
  }

DEEPWELL_FUNCTION(Add, (D, V a, V b), hn::Add(a, b));
DEEPWELL_FUNCTION(Subtract, (D, V a, V b), hn::Sub(a, b));
DEEPWELL_FUNCTION(Multiply, (D, V a, V b), hn::Mul(a, b));
DEEPWELL_FUNCTION(Divide, (D, V a, V b), hn::Div(a, b));
DEEPWELL_FUNCTION(Negate, (D, V x), hn::Neg(x));
DEEPWELL_FUNCTION(Sqrt, (D, V x), hn::Sqrt(x));
DEEPWELL_FUNCTION(Floor, (D, V x), hn::Floor(x));
DEEPWELL_PARTIAL_FUNCTION(Exp, -87, 88, std::exp);
DEEPWELL_PARTIAL_FUNCTION(Log, 1e-37F, 1e38F, std::log);
DEEPWELL_PARTIAL_FUNCTION(Tanh, -1e30F, 1e30F, std::tanh);
DEEPWELL_PARTIAL_FUNCTION(Sin, -39000, 39000, std::sin);
DEEPWELL_PARTIAL_FUNCTION(Cos, -39000, 39000, std::cos);

#undef DEEPWELL_FUNCTION
#undef DEEPWELL_PARTIAL_FUNCTION

template <class Function, class D, class V>
HWY_INLINE V apply_anywhere(D d, V x) {
  V y = Function::apply(d, x);
  if constexpr (requires { Function::kLow; }) {
    const auto inside =
        hn::And(hn::Ge(x, hn::Set(d, Function::kLow)), hn::Le(x, hn::Set(d, Function::kHigh)));
    if (HWY_UNLIKELY(!hn::AllTrue(d, inside))) {
      hn::TFromD<D> lanes[hn::MaxLanes(D())];
      hn::StoreU(x, d, lanes);
      for (auto& lane : lanes) lane = Function::outside(lane);
      y = hn::IfThenElse(inside, y, hn::LoadU(d, lanes));
    }
  }
  return y;
}

template <class T, class Function>
void unary(Operands operands, const View& result) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t size = result.size();
  const T* x = operands[0].as<T>();
  T* y = result.as<T>();
  std::size_t at = 0;
  for (; at + lanes <= size; at += lanes) {
    hn::StoreU(apply_anywhere<Function>(d, hn::LoadU(d, x + at)), d, y + at);
  }
  if (at < size) {
    const auto rest = hn::LoadNOr(hn::Set(d, 1), d, x + at, size - at);
    hn::StoreN(apply_anywhere<Function>(d, rest), d, y + at, size - at);
  }
}

/// `count` runs of `size` results. An operand moves on by its step from run to run.
template <class T>
struct Runs {
  const T *a, *b;
  T* y;
  std::size_t count, size, a_step, b_step;
};

template <class T, class Function, bool a_is_scalar, bool b_is_scalar>
void binary_loop(const Runs<T>& runs) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  auto [a, b, y, count, size, a_step, b_step] = runs;
  for (; count > 0; --count, a += a_step, b += b_step, y += size) {
    const auto first_a = hn::Set(d, *a);
    const auto first_b = hn::Set(d, *b);
    std::size_t at = 0;
    HWY_UNROLL(2)
    for (; at + lanes <= size; at += lanes) {
      hn::StoreU(Function::apply(d, a_is_scalar ? first_a : hn::LoadU(d, a + at),
                                 b_is_scalar ? first_b : hn::LoadU(d, b + at)),
                 d, y + at);
    }
    if (const std::size_t rest = size - at; rest > 0) {
      hn::StoreN(Function::apply(d, a_is_scalar ? first_a : hn::LoadN(d, a + at, rest),
                                 b_is_scalar ? first_b : hn::LoadN(d, b + at, rest)),
                 d, y + at, rest);
    }
  }
}

/// The operands are as lowering.h says.
template <class T, class Function>
void binary(Operands operands, const View& result) {
  const auto is_line = [&](const View& view) {
    return view.size() != 1 && view.size() != result.size();
  };
  const auto last = [](const View& view) {
    return view.rank() == 0 ? 1 : view.dim(view.rank() - 1);
  };
  const bool has_line = is_line(operands[0]) || is_line(operands[1]);
  const std::size_t size = has_line ? last(result) : result.size();
  const auto is_scalar = [&](const View& view) {
    return view.size() == 1 || (has_line && last(view) == 1);
  };
  const auto step = [&](const View& view) -> std::size_t {
    return view.size() == last(view) ? 0 : last(view);
  };
  const auto loop = is_scalar(operands[0])   ? binary_loop<T, Function, true, false>
                    : is_scalar(operands[1]) ? binary_loop<T, Function, false, true>
                                             : binary_loop<T, Function, false, false>;
  loop({operands[0].as<T>(), operands[1].as<T>(), result.as<T>(),
        static_cast<std::size_t>(result.size()) / size, size, step(operands[0]),
        step(operands[1])});
}

template <class T, bool less>
void compare(Operands operands, const View& result) {
  const T* a = operands[0].as<T>();
  const T* b = operands[1].as<T>();
  auto* y = result.as<std::uint8_t>();
  const std::int64_t size = result.size();
  const bool a_is_scalar = operands[0].size() == 1;
  const bool b_is_scalar = operands[1].size() == 1;
  const T first_a = *a;
  const T first_b = *b;
  for (std::int64_t at = 0; at < size; ++at) {
    const T left = a_is_scalar ? first_a : a[at];
    const T right = b_is_scalar ? first_b : b[at];
    y[at] = less ? left < right : left == right;
  }
}

template <class Bits>
void choose(Operands operands, const View& result) {
  const auto* condition = operands[0].as<std::uint8_t>();
  const Bits* if_true = operands[1].as<Bits>();
  const Bits* if_false = operands[2].as<Bits>();
  Bits* y = result.as<Bits>();
  const auto fill = [&](auto first, auto second) HWY_ATTR {
    for (std::int64_t at = 0, size = result.size(); at < size; ++at) {
      const Bits a = first(at);
      const Bits b = second(at);
      y[at] = condition[at] != 0 ? a : b;
    }
  };
  const auto each = [](const Bits* values) {
    return [values](std::int64_t at) { return values[at]; };
  };
  const auto same = [](const Bits* values) {
    return [value = *values](std::int64_t) { return value; };
  };
  if (operands[1].size() == 1) return fill(same(if_true), each(if_false));
  if (operands[2].size() == 1) return fill(each(if_true), same(if_false));
  fill(each(if_true), each(if_false));
}

/// T_{n+1} = 2 t T_n - T_{n-1}, for one vector of rows at a time.
template <class T>
void chebyshev_basis(Operands operands, const View& result) {
  const hn::ScalableTag<T> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  const std::size_t width = result.row_size;
  const std::size_t size = result.rows;
  for (std::size_t first = 0; first < size; first += kLanes) {
    const std::size_t rows = HWY_MIN(kLanes, size - first);
    const auto t = hn::LoadN(d, operands[0].as<T>() + first, rows);
    const auto twice = hn::Add(t, t);
    auto previous = t;  // T_{-1} = T_1
    auto current = hn::Set(d, 1);
    T* basis = result.as<T>() + first * width;
    for (std::size_t degree = 0; degree < width; degree += kLanes) {
      hn::Vec<decltype(d)> square[kLanes];
      for (auto& values : square) {
        values = current;
        previous = std::exchange(current, hn::MulSub(twice, current, previous));
      }
      transpose_square(d, square);
      HWY_UNROLL(16)
      for (std::size_t row = 0; row < kLanes; ++row) {
        T* target = basis + row * width + degree;
        if (row >= rows) continue;
        degree + kLanes <= width ? hn::StoreU(square[row], d, target)
                                 : hn::StoreN(square[row], d, target, width - degree);
      }
    }
  }
}

template <class T>
Kernel floating_kernel(const Primitive* primitive) {
  if (primitive == &op::divide) return binary<T, Divide>;
  if (primitive == &op::sqrt) return unary<T, Sqrt>;
  if (primitive == &op::floor) return unary<T, Floor>;
  if (primitive == &op::exp) return unary<T, Exp>;
  if (primitive == &op::log) return unary<T, Log>;
  if (primitive == &op::tanh) return unary<T, Tanh>;
  if (primitive == &op::sin) return unary<T, Sin>;
  if (primitive == &op::cos) return unary<T, Cos>;
  if (primitive == &op::chebyshev) return chebyshev_basis<T>;
  return {};
}

template <class T>
Kernel numeric_kernel(const Primitive* primitive) {
  if (primitive == &op::less) return compare<T, true>;
  if (primitive == &op::equal) return compare<T, false>;
  if constexpr (sizeof(T) > 1) {
    if (primitive == &op::add) return binary<T, Add>;
    if (primitive == &op::subtract) return binary<T, Subtract>;
    if (primitive == &op::multiply) return binary<T, Multiply>;
    if (primitive == &op::negate) return unary<T, Negate>;
  }
  if constexpr (std::floating_point<T>) return floating_kernel<T>(primitive);
  return {};
}

Kernel find_kernel(const Node& node) {
  if (node.operands.empty()) return {};
  const DType from = node.operands.back().dtype();
  if (node.primitive == &op::cast) {
    return [from, to = node.type.scalar.dtype](Operands operands, const View& result) {
      convert(operands[0].data, from, result.data, to, result.size());
    };
  }
  if (node.primitive == &op::select) {
    return for_bits(from, []<class Bits>(Bits) -> Kernel { return choose<Bits>; });
  }
  if (from == DType::boolean) return numeric_kernel<std::uint8_t>(node.primitive);
  return for_numbers(from, [&]<class T>(T) { return numeric_kernel<T>(node.primitive); });
}

const char* target_name() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deepwell {
namespace cpu {

HWY_EXPORT(find_kernel);
HWY_EXPORT(target_name);

Kernel elementwise_kernel(const Node& node) { return HWY_DYNAMIC_DISPATCH(find_kernel)(node); }

static std::string_view chosen_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace cpu

std::string_view cpu_instruction_set() { return cpu::chosen_target(); }

}  // namespace deepwell
#endif
