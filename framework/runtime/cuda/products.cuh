// The products whose sizes only the GPU knows, so that cuBLAS cannot have them. A team here is one
// of blocks, and all threads of a block make the same calls.

/// A block computes kSide x kSide elements at a time, and each of its threads kShare x kShare.
constexpr Index kSide = 64, kShare = 4, kAcross = kSide / kShare;
/// How far it goes along the depth between two barriers.
constexpr Index kStep = 16;
static_assert(kAcross * kAcross == kThreads);

/// Lines that run along the depth of a product: rows of its left factor, or columns of its right.
template <class T>
struct Lines {
  const T* data;
  Index line_stride, depth_stride;

  __device__ Lines from(Index line, Index depth) const {
    return {data + line * line_stride + depth * depth_stride, line_stride, depth_stride};
  }
};

/// Fills [kStep, kSide + 1], with zeros past the ends. The odd width spreads it over the banks.
template <class T>
__device__ inline void load_panel(T* panel, Lines<T> lines, Index count, Index depth) {
  for (Index at = threadIdx.x; at < kSide * kStep; at += kThreads) {
    const bool along_depth = lines.depth_stride == 1;  // So that neighbours read neighbours.
    const Index line = along_depth ? at / kStep : at % kSide;
    const Index step = along_depth ? at % kStep : at / kSide;
    panel[step * (kSide + 1) + line] =
        line < count && step < depth ? *lines.from(line, step).data : T(0);
  }
}

/// Where a product goes.
template <class T>
struct Target {
  T* data;
  Index row_stride, column_stride;
  bool adds;  // Atomically.
};

