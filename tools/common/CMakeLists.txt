find_package(CLI11 REQUIRED GLOBAL)

add_library(hc_tool_common STATIC Timing.cpp Tool.cpp)
target_compile_definitions(hc_tool_common PRIVATE HC_VERSION="${PROJECT_VERSION}")
target_include_directories(hc_tool_common PUBLIC ..)
target_link_libraries(hc_tool_common PUBLIC hc_runtime hc_runtime_core CLI11::CLI11)
