// A fitted network in the hc language, which is the only way to run one.
#ifndef HC_PAIRNET_DESCRIPTION_H
#define HC_PAIRNET_DESCRIPTION_H

#include "files/OutputFile.h"
#include "lib/PairNet/Network.h"

namespace hc::pairnet {

/// The model takes (rows, inputs) and gives (rows, outputs), both in f64. Its
/// text holds only sizes: no name or value from the data.
void writeModel(const Network &network, rt::OutputFile &description,
                rt::OutputFile &weights);

/// A batch whose intermediate values stay in the cache.
int64_t chooseBatch(int64_t inputs, int64_t outputs);

} // namespace hc::pairnet

#endif
