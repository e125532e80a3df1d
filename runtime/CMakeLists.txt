find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(hc_files STATIC
  files/Elements.cpp files/Fit.cpp files/Idx.cpp files/InputFile.cpp files/Json.cpp
  files/Npy.cpp files/OutputFile.cpp files/Random.cpp files/Samples.cpp
  files/Safetensors.cpp files/Tensor.cpp files/TensorFile.cpp)
target_include_directories(hc_files PUBLIC . include)
target_link_libraries(hc_files PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_library(hc_runtime_core STATIC
  core/Buffer.cpp core/Device.cpp core/Executor.cpp core/Manifest.cpp
  core/ModelFile.cpp core/ModelLibrary.cpp core/Weights.cpp
  cpu/CpuDevice.cpp cpu/CpuExecutor.cpp cpu/Team.cpp cpu/ThreadPool.cpp
  cuda/CudaDevice.cpp cuda/Driver.cpp cuda/Gpu.cpp cuda/Graph.cpp
  cuda/Staging.cpp
  training/Augmenter.cpp training/Checkpoint.cpp training/Exchange.cpp
  training/LabelledData.cpp training/Loop.cpp training/Recipe.cpp training/Stepper.cpp)
target_link_libraries(hc_runtime_core
  PUBLIC hc_files
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_library(hc_runtime SHARED core/Api.cpp training/Api.cpp)
add_library(hc::runtime ALIAS hc_runtime)
# Before 1.0, any minor version may change the API.
set_target_properties(hc_runtime PROPERTIES
  EXPORT_NAME runtime SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(hc_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hc_runtime PRIVATE hc_runtime_core)
# Hidden visibility alone would still export instances of std templates.
target_link_options(hc_runtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
