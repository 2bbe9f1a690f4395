# In the order of the layers: each uses only those before it.
add_subdirectory(base)
add_subdirectory(atoms)
add_subdirectory(datasets)
