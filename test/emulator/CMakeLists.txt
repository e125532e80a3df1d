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

set(scale ${CMAKE_CURRENT_BINARY_DIR}/scale.so)
add_custom_command(OUTPUT ${scale}
  COMMAND hc-translate ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/scale.mlir --batch=2
    --target=nvptx --embed-bitcode -o ${scale}
  DEPENDS hc-translate Inputs/scale.mlir)

add_executable(hc-cuda-tests CudaTest.cpp ${scale})
target_compile_definitions(hc-cuda-tests PRIVATE HC_SCALE_MODEL="${scale}")
# The runtime's dlopen then finds the emulator already loaded.
target_link_libraries(hc-cuda-tests PRIVATE
  hc_test_support -Wl,--no-as-needed hc-emulator)
add_test(NAME cuda COMMAND hc-cuda-tests)
