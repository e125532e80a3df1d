// c = a b^T for one warp. Upstream's convert-vector-to-gpu chooses which lane
// holds what, so this checks the emulator's ldmatrix and mma independently.
!shared = memref<24x8xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  memref.global @hc_shared : !shared

  // The 16 rows of a, and then the 8 of b.
  gpu.func @hc_kernel0(%rows: memref<24x8xf32>, %c: memref<16x8xf32>) kernel {
    %0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %8 = arith.constant 8 : index
    %16 = arith.constant 16 : index
    %24 = arith.constant 24 : index
    %shared = memref.get_global @hc_shared : !shared
    scf.for %i = %0 to %24 step %1 {
      scf.for %j = %0 to %8 step %1 {
        %value = memref.load %rows[%i, %j] : memref<24x8xf32>
        memref.store %value, %shared[%i, %j] : !shared
      }
    }
    gpu.barrier

    %pad = arith.constant 0.0 : f32
    %zero = arith.constant dense<0.0> : vector<16x8xf32>
    %a = vector.transfer_read %shared[%0, %0], %pad {in_bounds = [true, true]}
        : !shared, vector<16x8xf32>
    %b = vector.transfer_read %shared[%16, %0], %pad {in_bounds = [true, true]}
        : !shared, vector<8x8xf32>
    %product = vector.contract {
        indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                         affine_map<(m, n, k) -> (m, n)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        %a, %b, %zero : vector<16x8xf32>, vector<8x8xf32> into vector<16x8xf32>
    vector.transfer_write %product, %c[%0, %0] {in_bounds = [true, true]}
        : vector<16x8xf32>, memref<16x8xf32>
    gpu.return
  }
}
