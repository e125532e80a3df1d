find_package(CLI11 REQUIRED)

add_executable(hc-run Accuracy.cpp Feed.cpp Timing.cpp hc-run.cpp)
target_compile_definitions(hc-run PRIVATE HC_VERSION="${PROJECT_VERSION}")
target_link_libraries(hc-run PRIVATE hc_files hc_runtime CLI11::CLI11)
