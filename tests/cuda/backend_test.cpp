// What is particular to a GPU. The tests of tests/runtime run on it too.

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>
#include <thread>

#include "cuda/counts.h"
#include "deepwell/graph/host_map.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/orthonormal.h"
#include "deepwell/graph/special.h"
#include "deepwell/runtime/cuda/gpu.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::count_during;
using testing::max_difference;
using testing::random_array;

const Backend& gpu() { return backend_for("cuda"); }
Extent some_rows() { return Extent::symbol("rows"); }

/// The same graph on both back ends.
struct Twins {
  explicit Twins(const Tensors& outputs)
      : on_cpu(outputs, {}, cpu_backend()), on_gpu(outputs, {}, gpu()) {}

  void check(const Feeds& feeds, double tolerance) {
    const std::vector<Array> expected = on_cpu.run(feeds);
    on_gpu.run(feeds, found);
    for (std::size_t index = 0; index < expected.size(); ++index) {
      INFO(on_cpu.schedule().results[index]);
      // A NaN is as good as any other.
      const auto marked = [](const Array& array) {
        std::vector<double> values = array.to_vector();
        for (double& value : values)
          value = std::isnan(value) ? 0.123 : std::clamp(value, -1e308, 1e308);
        return values;
      };
      CHECK(max_difference(marked(found[index]), marked(expected[index])) <= tolerance);
    }
  }

  Program on_cpu, on_gpu;
  std::vector<Array> found;
};

TEST_CASE("every conversion rounds and saturates as on the CPU") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double> points{0,       -0.0,      0.5,        -1.5,        2049,    2051,
                             257,     259,       65519,      65520,       0x1p-24, 0x1p-25,
                             0x3p-25, 0x1p31,    -0x1p31,    0x1p63,      -1e19,   3.4e38,
                             1e300,   kInfinity, -kInfinity, std::nan("")};
  Rng rng(1);
  for (int drawn = 0; drawn < 2000; ++drawn)
    points.push_back(rng.normal() * std::exp(8 * rng.normal()));
  const std::vector<DType> dtypes{DType::boolean,  DType::int32,   DType::int64,  DType::float16,
                                  DType::bfloat16, DType::float32, DType::float64};
  Tensors casts;
  for (const DType from : dtypes) {
    const Tensor x = variable(Array({std::ssize(points)}, points).converted(from));
    for (const DType to : dtypes) casts.push_back(cast(x, to));
  }
  Twins(casts).check({}, 0);
}

TEST_CASE("special functions, long reductions and orthonormal rows agree with the CPU") {
  Rng rng(2);
  const Array numbers = random_array(rng, {300, 70});
  const Array holed = numbers.clone();
  holed.as<double>()[1234] = std::nan("");
  const Tensor x = variable(numbers);
  const Tensor index = variable(testing::random_index(rng, 300, 40));
  const Tensor whole = cast(1000 * x, DType::int64);
  Twins({erf(x), atan(x), fmod(7 * x, 0.3 + x * x), max(variable(holed), 0),
         max(variable(holed), 1), max(x), sum(x), segment_max(variable(holed), index, 45),
         segment_max(cast(x, DType::float32), index, 45), sum(whole, 1), max(whole, 0),
         scatter_add(whole, index, 40), orthonormal_rows(reshape(x, {6, 50, 70})),
         orthonormal_rows(zeros({1, 3, 40}, DType::float64))})
      .check({}, 1e-11);
}

/// It has each kind of launch, and each way in which an extent can vary.
Tensors varied_graph(Rng& rng) {
  const Tensor x = input("x", DType::float64, {some_rows(), 60});
  const Tensor index = input("index", DType::int32, {some_rows()});
  const Tensors weights{variable(random_array(rng, {60, 70})),
                        variable(random_array(rng, {3, 70, 66})),
                        variable(random_array(rng, {7000}))};
  const Tensor hidden = tanh(segment_matmul(tanh(matmul(x, weights[0])), weights[1], index));
  const Tensor stacked = transpose(reshape(hidden, {some_rows(), 2, 33}), {1, 0, 2});
  const Tensor wide = sin(slice(hidden, 1, 0, 1) * weights[2]);  // Too wide for shared memory.
  Tensors outputs{hidden, matmul(x, x, {.b = true}), matmul(stacked, stacked, {.a = true}),
                  sum(square(wide - sum(wide, 1, Axis::keep) / 7000), 1)};
  for (const Tensor& gradient : grad(square(hidden), {weights[0], weights[1]}))
    outputs.push_back(gradient);
  return outputs;
}

