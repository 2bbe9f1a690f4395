deepwell_test(tensorflow SOURCES bad_graphs_test.cpp import_test.cpp operations_test.cpp text_graph.cpp
              LINK deepwell::tensorflow)
