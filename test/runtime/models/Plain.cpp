// A library that is not a model, and must never be loaded.
#include <cstdlib>

[[gnu::constructor]] static void onLoad() { std::abort(); }
