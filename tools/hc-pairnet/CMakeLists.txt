find_library(LIBCSV csv REQUIRED)

add_executable(hc-pairnet
  Columns.cpp CsvTable.cpp FitCommand.cpp NpyTable.cpp Numbers.cpp PredictCommand.cpp
  Predictor.cpp Records.cpp Table.cpp hc-pairnet.cpp)
target_compile_definitions(hc-pairnet PRIVATE HC_VERSION="${PROJECT_VERSION}")
target_link_libraries(hc-pairnet PRIVATE hc_pairnet hc_tool_common ${LIBCSV})
if(HC_COMPILER)
  # `predict` runs it.
  add_dependencies(hc-pairnet hc-translate)
endif()
