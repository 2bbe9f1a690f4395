// A warp goes through the images near one centre, 32 at a time.

/// Calls visit(is_neighbor, image, vector, distance) with all lanes together. A lane with nothing
/// to look at, or with the centre itself, is told that it has no neighbour.
template <class Visit>
__device__ inline void scan(const ImageRecord* images, const CentreRecord* centres, int centre,
                            double coincidence, Visit visit) {
  const CentreRecord& own = centres[centre];
  for (int run = 0; run < own.run_count; ++run) {
    const int end = own.runs[run][1];
    for (int base = own.runs[run][0]; base < end; base += kWarp) {
      const int at = base + threadIdx.x % kWarp;
      const ImageRecord image = images[at < end ? at : base];
      const double vector[3] = {image.position[0] - own.position[0],
                                image.position[1] - own.position[1],
                                image.position[2] - own.position[2]};
      const double distance =
          sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
      visit(at < end && (image.atom != centre || distance >= coincidence), image, vector, distance);
    }
  }
}

/// A row of `counts` is [cutoff, type], and then the number of neighbours closer than `closest`.
extern "C" __global__ void __launch_bounds__(kThreads)
    count_neighbors(const ImageRecord* images, const CentreRecord* centres, Index centre_count,
                    const double* cutoffs, Index cutoff_count, Index type_count, double coincidence,
                    double closest, int* counts) {
  const Index centre = blockIdx.x * (kThreads / kWarp) + threadIdx.x / kWarp;
  if (centre >= centre_count) return;
  const Index width = cutoff_count * type_count + 1;
  int* row = counts + Word(centre) * width;
  for (Index at = threadIdx.x % kWarp; at < width; at += kWarp) row[at] = 0;
  __syncwarp();
  scan(images, centres, centre, coincidence,
       [=](bool is_neighbor, const ImageRecord& image, const double*, double distance) {
         if (!is_neighbor) return;
         if (distance < closest) atomicAdd(row + width - 1, 1);
         for (Index which = 0; which < cutoff_count; ++which) {
           if (distance <= cutoffs[which]) atomicAdd(row + which * type_count + image.type, 1);
         }
       });
}

/// A warp writes one bundle. `places` and the angles may be null.
extern "C" __global__ void __launch_bounds__(kThreads)
    write_edges(const ImageRecord* images, const CentreRecord* centres, const BundleRecord* bundles,
                Index bundle_count, double coincidence, double cutoff, double wider_cutoff,
                int* edge_bundles, int* neighbors, double* vectors, int* places, int* angle_firsts,
                int* angle_seconds) {
  const Index number = blockIdx.x * (kThreads / kWarp) + threadIdx.x / kWarp;
  if (number >= bundle_count) return;
  const BundleRecord bundle = bundles[number];
  const Index lane = threadIdx.x % kWarp, lower_lanes = (1u << lane) - 1;
  int next = bundle.first_edge, next_wider = bundle.wider_first_edge;
  scan(images, centres, bundle.centre, coincidence,
       [&](bool is_neighbor, const ImageRecord& image, const double* vector, double distance) {
         const bool has_type = is_neighbor && image.type == bundle.type;
         const unsigned chosen = __ballot_sync(kAllLanes, has_type && distance <= cutoff);
         const unsigned wider = __ballot_sync(kAllLanes, has_type && distance <= wider_cutoff);
         if (chosen >> lane & 1) {
           const Word edge = next + __popc(chosen & lower_lanes);
           edge_bundles[edge] = number;
           neighbors[edge] = image.atom;
           for (int axis = 0; axis < 3; ++axis) vectors[3 * edge + axis] = vector[axis];
           if (places != nullptr) places[edge] = next_wider + __popc(wider & lower_lanes);
         }
         next += __popc(chosen);
         next_wider += __popc(wider);
       });
  if (angle_firsts == nullptr) return;
  const int first =
      bundle.first_angle + (bundle.first_edge - bundle.centre_first_edge) * bundle.degree;
  for (int at = lane; at < bundle.size * bundle.degree; at += kWarp) {
    angle_firsts[first + at] = bundle.first_edge + at / bundle.degree;
    angle_seconds[first + at] = bundle.centre_first_edge + at % bundle.degree;
  }
}
