#include "core/Device.h"

#include "cpu/CpuDevice.h"
#include "cuda/CudaDevice.h"

namespace hc::rt {

std::unique_ptr<Device> openDevice(const Manifest &manifest,
                                   const hc_options &options) {
  return manifest.gpu ? cuda::openCudaDevice(manifest, options)
                      : openCpuDevice(manifest, options);
}

} // namespace hc::rt
