hc_tablegen(hc_dialect_generated Ops.td
  Dialect.h.inc:-gen-dialect-decls Dialect.cpp.inc:-gen-dialect-defs
  Types.h.inc:-gen-typedef-decls Types.cpp.inc:-gen-typedef-defs
  Ops.h.inc:-gen-op-decls Ops.cpp.inc:-gen-op-defs)
hc_tablegen(hc_interfaces_generated Interfaces.td
  Interfaces.h.inc:-gen-op-interface-decls Interfaces.cpp.inc:-gen-op-interface-defs)
add_dependencies(hc_dialect_generated hc_interfaces_generated)

add_library(hc_dialect STATIC
  Arithmetic.cpp Cells.cpp Dialect.cpp Fourier.cpp Hints.cpp Indexing.cpp Layers.cpp
  Norms.cpp Options.cpp Pools.cpp Shapes.cpp Syntax.cpp)
hc_use_mlir(hc_dialect)
target_link_libraries(hc_dialect PUBLIC hc_algebra)
