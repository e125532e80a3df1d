// Reverses each block's 64 quads of floats through shared memory.
// Each macro plants one fault.
#define SHARED __attribute__((address_space(3)))
#define GLOBAL __attribute__((address_space(1)))

typedef float Quad __attribute__((vector_size(16)));

extern __attribute__((shared)) Quad hc_shared[];

extern "C" __attribute__((global)) void hc_kernel0(const float *in, float *out) {
  int thread = __nvvm_read_ptx_sreg_tid_x();
  int first = 64 * __nvvm_read_ptx_sreg_ctaid_x();
  const float *source = in + 4 * (first + thread);
  Quad *staged = hc_shared + thread;
  float *target = out + 4 * (first + thread);
#ifdef MISALIGNED_COPY
  source += thread == 5;
#endif
#ifdef MISALIGNED_STORE
  target += thread == 5;
#endif
#ifdef COPY_PAST_INPUT
  source += 4;
#endif
#ifdef COPY_PAST_SHARED
  ++staged;
#endif
#ifdef STORE_PAST_OUTPUT
  target += 4;
#endif
  __nvvm_cp_async_cg_shared_global_16((SHARED void *)staged, (const GLOBAL void *)source);
#ifndef NO_COMMIT
  __nvvm_cp_async_commit_group();
#endif
#if defined(SHORT_WAIT)
  __nvvm_cp_async_wait_group(1);
#elif !defined(NO_WAIT)
  __nvvm_cp_async_wait_group(0);
#endif
#ifndef NO_BARRIER
  __syncthreads();
#endif
  Quad value = hc_shared[63 - thread];
#ifdef LOAD_PAST_INPUT
  (void)*(const volatile float *)(source + 4);
#endif
#ifdef LOAD_PAST_SHARED
  (void)*(const volatile float *)(staged + 1);
#endif
#ifdef EARLY_COPY
  __nvvm_cp_async_cg_shared_global_16((SHARED void *)staged, (const GLOBAL void *)source);
#endif
#ifdef UNKNOWN_INTRINSIC
  value[0] += __nvvm_read_ptx_sreg_clock();
#endif
#ifdef INLINE_ASSEMBLY
  asm volatile("membar.gl;");
#endif
  *(Quad *)target = value;
}
