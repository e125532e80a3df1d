// The calls of libcuda.so.1. See docs/gpu-testing.md.
#include "cuda/Driver.h"

#include "Kernel.h"
#include "Stream.h"
#include "hc/abi.h"

#include <any>
#include <cstring>
#include <mutex>
#include <optional>

using namespace hc::emulator;
using namespace hc::rt::cuda;

namespace {

using Clock = std::chrono::steady_clock;
template <typename T> using Ref = std::shared_ptr<T>;

constexpr auto invalidContext = static_cast<Result>(201);
constexpr auto invalidPtx = static_cast<Result>(218);
constexpr auto notFound = static_cast<Result>(500);
constexpr auto notReady = static_cast<Result>(600);

struct Function {
  Ref<Kernel> kernel;
  size_t sharedLimit = defaultSharedBytes;
};

struct Event {
  Ref<Stream> stream; ///< Null until it is recorded.
  size_t position = 0;
  Clock::time_point time;
};

/// Adds a node's work to a stream.
using Node = std::function<void(const Ref<Stream> &)>;
struct Graph {
  std::vector<Node> nodes;
  std::vector<Handle> handles;
};
struct Executable : Graph {};

struct Range {
  size_t size;
  int device;
};

struct State {
  std::mutex mutex;
  std::map<Handle, std::any> objects{{nullptr, std::make_shared<Stream>()}};
  std::map<const char *, Range> memory;
  size_t allocated = 0;
};

/// Never destroyed, since the caller's destructors may run after ours.
State &state = *new State;
thread_local std::vector<Handle> contexts;
/// A context is the address of its device's element.
char primaryContexts[64];

int64_t setting(const char *name, int64_t fallback) {
  const char *text = std::getenv(name);
  return text ? std::strtoll(text, nullptr, 10) : fallback;
}
int countDevices() { return setting("HC_EMULATOR_DEVICES", 1); }
size_t totalMemory() { return setting("HC_EMULATOR_MEMORY", int64_t{8} << 30); }

int currentDevice() {
  return static_cast<char *>(contexts.back()) - primaryContexts;
}

template <typename Body> Result locked(Body body) {
  std::lock_guard lock(state.mutex);
  if constexpr (std::is_void_v<decltype(body())>)
    return body(), Success;
  else
    return body();
}

template <typename Body> Result inContext(Body body) {
  return contexts.empty() ? invalidContext : locked(body);
}

template <typename T> Result create(Handle *handle, T value = {}) {
  auto object = std::make_shared<T>(std::move(value));
  state.objects[ *handle = object.get()] = object;
  return Success;
}

template <typename T> Ref<T> get(Handle handle) {
  auto found = state.objects.find(handle);
  if (found == state.objects.end() || found->second.type() != typeid(Ref<T>))
    fault("a handle is stale or of the wrong kind");
  return std::any_cast<Ref<T>>(found->second);
}

template <typename T> Result destroy(Handle handle) {
  return inContext([&] { state.objects.erase(get<T>(handle).get()); });
}

/// An empty tensor may lie at the very end of an allocation.
const Range *findRange(const void *start, size_t size) {
  const auto *address = static_cast<const char *>(start);
  auto next = state.memory.upper_bound(address);
  if (next == state.memory.begin())
    return nullptr;
  const auto &[base, range] = *std::prev(next);
  return address + size <= base + range.size ? &range : nullptr;
}

void checkOnDevice(const void *start, size_t size) {
  if (!findRange(start, size))
    fault("an address is outside the device's memory");
}

/// Treats the host's memory as pinned, so that it too is touched late.
Result copy(void *to, const void *from, size_t size, Handle stream,
            bool toDevice, bool fromDevice) {
  return inContext([&] {
    get<Stream>(stream)->add([=] {
      if (toDevice)
        checkOnDevice(to, size);
      if (fromDevice)
        checkOnDevice(from, size);
      std::memcpy(to, from, size);
    });
  });
}

void record(const Ref<Event> &event, const Ref<Stream> &stream) {
  event->stream = stream;
  event->position = stream->add([event] { event->time = Clock::now(); });
}

std::optional<Node> makeKernelNode(const KernelNodeParams &params) {
  Ref<Function> function = get<Function>(params.function);
  if (params.grid[0] == 0 || params.block[0] == 0 ||
      params.block[0] > maxThreads ||
      params.sharedBytes > function->sharedLimit)
    return std::nullopt;
  if (params.grid[1] * params.grid[2] * params.block[1] * params.block[2] != 1)
    fault("a launch has more than one axis");
  std::vector<void *> arguments(function->kernel->parameters);
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = *static_cast<void **>(params.arguments[i]);
    if (reinterpret_cast<uintptr_t>(arguments[i]) % HC_GPU_ALIGNMENT != 0)
      fault("misaligned address as a kernel's argument ", i);
  }
  return [=](const Ref<Stream> &stream) {
    stream->add([=] {
      for (void *argument : arguments)
        checkOnDevice(argument, 0);
      function->kernel->launch(params.grid[0], params.block[0],
                               params.sharedBytes, arguments.data());
    });
  };
}

