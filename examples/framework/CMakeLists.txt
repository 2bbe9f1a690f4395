add_executable(fit_curve fit_curve.cpp)
target_link_libraries(fit_curve PRIVATE deepwell::train)
add_test(NAME "examples: fit_curve learns a function and its slope" COMMAND fit_curve)
