#include "deepwell/graph/products.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "deepwell/base/sizes.h"
#include "deepwell/base/threads.h"
#include "deepwell/runtime/cpu/gemm.h"
#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {
namespace {

using Index = std::int64_t;

/// Fewer multiplications than this are not worth a task of their own.
constexpr Index kTaskWork = 65536;

/// The last two axes of a view as a matrix, the `position`-th of a stack.
template <class T>
Matrix<T> matrix_of(const View& view, bool transposed, Index position = 0) {
  const Index columns = view.dim(view.rank() - 1);
  const T* data = view.as<T>() + position * view.dim(view.rank() - 2) * columns;
  return transposed ? Matrix<T>{data, 1, columns} : Matrix<T>{data, columns, 1};
}

/// Products that fill consecutive row blocks of one result, each block being a sum of terms.
/// It spreads them over the threads, by joining small blocks and by cutting large ones.
template <class T>
class ProductList {
 public:
  /// The calling thread's list, emptied. Its memory is kept from use to use.
  static ProductList& start(const View& result) {
    thread_local ProductList list;
    list.columns_ = result.dim(result.rank() - 1);
    list.next_ = result.as<T>();
    list.blocks_.clear();
    list.terms_.clear();
    return list;
  }

  void add_block(Index rows) {
    blocks_.push_back({next_, rows, std::ssize(terms_), std::ssize(terms_), 0});
    next_ += rows * columns_;
  }

  /// Adds a b to the last block.
  void add_term(const Matrix<T>& a, const Matrix<T>& b, Index depth) {
    terms_.push_back({a, b, depth});
    ++blocks_.back().end_term;
    blocks_.back().depth += depth;
  }

  void run() {
    make_tasks();
    parallel_for(std::ssize(tasks_), [&](Index index) {
      const Task& task = tasks_[index];
      for (Index block = task.first_block; block < task.end_block; ++block) {
        compute(blocks_[block], task);
      }
    });
  }

 private:
  struct Term {
    Matrix<T> a, b;
    Index depth;
  };
  struct Block {
    T* c;
    Index rows, first_term, end_term, depth;
  };
  /// The same window of each of some blocks.
  struct Task {
    Index first_block, end_block, row, rows, column, columns;
  };

  /// Setting up a product is worth a few more steps of depth.
  Index work(const Block& block) const { return block.rows * columns_ * (block.depth + 8); }

  void make_tasks() {
    Index total = 0;
    for (const Block& block : blocks_) total += work(block);
    // Every cut packs some factor once more, so cut no finer than balance needs.
    const Index threads = usable_threads();
    const Index share = std::max(kTaskWork, total / (threads > 1 ? 3 * threads : 1));

    tasks_.clear();
    Index gathered = share;
    for (Index index = 0; index < std::ssize(blocks_); ++index) {
      const Block& block = blocks_[index];
      if (work(block) >= share / 2) {
        cut(index, (work(block) + share - 1) / share);
        gathered = share;
        continue;
      }
      if (gathered >= share / 2) {
        tasks_.push_back({index, index, 0, 0, 0, columns_});
        gathered = 0;
      }
      tasks_.back().end_block = index + 1;
      tasks_.back().rows = std::max(tasks_.back().rows, block.rows);
      gathered += work(block);
    }
  }

  /// Cuts a block into at least `parts` windows, each small enough to stay in the cache while its
  /// terms are added. Their sides are multiples of what the kernel takes at once.
  void cut(Index index, Index parts) {
    const Index rows = blocks_[index].rows;
    const GemmGrain grain = gemm_grain(sizeof(T));
    Index down = divide_up(rows, 240);
    Index across = divide_up(columns_, grain.block);
    while (down * across < parts) ++(rows / down > columns_ / across ? down : across);

    const Index height = divide_up(divide_up(rows, down), grain.rows) * grain.rows;
    const Index width = divide_up(divide_up(columns_, across), grain.columns) * grain.columns;
    for (Index row = 0; row < rows; row += height) {
      for (Index column = 0; column < columns_; column += width) {
        tasks_.push_back(
            {index, index + 1, row, height, column, std::min(width, columns_ - column)});
      }
    }
  }

  void compute(const Block& block, const Task& task) const {
    const Index rows = std::min(task.rows, block.rows - task.row);
    T* c = block.c + task.row * columns_ + task.column;
    for (Index row = 0; block.first_term == block.end_term && row < rows; ++row) {
      std::fill_n(c + row * columns_, task.columns, T{0});
    }
    for (Index index = block.first_term; index < block.end_term; ++index) {
      const Term& term = terms_[index];
      gemm(Gemm<T>{rows, task.columns, term.depth, term.a.from(task.row, 0),
                   term.b.from(0, task.column), c, columns_, index > block.first_term});
    }
  }

