#ifndef HC_CUDA_GRAPH_H
#define HC_CUDA_GRAPH_H

#include "cuda/Gpu.h"

namespace hc::rt::cuda {

/// An entry's launches as a chain in one CUDA graph. Every call needs a scope.
///
/// `arguments` holds those of all launches, in order. They are part of the
/// graph, so a launch is updated when one of its own has changed.
class Graph {
public:
  /// A `timed` graph has an event before the first launch and after each.
  Graph(const Gpu &gpu, const Entry &entry, std::span<void *const> arguments,
        bool timed);

  void launch(std::span<void *const> arguments, Handle stream);

  /// Of a timed graph that has finished.
  void readSeconds(double *launchSeconds) const;

private:
  struct Node {
    const Launch *launch;
    size_t firstArgument;
    Handle handle = nullptr;
  };

  KernelNodeParams describe(const Node &node);

  const Gpu &gpu;
  const Entry &entry;
  std::vector<void *> bound;
  std::vector<void *> addresses; ///< Of the elements of `bound`.
  std::vector<Node> nodes;       ///< Of the launches that have blocks.
  std::vector<Owned> events;
  Owned graph; ///< Updates name its nodes, so it has to stay.
  Owned executable;
};

} // namespace hc::rt::cuda

#endif
