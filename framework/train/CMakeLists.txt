deepwell_layer(train
  SOURCES adam.cpp all_reduce.cpp averages.cpp blame.cpp calibration.cpp course.cpp distribution.cpp
          energy_loss.cpp exchange.cpp head_losses.cpp inheritance.cpp input.cpp learner.cpp
          learning_rate.cpp loss.cpp multi_task.cpp muon.cpp objective.cpp offsets.cpp optimizer.cpp
          optimizer_step.cpp sampler.cpp sharding.cpp soap.cpp spin_loss.cpp sprint.cpp stop.cpp task.cpp
          trainer.cpp whole_validation.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
