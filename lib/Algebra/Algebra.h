// The number systems: u = x + ty with t * t = sigma.

#ifndef HC_ALGEBRA_ALGEBRA_H
#define HC_ALGEBRA_ALGEBRA_H

#include <array>
#include <optional>
#include <string_view>

namespace hc {

enum class Algebra { Real, Complex, Dual, Double };

inline constexpr std::array<std::string_view, 4> algebraNames = {
    "real", "complex", "dual", "double"};

inline std::string_view nameOf(Algebra algebra) {
  return algebraNames[static_cast<size_t>(algebra)];
}

inline std::optional<Algebra> parseAlgebra(std::string_view name) {
  for (size_t i = 0; i < algebraNames.size(); ++i)
    if (algebraNames[i] == name)
      return static_cast<Algebra>(i);
  return std::nullopt;
}

inline int partsOf(Algebra algebra) { return algebra == Algebra::Real ? 1 : 2; }

inline int sigmaOf(Algebra algebra) {
  return (algebra == Algebra::Double) - (algebra == Algebra::Complex);
}

} // namespace hc

#endif
