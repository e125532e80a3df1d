find_package(Boost REQUIRED COMPONENTS context)

# A folder of its own keeps it from every program that does not ask for it.
add_library(hc-emulator SHARED
  Block.cpp Driver.cpp Intrinsics.cpp Kernel.cpp Retarget.cpp)
set_target_properties(hc-emulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
target_include_directories(hc-emulator PRIVATE
  ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/runtime/include)
target_include_directories(hc-emulator SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(hc-emulator PRIVATE LLVM Boost::context)
target_link_options(hc-emulator PRIVATE LINKER:--no-undefined)
set_source_files_properties(Driver.cpp Kernel.cpp Retarget.cpp PROPERTIES
  COMPILE_OPTIONS -O1)

function(add_gpu_model name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/${name}.mlir)
  add_custom_command(OUTPUT ${name}.so DEPENDS hc-translate ${source}
    COMMAND hc-translate ${source} --target=nvptx --embed-bitcode ${ARGN} -o ${name}.so)
endfunction()
add_gpu_model(cube --backward=x)
add_gpu_model(scale --batch=2)

add_executable(hc-cuda-tests CudaTest.cpp cube.so scale.so)
target_compile_definitions(hc-cuda-tests PRIVATE
  HC_GPU_MODELS="${CMAKE_CURRENT_BINARY_DIR}")
# The runtime's dlopen then finds the emulator already loaded.
target_link_libraries(hc-cuda-tests PRIVATE
  hc_test_support -Wl,--no-as-needed hc-emulator)
add_test(NAME cuda COMMAND hc-cuda-tests)
