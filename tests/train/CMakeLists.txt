deepwell_test(train SOURCES calibration_test.cpp fine_tuning_test.cpp learning_rate_test.cpp
                            awkward_data_test.cpp loss_test.cpp
                            optimizer_test.cpp sampler_test.cpp sharding_test.cpp trainer_test.cpp
              LINK deepwell::train)
