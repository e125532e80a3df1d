add_executable(hc-translate hc-translate.cpp)
hc_use_mlir(hc-translate)
target_link_libraries(hc-translate PRIVATE hc_compiler)
set_source_files_properties(hc-translate.cpp PROPERTIES
  COMPILE_DEFINITIONS HC_VERSION="${PROJECT_VERSION}")
