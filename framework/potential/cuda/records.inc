// What the host tells the kernels of search.cuh. Both sides compile this text.

/// An atom or one of its periodic copies, in the order of the bins.
struct ImageRecord {
  double position[3];  // Å
  int atom;            // In the batch.
  int type;
};

struct CentreRecord {
  double position[3];  // Å
  /// The stretches of the images in which its neighbours are.
  int run_count;
  int runs[18][2];
};

struct BundleRecord {
  int centre, type, size, first_edge;
  /// Of the bundle with the same centre and type in the wider list.
  int wider_first_edge;
  /// Of the centre.
  int centre_first_edge, degree, first_angle;
};