void feed_varied(Rng& rng, std::int64_t rows, Feeds& feeds) {
  feeds.reset("x", DType::float64, {rows, 60}).assign(random_array(rng, {rows, 60}));
  const Array& index = feeds.reset("index", DType::int32, {rows});
  index.assign(testing::random_index(rng, rows, 3));
  if (rows % 2 == 0) std::ranges::sort(index.as<std::int32_t>());
}

TEST_CASE("one program serves extents that grow, shrink and vanish") {
  Rng rng(3);
  Twins twins(varied_graph(rng));
  Feeds feeds;
  for (const std::int64_t rows : {0, 70, 75, 64, 71, 1, 0, 3, 140, 70, 66}) {
    CAPTURE(rows);
    feed_varied(rng, rows, feeds);
    twins.check(feeds, 1e-9);
  }
}

TEST_CASE("what lies beside a view is neither read nor written") {
  Rng rng(4);
  const Tensor x = input("x", DType::float64, {some_rows(), 60});
  Twins twins({matmul(x, variable(random_array(rng, {60, 60}))), matmul(x, x, {.a = true})});
  const Array given = random_array(rng, {50, 60});
  const Array taken = random_array(rng, {50, 60});
  const Array given_before = given.clone(), tail_before = taken.view({10, 60}, 2400).clone();
  twins.found = {taken.view({40, 60}), {}};
  twins.check({{{"x", given.view({40, 60})}}}, 1e-12);
  CHECK(overlap(twins.found[0], taken));
  CHECK(identical(taken.view({10, 60}, 2400), tail_before));
  CHECK(max_difference(evaluate(variable(given) + 0.0, {}, gpu()), given_before) == 0);
}

TEST_CASE("a warm program is one graph, whatever its extents", "[emulator]") {
  Rng rng(5);
  Program program(varied_graph(rng), {}, gpu());
  Feeds feeds;
  std::vector<Array> results;
  const auto run = [&](std::initializer_list<std::int64_t> sizes) {
    for (const std::int64_t rows : sizes) {
      feed_varied(rng, rows, feeds);
      program.run(feeds, results);
    }
  };
  run({40, 36});
  const auto more = [&] { run({38, 31, 40, 33}); };
  CHECK(count_during("graphs", more) == 4);
  for (const char* event : {"kernels", "captures", "downloads", "waits"})
    CHECK(count_during(event, more) == 0);
}

TEST_CASE("a variable stays on the GPU until the host asks, and both see each other's changes") {
  const Array flat({4}, std::vector{1.0, 2.0, 3.0, 4.0});
  const Tensor half = variable(flat.view({2}, 2));
  Program doubling({}, {{half, 2 * half}}, gpu());
  Program adding({}, {{half, half + 1}}, cpu_backend());
  doubling.run();
  doubling.run();
  CHECK(flat.to_vector() == std::vector<double>{1, 2, 12, 16});
  flat.as<double>()[2] = 5;
  doubling.run();
  adding.run();
  doubling.run();
  gpu().copy(flat.view({1}, 3), flat.view({1}));
  CHECK(flat.to_vector() == std::vector<double>{66, 2, 22, 66});
}

TEST_CASE("the host maps rows in the middle of a run, from several threads at once") {
  const auto reverse = [](std::span<double> rows, std::int64_t) { std::ranges::reverse(rows); };
  const HostMap map(reverse, reverse);
  Rng rng(6);
  const Tensor x = variable(random_array(rng, {50, 3}));
  const Tensor slope = grad(sin(map(x * x)) * x, x);
  const Array expected = evaluate_on_cpu(slope);
  std::vector<Array> found(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (Array& own : found) threads.emplace_back([&] { own = evaluate(slope, {}, gpu()); });
  }
  for (const Array& own : found) CHECK(max_difference(own, expected) < 1e-14);
}

TEST_CASE("what a GPU cannot hold is refused with its size, and the GPU still serves") {
  const auto& device = dynamic_cast<const cuda::Gpu&>(gpu());
  {
    const cuda::Gpu::Lock lock(device);
    CHECK_FAILS(cuda::Memory(device, std::int64_t{1} << 42),
                "out of memory: 4194304 MB more were needed");
  }
  const Feeds feeds{.extents = {{"rows", std::int64_t{1} << 31}}};
  CHECK_FAILS(evaluate(max(iota(some_rows())), feeds, gpu()), "fewer than 2^31 elements");
  CHECK_FAILS(backend_for("cuda:999"), "there is no cuda:999");
  CHECK(evaluate(sum(iota(5)), {}, gpu()).item() == 10);
}

}  // namespace
}  // namespace deepwell
