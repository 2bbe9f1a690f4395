#include <algorithm>
#include <atomic>
#include <numeric>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/atoms/image_grid.h"
#include "deepwell/base/sizes.h"
#include "deepwell/base/threads.h"
#include "deepwell/potential/device_search.h"
#include "deepwell/runtime/cuda/gpu.h"

// The GPU counts each atom's neighbours, the host numbers the bundles, and the GPU writes the
// edges. The counting has a queue of its own, so the last batch's step runs on meanwhile.

namespace deepwell {
namespace {

using cuda::Address;
using cuda::Gpu;
using cuda::Memory;

#include "records.inc"

constexpr const char* kSearchSource =
#include "records.inc.text"
#include "search.cuh.text"
    ;

constexpr std::int64_t kAtomsPerTask = 1024;

std::int64_t blocks_of_warps(std::int64_t warps) { return divide_up(warps, cuda::kThreads / 32); }

class GpuSearch final : public DeviceSearch {
 public:
  explicit GpuSearch(const Gpu& gpu) : gpu_(gpu) {}

  bool make_lists(const BinnedFrames& binned, std::span<const NeighborRule> limits,
                  std::span<ListBuilder> lists, Feeds& feeds) override {
    if (binned.atoms.empty() || lists.empty()) return false;
    type_count_ = binned.type_count;
    find_cutoffs(limits, lists);
    describe_images(binned);
    if (!describe_centres(binned)) return false;

    const Gpu::Lock lock(gpu_);
    if (kernels_.empty())
      kernels_ =
          gpu_.load({{"count_neighbors", {kSearchSource}}, {"write_edges", {kSearchSource}}});
    const Memory images = sent(images_, gpu_.side_queue());
    const Memory centres = sent(centres_, gpu_.side_queue());
    count(images.address(), centres.address());
    if (!add_bundles(binned, limits, lists)) return false;

    arrays_.clear();
    for (ListBuilder& list : lists) arrays_.push_back(list.feed_bundles(feeds));
    for (std::size_t index = 0; index < lists.size(); ++index) {
      ListBuilder& wider = lists[lists[index].request().wider.value_or(index)];
      write(lists[index], wider, arrays_[index], images.address(), centres.address());
    }
    return true;
  }

 private:
  template <class Record>
  Memory sent(const std::vector<Record>& records, cuda::Queue& queue) const {
    const auto bytes = std::as_bytes(std::span(records));
    Memory memory(gpu_, std::ssize(bytes), queue);
    queue.upload(memory.address(), bytes);
    return memory;
  }

  void find_cutoffs(std::span<const NeighborRule> limits, std::span<const ListBuilder> lists) {
    cutoffs_.clear();
    closest_ = kMinDistance;
    for (const NeighborRule& limit : limits) cutoffs_.push_back(limit.cutoff);
    for (const ListBuilder& list : lists) {
      cutoffs_.push_back(list.request().rule.cutoff);
      closest_ = std::max(closest_, list.request().table_start);
    }
    std::ranges::sort(cutoffs_);
    cutoffs_.erase(std::ranges::unique(cutoffs_).begin(), cutoffs_.end());
  }

  void describe_images(const BinnedFrames& binned) {
    first_image_.clear();
    for (const NeighborSearch& search : binned.searches.first(binned.frames.size()))
      first_image_.push_back(std::ssize(search.grid().sorted()));
    images_.resize(counts_to_starts(first_image_));
    parallel_ranges(
        std::ssize(images_), 8 * kAtomsPerTask, [&](std::int64_t begin, std::int64_t end) {
          std::int64_t frame =
              std::ranges::upper_bound(first_image_, begin) - first_image_.begin() - 1;
          for (std::int64_t at = begin; at < end; ++at) {
            while (frame + 1 < std::ssize(first_image_) && first_image_[frame + 1] <= at) ++frame;
            const auto& [position, atom] =
                binned.searches[frame].grid().sorted()[at - first_image_[frame]];
            images_[at] = {{position[0], position[1], position[2]},
                           binned.place[binned.first_atom[frame] + atom],
                           binned.frames[frame]->types[atom]};
          }
        });
  }

  /// Returns false if an atom might have too many neighbours to list.
  bool describe_centres(const BinnedFrames& binned) {
    centres_.resize(binned.atoms.size());
    std::atomic<bool> is_dense = false;
    parallel_ranges(std::ssize(centres_), kAtomsPerTask, [&](std::int64_t begin, std::int64_t end) {
      ImageGrid::Runs runs;
      for (std::int64_t centre = begin; centre < end; ++centre) {
        const auto [frame, index] = binned.atoms[centre];
        const ImageGrid& grid = binned.searches[frame].grid();
        const Vector3& position = binned.searches[frame].position(index);
        CentreRecord& record = centres_[centre] = {{position[0], position[1], position[2]}};
        std::int64_t candidates = 0;
        for (const ImageGrid::Run& run : grid.runs_near(position, runs)) {
          const std::int64_t first = first_image_[frame] + (run.data() - grid.sorted().data());
          record.runs[record.run_count][0] = static_cast<int>(first);
          record.runs[record.run_count++][1] = static_cast<int>(first + std::ssize(run));
          candidates += std::ssize(run);
        }
        if (candidates > kMaxNeighbors) is_dense = true;
      }
    });
    return !is_dense;
  }

