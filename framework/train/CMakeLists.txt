deepwell_layer(train
  SOURCES adam.cpp averages.cpp calibration.cpp energy_loss.cpp input.cpp learning_rate.cpp
          muon.cpp optimizer.cpp sampler.cpp trainer.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
