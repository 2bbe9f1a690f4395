deepwell_layer(train
  SOURCES adam.cpp averages.cpp calibration.cpp energy_loss.cpp head_losses.cpp inheritance.cpp
          input.cpp learning_rate.cpp loss.cpp multi_task.cpp muon.cpp offsets.cpp optimizer.cpp
          sampler.cpp spin_loss.cpp stop.cpp task.cpp trainer.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
