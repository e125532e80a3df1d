// RUN: hc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unknown algebra 'quaternion'; expected real, complex, dual or double}}
func.func private @f(!hc.number<quaternion, f32>)

// -----

// expected-error @+1 {{a number is made of f32 or f64, not 'f16'}}
func.func private @f(!hc.number<dual, f16>)

// -----

// expected-error @+1 {{only double numbers have a diagonal basis}}
func.func private @f(!hc.number<complex, f32, diagonal>)

// -----

// expected-error @+1 {{expected 'diagonal'}}
func.func private @f(!hc.number<double, f32, polar>)
