add_executable(hc-opt hc-opt.cpp)
hc_use_mlir(hc-opt)
target_link_libraries(hc-opt PRIVATE hc_compiler)
