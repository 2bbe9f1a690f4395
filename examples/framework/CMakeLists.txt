add_executable(fit_curve fit_curve.cpp)
target_link_libraries(fit_curve PRIVATE deepwell::train)
add_test(NAME "examples: fit_curve learns a function and its slope" COMMAND fit_curve)

add_executable(own_hook own_hook.cpp)
target_link_libraries(own_hook PRIVATE deepwell::train)
add_test(NAME "examples: own_hook tunes a frozen network" COMMAND own_hook)

add_executable(own_operation own_operation.cpp)
target_link_libraries(own_operation PRIVATE deepwell::tensorflow)
add_test(NAME "examples: own_operation imports and rewrites a graph" COMMAND own_operation)
