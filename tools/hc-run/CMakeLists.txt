add_executable(hc-run Accuracy.cpp Feed.cpp hc-run.cpp)
target_link_libraries(hc-run PRIVATE hc_tool_common)