Result append(Handle *handle, Handle graphHandle,
              std::span<const Handle> dependencies, std::optional<Node> node) {
  Ref<Graph> graph = get<Graph>(graphHandle);
  if (!node)
    return InvalidValue;
  std::span all(graph->handles);
  if (!std::ranges::equal(dependencies, all.last(all.empty() ? 0 : 1)))
    fault("a graph is not a chain");
  create<size_t>(handle, graph->nodes.size());
  graph->nodes.push_back(*node);
  graph->handles.push_back(*handle);
  return Success;
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

#define HC_DECLARE(name, suffix, ...) Result cu##name##suffix(__VA_ARGS__);
HC_CUDA_CALLS(HC_DECLARE)

Result cuInit(unsigned) { return countDevices() > 0 ? Success : NoDevice; }

Result cuDriverGetVersion(int *version) {
  *version = setting("HC_EMULATOR_VERSION", 13000);
  return Success;
}

Result cuGetErrorString(Result result, const char **text) {
  *text = result == InvalidValue ? "invalid argument" : "emulated error";
  return Success;
}

Result cuDeviceGetCount(int *count) {
  *count = countDevices();
  return Success;
}

Result cuDeviceGet(int *device, int number) {
  *device = number;
  return number >= 0 && number < countDevices() ? Success : InvalidValue;
}

Result cuDeviceGetName(char *name, int size, int) {
  std::snprintf(name, size, "hc emulator");
  return Success;
}

Result cuDeviceGetAttribute(int *value, int attribute, int) {
  int chip = setting("HC_EMULATOR_CHIP", 90);
  *value = std::map<int, int>{{computeCapabilityMajor, chip / 10},
                              {computeCapabilityMinor, chip % 10},
                              {maxSharedMemoryOptIn, maxSharedBytes}}
               .at(attribute);
  return Success;
}

Result cuDevicePrimaryCtxRetain(Handle *context, int device) {
  *context = &primaryContexts[device];
  return Success;
}

Result cuDevicePrimaryCtxRelease_v2(int) { return Success; }

Result cuCtxPushCurrent_v2(Handle context) {
  contexts.push_back(context);
  return Success;
}

Result cuCtxPopCurrent_v2(Handle *context) {
  return inContext([&] {
    *context = contexts.back();
    contexts.pop_back();
  });
}

Result cuModuleLoadDataEx(Handle *module, const void *image, unsigned count,
                          int *options, void **values) {
  return inContext([&] {
    constexpr std::string_view marker = "// bitcode: ";
    std::string_view ptx = static_cast<const char *>(image);
    if (size_t start = ptx.rfind(marker); start != ptx.npos) {
      ptx.remove_prefix(start + marker.size());
      return create(module, loadKernels(ptx.substr(0, ptx.find('\n'))));
    }
    if (count == 2 && options[0] == jitErrorLog)
      std::snprintf(static_cast<char *>(values[0]),
                    reinterpret_cast<size_t>(values[1]),
                    "the emulator needs a model compiled with --embed-bitcode");
    return invalidPtx;
  });
}

Result cuModuleUnload(Handle module) { return destroy<Kernels>(module); }

Result cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  return inContext([&] {
    Ref<Kernels> kernels = get<Kernels>(module);
    auto found = kernels->find(name);
    return found == kernels->end() ? notFound
                                   : create(function, Function{found->second});
  });
}

Result cuFuncSetAttribute(Handle function, int attribute, int value) {
  if (attribute != maxDynamicSharedBytes ||
      static_cast<size_t>(value) > maxSharedBytes)
    return InvalidValue;
  return inContext([&] { get<Function>(function)->sharedLimit = value; });
}

Result cuMemGetInfo_v2(size_t *free, size_t *total) {
  return inContext([&] {
    *total = totalMemory();
    *free = *total - state.allocated;
  });
}

Result cuMemAlloc_v2(void **start, size_t size) {
  return inContext([&] {
    if (size == 0)
      return InvalidValue;
    if (state.allocated + size > totalMemory() ||
        posix_memalign(start, 256, size) != 0)
      return OutOfMemory;
    std::memset(*start, 0xFF, size);
    state.memory[static_cast<char *>(*start)] = {size, currentDevice()};
    state.allocated += size;
    return Success;
  });
}

/// Does not wait for the streams, so work that still needs the memory faults.
Result cuMemFree_v2(void *start) {
  return inContext([&] {
    auto freed = state.memory.extract(static_cast<char *>(start));
    if (!freed)
      fault("memory is freed twice, or was never allocated");
    state.allocated -= freed.mapped().size;
    std::free(start);
  });
}

