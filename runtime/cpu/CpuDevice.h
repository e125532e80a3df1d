#ifndef HC_CPU_CPUDEVICE_H
#define HC_CPU_CPUDEVICE_H

#include "core/Device.h"

namespace hc::rt {

std::unique_ptr<Device> openCpuDevice(const Manifest &manifest,
                                      const hc_options &options);

} // namespace hc::rt

#endif
