# With CMAKE_UNITY_BUILD, a target's sources in one folder are compiled together. Most of a file's
# time goes into the headers that all of them include, so a cold build takes less than half as long.
# Names in anonymous namespaces have to be unique in their folder.
function(deepwell_unite_folders directory)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      # Clang's analyser looks into included sources only under this name.
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP UnifiedSource_${folder})
    endforeach()
  endforeach()
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    deepwell_unite_folders(${child})
  endforeach()
endfunction()

cmake_language(DEFER CALL deepwell_unite_folders ${PROJECT_SOURCE_DIR})
