#ifndef HC_CUDA_CUDADEVICE_H
#define HC_CUDA_CUDADEVICE_H

#include "core/Device.h"

namespace hc::rt::cuda {

std::unique_ptr<Device> openCudaDevice(const Manifest &manifest,
                                       const hc_options &options);

} // namespace hc::rt::cuda

#endif
