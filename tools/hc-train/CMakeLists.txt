add_executable(hc-train
  Console.cpp Flags.cpp MetricsFile.cpp Session.cpp hc-train.cpp)
target_link_libraries(hc-train PRIVATE hc_tool_common)