  std::size_t row_size() const { return cutoffs_.size() * type_count_ + 1; }

  void count(Address images, Address centres) {
    cuda::Queue& queue = gpu_.side_queue();
    counts_.resize(centres_.size() * row_size());
    const auto bytes = std::as_writable_bytes(std::span(counts_));
    const Memory cutoffs = sent(cutoffs_, queue);
    const Memory counts(gpu_, std::ssize(bytes), queue);
    queue.launch(kernels_[0], blocks_of_warps(std::ssize(centres_)), 0, images, centres,
                 static_cast<unsigned>(centres_.size()), cutoffs.address(),
                 static_cast<unsigned>(cutoffs_.size()), static_cast<unsigned>(type_count_),
                 kMinDistance, closest_, counts.address());
    queue.download(bytes, counts.address());
  }

  /// [type]
  std::span<const std::int32_t> counted(std::int64_t centre, const NeighborRule& rule) const {
    const std::size_t which = std::ranges::find(cutoffs_, rule.cutoff) - cutoffs_.begin();
    return std::span(counts_).subspan(centre * row_size() + which * type_count_, type_count_);
  }

  bool has_slots(std::int64_t centre, const NeighborRule& rule) const {
    const std::span<const std::int32_t> counts = counted(centre, rule);
    return rule.holds(std::reduce(counts.begin(), counts.end()), counts);
  }

  bool add_bundles(const BinnedFrames& binned, std::span<const NeighborRule> limits,
                   std::span<ListBuilder> lists) const {
    for (ListBuilder& list : lists) list.start(divide_up(std::ssize(centres_), kChunkAtoms));
    std::atomic<bool> is_regular = true;
    parallel_ranges(std::ssize(centres_), kAtomsPerTask, [&](std::int64_t begin, std::int64_t end) {
      bool fits = true;
      for (auto centre = static_cast<std::int32_t>(begin); centre < end; ++centre) {
        const auto [frame, index] = binned.atoms[centre];
        fits &= counts_[(centre + 1) * row_size() - 1] == 0;
        for (const NeighborRule& limit : limits) fits &= has_slots(centre, limit);
        for (ListBuilder& list : lists) {
          const NeighborRule& rule = list.request().rule;
          fits &= has_slots(centre, rule);
          list.add_counted(centre / kChunkAtoms, centre, binned.frames[frame]->types[index],
                           counted(centre, rule));
        }
      }
      if (!fits) is_regular = false;
    });
    return is_regular;
  }

  /// Angles and places exist only in lists that are ordered by centre.
  void describe_bundles(ListBuilder& list, ListBuilder& wider) {
    bundles_.resize(list.bundle_count());
    for (std::size_t index = 0; index < list.chunks().size(); ++index) {
      const ListBuilder::Chunk& chunk = list.chunks()[index];
      auto match = wider.chunks()[index].bundles.begin();
      BundleRecord last{.centre = -1};
      std::int64_t next_angle = chunk.first_angle;
      for (const auto& [centre, type, size, number, first_edge] : chunk.bundles) {
        while (match->centre != centre || match->type != type) ++match;
        if (centre != last.centre) {
          last.centre_first_edge = first_edge;
          last.degree = chunk.degrees[centre % kChunkAtoms];
          last.first_angle = static_cast<int>(next_angle);
          next_angle += std::int64_t{last.degree} * last.degree;
        }
        bundles_[number] = last = {centre,
                                   type,
                                   size,
                                   first_edge,
                                   match->first_edge,
                                   last.centre_first_edge,
                                   last.degree,
                                   last.first_angle};
      }
    }
  }

  void write(ListBuilder& list, ListBuilder& wider, const ListBuilder::EdgeArrays& arrays,
             Address images, Address centres) {
    describe_bundles(list, wider);
    const Memory bundles = sent(bundles_, gpu_.queue());
    const auto target = [&](const Array& array) {
      return gpu_.address_of(array, Gpu::Access::replace);
    };
    gpu_.queue().launch(kernels_[1], blocks_of_warps(std::ssize(bundles_)), 0, images, centres,
                        bundles.address(), static_cast<unsigned>(bundles_.size()), kMinDistance,
                        list.request().rule.cutoff, wider.request().rule.cutoff,
                        target(arrays.bundle), target(arrays.neighbor), target(arrays.vector),
                        target(arrays.place), target(arrays.angle_first),
                        target(arrays.angle_second));
  }

  static_assert(kAtomsPerTask % kChunkAtoms == 0, "two threads must not share a chunk");

  const Gpu& gpu_;
  std::vector<cuda::Handle> kernels_;
  std::int64_t type_count_ = 0;
  std::vector<double> cutoffs_;            // Å
  double closest_ = 0;                     // Å
  std::vector<std::int64_t> first_image_;  // [frame]
  std::vector<ImageRecord> images_;
  std::vector<CentreRecord> centres_;
  std::vector<std::int32_t> counts_;  // As search.cuh has them.
  std::vector<BundleRecord> bundles_;
  std::vector<ListBuilder::EdgeArrays> arrays_;  // [list]
};

}  // namespace

std::unique_ptr<DeviceSearch> device_search_for(const Backend& backend) {
  const auto* gpu = dynamic_cast<const Gpu*>(&backend);
  return gpu == nullptr ? nullptr : std::make_unique<GpuSearch>(*gpu);
}

}  // namespace deepwell
