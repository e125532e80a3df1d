// Every op, by family.

#ifndef HC_OPS_TD
#define HC_OPS_TD

include "dialect/Arithmetic.td"
include "dialect/Cells.td"
include "dialect/Fourier.td"
include "dialect/Layers.td"
include "dialect/Shapes.td"

#endif
