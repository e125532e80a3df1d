find_library(LIBCSV csv REQUIRED)

add_library(hc_tables STATIC
  Columns.cpp CsvTable.cpp NpyTable.cpp Numbers.cpp Records.cpp Table.cpp)
target_include_directories(hc_tables INTERFACE .)
target_link_libraries(hc_tables PUBLIC hc_files PRIVATE ${LIBCSV})

add_executable(hc-pairnet FitCommand.cpp PredictCommand.cpp Predictor.cpp hc-pairnet.cpp)
target_link_libraries(hc-pairnet PRIVATE hc_pairnet hc_tables hc_tool_common)
if(HC_COMPILER)
  # `predict` runs it.
  add_dependencies(hc-pairnet hc-translate)
endif()
