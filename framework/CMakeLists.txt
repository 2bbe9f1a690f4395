find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# In the order of the layers: each uses only those before it.
add_subdirectory(base)
add_subdirectory(graph)
add_subdirectory(runtime)
add_subdirectory(nn)
add_subdirectory(atoms)
add_subdirectory(potential)
add_subdirectory(dynamics)
add_subdirectory(train)
add_subdirectory(datasets)
add_subdirectory(formats)
