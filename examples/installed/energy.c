// Prints the energy of a water molecule, by a model of O and H, through the C interface.

#include <deepwell.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const int32_t types[] = {0, 1, 1};
  const double positions[] = {0, 0, 0, 0.96, 0, 0, -0.24, 0.93, 0};
  const deepwell_frame frame = {.atom_count = 3, .positions = positions, .types = types};
  double energy = 0;
  double forces[9];
  const deepwell_result result = {.output = &energy, .forces = forces};

  deepwell_model* model = NULL;
  if (deepwell_load(argc > 1 ? argv[1] : "frozen_model.dw", NULL, NULL, &model) != DEEPWELL_OK ||
      deepwell_evaluate(model, 1, &frame, &result) != DEEPWELL_OK) {
    fprintf(stderr, "%s\n", deepwell_last_error());
    deepwell_free(model);
    return 1;
  }
  printf("%.8f eV\n", energy);
  deepwell_free(model);
  return 0;
}