  Index columns_ = 0;
  T* next_ = nullptr;
  std::vector<Block> blocks_;
  std::vector<Term> terms_;
  std::vector<Task> tasks_;
};

/// Consecutive rows with the same index.
struct Run {
  Index segment, begin, length;
};

template <class Action>
void for_each_run(std::span<const std::int32_t> index, const Action& action) {
  for (Index begin = 0, end = 0; begin < std::ssize(index); begin = end) {
    while (end < std::ssize(index) && index[end] == index[begin]) ++end;
    action(Run{index[begin], begin, end - begin});
  }
}

template <class T>
Kernel matmul_kernel(Transposed transposed) {
  return [transposed](Operands operands, const View& result) {
    const int rank = result.rank();
    const Index rows = result.dim(rank - 2);
    const Index depth = operands[0].dim(transposed.a ? rank - 2 : rank - 1);
    const Index count = result.size() / (rows * result.dim(rank - 1));
    auto& products = ProductList<T>::start(result);
    for (Index position = 0; position < count; ++position) {
      products.add_block(rows);
      products.add_term(matrix_of<T>(operands[0], transposed.a, position),
                        matrix_of<T>(operands[1], transposed.b, position), depth);
    }
    products.run();
  };
}

template <class T>
Kernel segment_matmul_kernel(bool transposed) {
  return [transposed](Operands operands, const View& result) {
    const Matrix<T> rows = matrix_of<T>(operands[0], false);
    auto& products = ProductList<T>::start(result);
    for_each_run(checked_index(operands[2], operands[1].rows), [&](const Run& run) {
      products.add_block(run.length);
      products.add_term(rows.from(run.begin, 0), matrix_of<T>(operands[1], transposed, run.segment),
                        operands[0].row_size);
    });
    products.run();
  };
}

template <class T>
void sum_outer_products(Operands operands, const View& result) {
  // Sorts the runs by segment, by counting, which keeps their order within one.
  thread_local std::vector<Index> ends;
  thread_local std::vector<Run> found;
  thread_local std::vector<Run> sorted;
  ends.assign(result.rows + 1, 0);
  found.clear();
  for_each_run(checked_index(operands[0], result.rows), [&](const Run& run) {
    found.push_back(run);
    ++ends[run.segment + 1];
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  sorted.resize(found.size());
  for (const Run& run : found) sorted[ends[run.segment]++] = run;

  auto& products = ProductList<T>::start(result);
  auto run = sorted.begin();
  for (Index segment = 0; segment < result.rows; ++segment) {
    products.add_block(result.dim(1));
    for (; run != sorted.end() && run->segment == segment; ++run) {
      for (std::size_t pair = 1; pair < operands.size(); pair += 2) {
        products.add_term(matrix_of<T>(operands[pair], true).from(0, run->begin),
                          matrix_of<T>(operands[pair + 1], false).from(run->begin, 0), run->length);
      }
    }
  }
  products.run();
}

/// Adds aᵀ b over some rows of both to `total`.
template <class T>
void add_outer_products(const View& a, const View& b, Index begin, Index length, T* total) {
  gemm(Gemm<T>{a.row_size, b.row_size, length, matrix_of<T>(a, true).from(0, begin),
               matrix_of<T>(b, false).from(begin, 0), total, b.row_size, true});
}

template <class T>
void add_by_segment(Operands operands, const View& result) {
  for_each_run(checked_index(operands[0], (*result.whole)[0]), [&](const Run& run) {
    const Index row = run.segment - result.first_row;
    if (row < 0 || row >= result.rows) return;
    add_outer_products(operands[1], operands[2], run.begin, run.length,
                       result.as<T>() + row * result.row_size);
  });
}

template <class T>
void add_all_rows(Operands operands, const View& result) {
  add_outer_products(operands[0], operands[1], 0, operands[0].rows, result.as<T>());
}

}  // namespace

Kernel product_adding_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::matmul) return add_all_rows<T>;
    if (node.primitive == &op::segment_outer) return add_by_segment<T>;
    return {};
  });
}

Kernel product_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::matmul) {
      return matmul_kernel<T>({node.get("transpose_a") != 0, node.get("transpose_b") != 0});
    }
    if (node.primitive == &op::segment_matmul) {
      return segment_matmul_kernel<T>(node.get("transposed") != 0);
    }
    if (node.primitive == &op::segment_outer) return sum_outer_products<T>;
    return {};
  });
}

}  // namespace deepwell::cpu
