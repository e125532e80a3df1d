// RUN: hc-opt %s | hc-opt | FileCheck %s

!alias = !hc.number<dual, f64>

// CHECK: @algebras(!hc.number<real, f32>, !hc.number<complex, f32>, !hc.number<dual, f64>)
func.func private @algebras(!hc.number<real, f32>, !hc.number<complex, f32>, !alias)

// CHECK: @bases(!hc.number<double, f32>, !hc.number<double, f32, diagonal>)
func.func private @bases(!hc.number<double,f32>, !hc.number<double,f32,diagonal>)
