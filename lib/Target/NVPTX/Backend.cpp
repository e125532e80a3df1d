#include "lib/Target/CPU/Backend.h"
#include "lib/Target/NVPTX/Kernels.h"

#include "llvm/Support/FormatVariadic.h"

namespace hc {
namespace {

constexpr Chip chips[] = {
    {80, 108, true}, {86, 84, false}, {89, 142, false}, {90, 132, true}};

constexpr int64_t maxBlocks = std::numeric_limits<int32_t>::max();

class GpuTarget final : public Target {
public:
  GpuTarget(GpuOptions options, const Chip &chip, const Cpu &host)
      : Target({.vectorBytes = gpuVectorBytes, .blockThreads = 128}),
        options(std::move(options)), chip(chip), host(host) {
    this->host.features = {};
  }

  LogicalResult startEntry(MutableArrayRef<Group> groups) override {
    for (Group &group : groups)
      if (group.layer && !group.layer->resultChain.empty())
        return emitError(group.layer->products.getLoc(),
                         "this linalg has Winograd tiles, which only the CPU "
                         "runs; use --hc-choose-schemes=target=nvptx");
    return success();
  }

  LayerReport emitLayer(Group &group, Program &program) override {
    static constexpr const char *multipliers[] = {"fma", "3xtf32", "tf32"};
    GpuTile tile = chooseTile(*group.layer, chip, options);
    emitGpuLayer(group, tile, machine, program);
    ContractionShape shape = group.layer->shape(false);
    return {shape.groups * shape.columns * shape.depth() * shape.weightPlanes *
                shape.elementBytes,
            llvm::formatv(
                "{0}x{1} {2}, blocks of {3}, {4} stages of {5}, split {6}",
                tile.warpRows, tile.warpColumns,
                multipliers[size_t(tile.multiplier)], tile.name(), tile.stages,
                tile.depth, tile.split)};
  }

  llvm::json::Object requirements() const override {
    llvm::json::Object fields = describeCpu(host);
    fields["gpu"] =
        llvm::json::Object{{"chip", chip.number}, {"ptx", ptxVersion}};
    return fields;
  }

  FailureOr<std::string> compile(Location loc, Program &program,
                                 StringRef manifest, Emit emit) override {
    for (const auto &[name, entry] : program.entries)
      for (const Launch &launch : entry.launches)
        if (launch.units > maxBlocks)
          return emitError(loc, "'")
                 << launch.layer << "' is too large for a GPU";
    FailureOr<std::string> text = lowerForGpu(
        loc, program.kernels, chip, emit == Emit::LLVM, options.embedBitcode);
    if (failed(text) || (emit != Emit::Shared && emit != Emit::Object))
      return text;
    return compileModel(loc, program.kernels, manifest, *text, host, emit);
  }

private:
  GpuOptions options;
  Chip chip;
  Cpu host;
};

/// Reports a name that none of `items` has.
template <typename T>
const T *findNamed(Location loc, StringRef what, StringRef name,
                   ArrayRef<T> items) {
  auto names = llvm::map_to_vector(items, std::mem_fn(&T::name));
  if (const auto *found = llvm::find(names, name); found != names.end())
    return &items[found - names.begin()];
  emitError(loc, "cannot compile for the ")
      << what << " '" << name << "'; choose one of " << llvm::join(names, ", ");
  return nullptr;
}

} // namespace

std::unique_ptr<Target> createGpuTarget(Location loc, const GpuOptions &options,
                                        const Cpu &host) {
  const Chip *chip = findNamed(loc, "chip", options.chip, ArrayRef(chips));
  if (!chip || (!options.tile.empty() &&
                !findNamed(loc, "tile", options.tile, gpuTiles())))
    return nullptr;
  return std::make_unique<GpuTarget>(options, *chip, host);
}

} // namespace hc
