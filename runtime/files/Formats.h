// The readers and writers behind TensorFile.h. A reader's tensors point into
// the file, and their sizes have been checked against it.
#ifndef HC_FILES_FORMATS_H
#define HC_FILES_FORMATS_H

#include "files/TensorFile.h"

namespace hc::rt {

/// The header that follows a little-endian length at `offset`.
std::string_view readHeader(const InputFile &file, size_t offset,
                            size_t lengthSize);

/// The inverse, for a header at `offset`. Spaces and then `end` pad it so that
/// the data is aligned.
void writeHeader(OutputFile &file, size_t offset, size_t lengthSize,
                 std::string header, char end);

/// Points `tensor.data` at the rest of the file, which it must fill.
void takeRest(const InputFile &file, size_t offset, StoredTensor &tensor);

bool isIdx(std::string_view bytes);
StoredTensor readIdx(const InputFile &file);

bool isNpy(std::string_view bytes);
StoredTensor readNpy(const InputFile &file);

bool isSafetensors(std::string_view bytes);
std::map<std::string, StoredTensor> readSafetensors(const InputFile &file,
                                                    Metadata &metadata);

} // namespace hc::rt

#endif
