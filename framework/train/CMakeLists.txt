deepwell_layer(train
  SOURCES adam.cpp calibration.cpp energy_loss.cpp input.cpp learning_rate.cpp sampler.cpp
          trainer.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
