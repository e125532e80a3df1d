add_executable(hc-embed-example embed.cpp)
target_link_libraries(hc-embed-example PRIVATE hc_runtime)
