# Builds the site, which any static host can serve. Its folder module/ is the npm package.

set(site ${DEEPWELL_SITE})

# Most of the code only builds graphs, and is better small. The rest is where the time goes.
foreach(layer atoms dynamics potential runtime)
  target_compile_options(deepwell_${layer} PRIVATE -O2)
endforeach()

add_executable(core binding/models.cpp binding/simulations.cpp binding/training.cpp
               binding/values.cpp)
target_link_libraries(core PRIVATE deepwell::datasets deepwell::dynamics deepwell::formats embind)
set_target_properties(core PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${site}/module)
target_link_options(core PRIVATE
  -sEXPORT_ES6 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB -sWASM_BIGINT
  -sDYNAMIC_EXECUTION=0 # No eval(), which a careful host forbids.
  -sEXPORT_EXCEPTION_HANDLING_HELPERS
  -sEXPORTED_RUNTIME_METHODS=stackSave,stackRestore,decrementExceptionRefcount)

if(DEEPWELL_WEB_THREADS)
  set_target_properties(core PROPERTIES OUTPUT_NAME core-threads)
  target_link_options(core PRIVATE -sPTHREAD_POOL_SIZE=Module.helpers -Wno-pthreads-mem-growth)
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     index.html page/* module/deepwell.js samples/*.dw samples/*.xyz samples/samples.json)
foreach(file IN LISTS files)
  configure_file(${file} ${site}/${file} COPYONLY)
endforeach()
foreach(sample ethanol water)
  configure_file(${PROJECT_SOURCE_DIR}/examples/data/${sample}/validation.xyz
                 ${site}/samples/${sample}-labelled.xyz COPYONLY)
endforeach()
configure_file(module/package.json ${site}/module/package.json @ONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${site}/module/LICENSE COPYONLY)

find_program(TSC tsc REQUIRED)
add_custom_command(OUTPUT ${site}/module/deepwell.d.ts DEPENDS module/deepwell.js
  COMMAND ${TSC} --project ${CMAKE_CURRENT_SOURCE_DIR}/module --outDir ${site}/module)
add_custom_target(declarations ALL DEPENDS ${site}/module/deepwell.d.ts)