/// Lets a test pass the host's own tensors as the device's.
Result cuMemHostRegister_v2(void *start, size_t size, unsigned) {
  return locked([&] { state.memory[static_cast<char *>(start)] = {size, 0}; });
}

Result cuMemHostUnregister(void *start) {
  return locked([&] { state.memory.erase(static_cast<char *>(start)); });
}

Result cuPointerGetAttribute(void *value, int attribute, const void *address) {
  return inContext([&] {
    const Range *range = findRange(address, 1);
    if (!range || attribute != pointerDeviceOrdinal)
      return InvalidValue;
    *static_cast<int *>(value) = range->device;
    return Success;
  });
}

Result cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t size,
                            Handle stream) {
  return copy(to, from, size, stream, /*toDevice=*/true, /*fromDevice=*/false);
}

Result cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t size,
                            Handle stream) {
  return copy(to, from, size, stream, /*toDevice=*/false, /*fromDevice=*/true);
}

Result cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t size,
                            Handle stream) {
  return copy(to, from, size, stream, /*toDevice=*/true, /*fromDevice=*/true);
}

Result cuMemsetD8Async(void *start, unsigned char value, size_t size,
                       Handle stream) {
  return inContext([&] {
    get<Stream>(stream)->add([=] {
      checkOnDevice(start, size);
      std::memset(start, value, size);
    });
  });
}

Result cuStreamCreate(Handle *stream, unsigned) {
  return inContext([&] { return create<Stream>(stream); });
}

Result cuStreamDestroy_v2(Handle stream) { return destroy<Stream>(stream); }

Result cuStreamSynchronize(Handle stream) {
  return locked([&] { get<Stream>(stream)->finish(); });
}

Result cuStreamWaitEvent(Handle stream, Handle event, unsigned) {
  return inContext([&] {
    get<Stream>(stream)->add([awaited = *get<Event>(event)] {
      if (awaited.stream)
        awaited.stream->runUntil(awaited.position);
    });
  });
}

Result cuEventCreate(Handle *event, unsigned) {
  return inContext([&] { return create<Event>(event); });
}

Result cuEventDestroy_v2(Handle event) { return destroy<Event>(event); }

Result cuEventRecord(Handle event, Handle stream) {
  return inContext([&] { record(get<Event>(event), get<Stream>(stream)); });
}

Result cuEventSynchronize(Handle handle) {
  return locked([&] {
    if (Ref<Event> event = get<Event>(handle); event->stream)
      event->stream->runUntil(event->position);
  });
}

Result cuEventElapsedTime(float *milliseconds, Handle first, Handle second) {
  return inContext([&] {
    Ref<Event> start = get<Event>(first), end = get<Event>(second);
    for (const Ref<Event> &event : {start, end})
      if (!event->stream || !event->stream->hasReached(event->position))
        return notReady;
    *milliseconds =
        std::chrono::duration<float, std::milli>(end->time - start->time)
            .count();
    return Success;
  });
}

Result cuGraphCreate(Handle *graph, unsigned) {
  return inContext([&] { return create<Graph>(graph); });
}

Result cuGraphDestroy(Handle graph) {
  return inContext([&] {
    for (Handle node : get<Graph>(graph)->handles)
      state.objects.erase(node);
    state.objects.erase(graph);
  });
}

Result cuGraphAddKernelNode_v2(Handle *node, Handle graph,
                               const Handle *dependencies, size_t count,
                               const KernelNodeParams *params) {
  return inContext([&] {
    return append(node, graph, {dependencies, count}, makeKernelNode(*params));
  });
}

Result cuGraphAddEventRecordNode(Handle *node, Handle graph,
                                 const Handle *dependencies, size_t count,
                                 Handle event) {
  return inContext([&] {
    return append(node, graph, {dependencies, count},
                  std::bind_front(record, get<Event>(event)));
  });
}

Result cuGraphInstantiateWithFlags(Handle *executable, Handle graph,
                                   unsigned long long) {
  return inContext(
      [&] { return create(executable, Executable{*get<Graph>(graph)}); });
}

Result cuGraphExecKernelNodeSetParams_v2(Handle executable, Handle handle,
                                         const KernelNodeParams *params) {
  return inContext([&] {
    std::optional<Node> node = makeKernelNode(*params);
    if (!node)
      return InvalidValue;
    get<Executable>(executable)->nodes.at(*get<size_t>(handle)) = *node;
    return Success;
  });
}

Result cuGraphExecDestroy(Handle executable) {
  return destroy<Executable>(executable);
}

Result cuGraphLaunch(Handle executable, Handle stream) {
  return inContext([&] {
    for (const Node &node : get<Executable>(executable)->nodes)
      node(get<Stream>(stream));
  });
}

} // extern "C"
#pragma GCC visibility pop
