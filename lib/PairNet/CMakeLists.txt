find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)

add_library(hc_pairnet STATIC
  Axis.cpp Basis.cpp Calibration.cpp Description.cpp Fit.cpp Folder.cpp Moves.cpp
  Screening.cpp Search.cpp Solve.cpp Sums.cpp)
set_target_properties(hc_pairnet PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(hc_pairnet PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(hc_pairnet
  PUBLIC hc_runtime_core
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
