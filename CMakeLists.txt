cmake_minimum_required(VERSION 3.25)
project(hc VERSION 0.1.0 LANGUAGES C CXX)

option(HC_COMPILER "Build the compiler, which needs MLIR" ON)
option(HC_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
# libstdc++ 12 deprecates a function that its own stable_sort calls.
add_compile_options(-Wno-deprecated-declarations)

add_subdirectory(runtime)
add_subdirectory(tools/hc-run)
add_subdirectory(examples)

if(HC_COMPILER)
  include(cmake/Compiler.cmake)
  add_subdirectory(dialect)
  add_subdirectory(lib)
  add_subdirectory(tools/hc-opt)
  add_subdirectory(tools/hc-translate)
endif()

if(HC_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
