#ifndef HC_TEST_EMULATOR_FAULT_H
#define HC_TEST_EMULATOR_FAULT_H

#include <cstdlib>
#include <iostream>

namespace hc::emulator {

/// Ends the process, so that no caller can overlook the fault.
template <typename... Parts> [[noreturn]] void fault(const Parts &...parts) {
  ((std::cerr << "emulator: ") << ... << parts) << std::endl;
  std::_Exit(70);
}

} // namespace hc::emulator

#endif
