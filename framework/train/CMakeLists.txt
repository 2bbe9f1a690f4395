deepwell_layer(train
  SOURCES adam.cpp averages.cpp calibration.cpp energy_loss.cpp head_losses.cpp input.cpp
          learning_rate.cpp loss.cpp muon.cpp offsets.cpp optimizer.cpp sampler.cpp spin_loss.cpp
          trainer.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
