deepwell_test(graph SOURCES derivatives_test.cpp graph_test.cpp random_graphs_test.cpp rewrite_test.cpp types_test.cpp
              LINK deepwell::runtime)
