#include <limits>
#include <nlohmann/json.hpp>

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell {
namespace {

TEST_CASE("operands meet in the type that TensorFlow gives") {
  const std::map<std::string, DType> dtypes{{"bool", DType::boolean},  {"i32", DType::int32},
                                            {"i64", DType::int64},     {"f16", DType::float16},
                                            {"bf16", DType::bfloat16}, {"f32", DType::float32},
                                            {"f64", DType::float64}};
  const auto table =
      nlohmann::json::parse(read_text(testing::shared_path("reference/weak-promotion.json")));
  int rows = 0;
  for (const auto& row : table["results"]) {
    if (row["mode"] != "all" || !dtypes.contains(row["a"]) || !dtypes.contains(row["b"])) continue;
    INFO(row.dump());
    ++rows;
    const Tensor a = full({{dtypes.at(row["a"]), row["a_weak"]}, {}}, 1);
    const Tensor b = full({{dtypes.at(row["b"]), row["b_weak"]}, {}}, 1);
    if (row.contains("error")) {
      CHECK_THROWS(a + b);
      continue;
    }
    CHECK((a + b).type().scalar == ScalarType(dtypes.at(row["dtype"]), row["weak"]));
    const Array total = evaluate(a + b);
    CHECK(total.dtype() == dtypes.at(row["dtype"]));
    CHECK(total.item() == 2);
  }
  CHECK(rows == 121);
}

TEST_CASE("a literal leaves float32 as float32") {
  const Tensor x = input("x", DType::float32, {3});
  CHECK((x * 0.5).type() == x.type());
  CHECK((2 * x + 1).type() == x.type());
  CHECK((x * constant(Array::scalar(0.5))).dtype() == DType::float64);
}

TEST_CASE("weakness shows in print, passes gradients, and is dropped by a conversion") {
  const Tensor weak = 1.5;
  CHECK(format_as(exp(weak)) == "exp: weak float64[]");
  CHECK(format_as(cast(weak, DType::float64).type()) == "float64[]");

  const Tensor slope = grad(weak * weak * constant(Array::scalar(2.0F)), weak);
  CHECK(slope.type() == weak.type());
  CHECK(evaluate(slope).item() == 6);
}

TEST_CASE("tensors have ranks 0 to 8") {
  const Shape eight{2, 1, 2, 1, 2, 1, 2, 3};
  const Tensor x = reshape(iota(48), eight);
  CHECK(evaluate(sum(transpose(x, {7, 6, 5, 4, 3, 2, 1, 0}))).item() == 47 * 24);
  CHECK(sum(x).rank() == 0);
  CHECK_FAILS(column(x), "at most 8 axes");
}

TEST_CASE("symbolic extents multiply, divide and take values") {
  const Extent atoms = Extent::symbol("atoms");
  const Extent product = atoms * 4 * Extent::symbol("pieces");
  CHECK(format_as(product) == "4*atoms*pieces");
  CHECK(product.value({{"atoms", 3}, {"pieces", 5}}) == 60);
  CHECK(product.divided_by(atoms * 2) == Extent::symbol("pieces") * 2);
  CHECK_FALSE(atoms.divided_by(product));
  CHECK_FAILS(product.value({{"atoms", 3}}), "'pieces' has no value");
}

TEST_CASE("an operation that does not fit its operands names itself and their shapes") {
  const Tensor x = input("x", DType::float64, {Extent::symbol("atoms"), 3});
  const Tensor y = input("y", DType::float64, {Extent::symbol("edges"), 3});
  CHECK_FAILS(x + y, "add: shapes [atoms, 3] and [edges, 3] do not broadcast");
  CHECK_FAILS(matmul(x, y), "matmul: cannot multiply float64[atoms, 3] by float64[edges, 3]");
  CHECK_FAILS(reshape(x, {3}), "reshape: [atoms, 3] and [3] differ in size");
  CHECK_FAILS(slice(x, 1, 2, 4), "has no range 2:4");
  CHECK_FAILS(transpose(x, {0, 0}), "not an order");
  CHECK_FAILS(sum(x, 2), "has no axis 2");
  CHECK_FAILS(gather(x, sum(y, 1)), "an index holds integers");
  CHECK_FAILS(scatter_add(x, iota(y.extent(0)), 2), "scatter_add: the index is int32[edges]");
  CHECK_FAILS(grad(x, iota(2)), "cannot differentiate");
}

TEST_CASE("conversions round to the nearest half and saturate to integers") {
  const Array values(
      {5}, std::vector{1.0009765625, -2.7, 1e10, -1e10, std::numeric_limits<double>::quiet_NaN()});
  CHECK(values.converted(DType::int32).to_vector() ==
        std::vector<double>{1, -2, 2147483647, -2147483648, 0});
  CHECK(values.converted(DType::float16).to_vector()[0] == 1.0009765625);
  CHECK(values.converted(DType::bfloat16).to_vector()[0] == 1);
  CHECK_FAILS(values.as<float>(), "an array of float64 was read as float32");
}

}  // namespace
}  // namespace deepwell
