// What the stand-ins for compiled models share.
#ifndef HC_TEST_RUNTIME_MODELS_MODEL_H
#define HC_TEST_RUNTIME_MODELS_MODEL_H

#include "hc/abi.h"

#if defined(__x86_64__)
#define ARCH "x86_64"
#else
#define ARCH "aarch64"
#endif

#ifndef ABI_VERSION
#define ABI_VERSION HC_ABI_VERSION
#endif

/// Tests overwrite the spaces in a copy of the file, to make variants of it.
#define MANIFEST_START                                                         \
  R"({"unsplittable": ""                        ,)"                            \
  R"("cpu": {"features": [                ], "arch": ")" ARCH R"("},)"

extern "C" const hc_model_table hc_compiled_model;

#endif