/// The part of a [rows, columns] product that starts at (row, column).
template <class T>
__device__ __noinline__ void multiply_tile(Lines<T> a, Lines<T> b, Target<T> c, Index row,
                                           Index rows, Index column, Index columns, Index depth) {
  T* left = (T*)shared_memory;
  T* right = left + kStep * (kSide + 1);
  const Index down = threadIdx.x / kAcross, across = threadIdx.x % kAcross;
  T totals[kShare][kShare] = {};
  for (Index done = 0; done < depth; done += kStep) {
    load_panel(left, a.from(row, done), rows - row, depth - done);
    load_panel(right, b.from(column, done), columns - column, depth - done);
    __syncthreads();
    // Most warps of a short product have nothing to do.
    const Index steps = row + down < rows ? least(kStep, depth - done) : 0;
#pragma unroll 4
    for (Index step = 0; step < steps; ++step) {
#pragma unroll
      for (Index i = 0; i < kShare; ++i) {
#pragma unroll
        for (Index j = 0; j < kShare; ++j) {
          totals[i][j] = fma(left[step * (kSide + 1) + down + i * kAcross],
                             right[step * (kSide + 1) + across + j * kAcross], totals[i][j]);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (Index i = 0; i < kShare; ++i) {
#pragma unroll
    for (Index j = 0; j < kShare; ++j) {
      const Index y = row + down + i * kAcross, x = column + across + j * kAcross;
      if (y >= rows || x >= columns) continue;
      T* place = c.data + y * c.row_stride + x * c.column_stride;
      if (c.adds) {
        atomicAdd(place, totals[i][j]);
      } else {
        *place = totals[i][j];
      }
    }
  }
}

/// Deals out the tiles of `count` products, whose depth is cut into slices, and calls
/// action(product, row, column, first depth, end depth) for this block's.
template <class Action>
__device__ inline void for_each_tile(Team team, Index count, Index rows, Index columns, Index depth,
                                     Index slice, Action action) {
  const Index down = divide_up(rows, kSide), across = divide_up(columns, kSide);
  const Index slices = divide_up(depth, slice);
  for (Word task = team.member; task < Word(count) * down * across * slices; task += team.size) {
    const Index tile = task / slices, begin = task % slices * slice;
    action(tile / across / down, tile / across % down * kSide, tile % across * kSide, begin,
           least(begin + slice, depth));
  }
}

/// Calls action(segment, begin, end) on the runs of equal indices between `begin` and `limit`.
template <class Action>
__device__ inline void for_each_run(const int* index, Index begin, Index limit, Index segments,
                                    Fault* fault, Action action) {
  for (Index end = begin; begin < limit; begin = end) {
    unsigned stops = 0;
    for (; stops == 0; end += stops == 0 ? kWarp : __ffs(stops) - 1) {
      const Index at = end + threadIdx.x % kWarp;
      stops = __ballot_sync(kAllLanes, at >= limit || index[at] != index[begin]);
    }
    const Index segment = checked(index[begin], segments, fault);
    if (segment != kNone) action(segment, begin, end);
  }
}

// The next three add to a result that has been cleared.

template <class T>
__device__ void matmul(Team team, Index slice, Lines<T> a, Lines<T> b, T* c, Index count,
                       Index rows, Index columns, Index depth) {
  for_each_tile(team, count, rows, columns, depth, slice,
                [=](Index product, Index row, Index column, Index begin, Index end) {
                  Lines<T> left = a.from(0, begin), right = b.from(0, begin);
                  left.data += product * rows * depth;
                  right.data += product * columns * depth;
                  multiply_tile<T>(left, right, {c + product * rows * columns, columns, 1, true},
                                   row, rows, column, columns, end - begin);
                });
}

template <class T>
__device__ void segment_matmul(Team team, Index slice, Lines<T> a, Lines<T> b, T* c, Index segments,
                               Index rows, Index columns, Index depth, const int* index,
                               Fault* fault) {
  for_each_tile(team, 1, rows, columns, depth, slice,
                [=](Index, Index row, Index column, Index begin, Index end) {
                  for_each_run(index, row, least(row + kSide, rows), segments, fault,
                               [=](Index segment, Index first, Index last) {
                                 Lines<T> right = b.from(0, begin);
                                 right.data += segment * columns * depth;
                                 multiply_tile<T>(a.from(0, begin), right, {c, columns, 1, true},
                                                  first, last, column, columns, end - begin);
                               });
                });
}

template <class T>
__device__ void segment_outer(Team team, Index slice, Lines<T> a, Lines<T> b, T* c, Index segments,
                              Index rows, Index columns, Index depth, const int* index,
                              Fault* fault) {
  for_each_tile(team, 1, rows, columns, depth, slice,
                [=](Index, Index row, Index column, Index begin, Index end) {
                  for_each_run(index, begin, end, segments, fault,
                               [=](Index segment, Index first, Index last) {
                                 multiply_tile<T>(a.from(0, first), b.from(0, first),
                                                  {c + segment * rows * columns, columns, 1, true},
                                                  row, rows, column, columns, last - first);
                               });
                });
}

/// As in graph/pairs.h.
struct Group {
  Index size, first_row, first_pair;
};

/// For one block. If the sizes do not fit, every group is made empty.
__device__ inline void find_groups(const int* sizes, Group* groups, Index count, Index rows,
                                   Index pairs, Fault* fault) {
  Word* sums = (Word*)shared_memory;  // [thread, 2]
  const Index share = divide_up(count, kThreads);
  const Index begin = least(threadIdx.x * share, count), end = least(begin + share, count);
  Word own_rows = 0, own_pairs = 0;
  for (Index group = begin; group < end; ++group) {
    const Word size = least(checked(sizes[group], rows + 1, fault), rows + 1);
    own_rows += size;
    own_pairs += size * size;
  }
  sums[2 * threadIdx.x] = own_rows;
  sums[2 * threadIdx.x + 1] = own_pairs;
  __syncthreads();
  Word all_rows = 0, all_pairs = 0;
  Group next = {};
  for (Index thread = 0; thread < kThreads; ++thread) {
    if (thread == threadIdx.x) next = {0, Index(all_rows), Index(all_pairs)};
    all_rows += sums[2 * thread];
    all_pairs += sums[2 * thread + 1];
  }
  const bool fits = all_rows == rows && all_pairs == pairs;
  if (!fits && fault->kind == Fault::none) *fault = {Fault::groups, rows, pairs};
  for (Index group = begin; group < end; ++group) {
    next.size = fits ? sizes[group] : 0;
    groups[group] = next;
    next.first_row += next.size;
    next.first_pair += next.size * next.size;
  }
}

template <class T>
__device__ void pair_dot(Team team, const Group* groups, Index count, Index heads, Index width,
                         const T* a, const T* b, T* c) {
  for (Index task = team.member; task < count * heads; task += team.size) {
    const Group group = groups[task / heads];
    const Index head = task % heads, offset = (group.first_row * heads + head) * width;
    for (Index row = 0; row < group.size; row += kSide) {
      for (Index column = 0; column < group.size; column += kSide) {
        multiply_tile<T>({a + offset, heads * width, 1}, {b + offset, heads * width, 1},
                         {c + group.first_pair * heads + head, group.size * heads, heads, false},
                         row, group.size, column, group.size, width);
      }
    }
  }
}

template <class T>
__device__ void pair_apply(Team team, const Group* groups, Index count, Index heads, Index width,
                           const T* weights, const T* values, T* c, bool transposed) {
  for (Index task = team.member; task < count * heads; task += team.size) {
    const Group group = groups[task / heads];
    const Index head = task % heads, offset = (group.first_row * heads + head) * width;
    const Index down = group.size * heads;
    const Lines<T> a = {weights + group.first_pair * heads + head, transposed ? heads : down,
                        transposed ? down : heads};
    for (Index row = 0; row < group.size; row += kSide) {
      for (Index column = 0; column < width; column += kSide) {
        multiply_tile<T>(a, {values + offset, 1, heads * width},
                         {c + offset, heads * width, 1, false}, row, group.size, column, width,
                         group.size);
      }
    }
  }
}

/// For one warp: applies to `row` the Householder reflection that takes x[pivot:] to a multiple of
/// its first axis. A lane touches only its own columns of `row`.
template <class T>
__device__ inline void reflect(const T* x, Index pivot, Index columns, T* row) {
  const Index lane = threadIdx.x % kWarp;
  const Index first = pivot + (lane + kWarp - pivot % kWarp) % kWarp;
  T tail = 0, dot = 0, head = 0;
  for (Index at = first; at < columns; at += kWarp) {
    if (at == pivot) {
      head = row[at];
    } else {
      tail = fma(x[at], x[at], tail);
      dot = fma(x[at], row[at], dot);
    }
  }
  tail = across_warp<Sum>(tail);
  dot = across_warp<Sum>(dot);
  head = across_warp<Sum>(head);
  if (tail <= (kSame<T, float> ? T(0x1p-126) : T(0x1p-1022))) return;
  const T length = sqrt(x[pivot] * x[pivot] + tail);
  const T image = x[pivot] >= 0 ? -length : length, scale = 1 / (x[pivot] - image);
  const T amount = (image - x[pivot]) / image * (head + scale * dot);
  for (Index at = first; at < columns; at += kWarp)
    row[at] -= at == pivot ? amount : amount * (scale * x[at]);
}

template <class T>
__device__ void orthonormal_rows(Team team, const T* given, T* work, T* result, Index count,
                                 Index rows, Index columns) {
  constexpr Index kWarps = kThreads / kWarp;
  for (Index matrix = team.member; matrix < count; matrix += team.size) {
    T* reduced = work + matrix * rows * columns;
    T* basis = result + matrix * rows * columns;
    for (Index at = threadIdx.x; at < rows * columns; at += kThreads) {
      reduced[at] = given[matrix * rows * columns + at];
      basis[at] = at / columns == at % columns ? 1 : 0;
    }
    for (Index pivot = 0; pivot < rows; ++pivot) {
      __syncthreads();
      for (Index row = pivot + 1 + threadIdx.x / kWarp; row < rows; row += kWarps)
        reflect(reduced + pivot * columns, pivot, columns, reduced + row * columns);
    }
    for (Index row = threadIdx.x / kWarp; row < rows; row += kWarps) {
      for (Index pivot = row + 1; pivot-- > 0;)
        reflect(reduced + pivot * columns, pivot, columns, basis + row * columns);
    }
  }
}
