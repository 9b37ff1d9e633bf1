// Launches a task with its scratch memory: shared memory where it fits, or else PyTorch's.
//
// A task is a struct with the types Team and Number; kResident, the blocks for which a
// multiprocessor should have registers; `worker(arena)`, which takes the scratch that
// a team needs, and `operator()(worker)`, which runs on the device.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "cuda/kernels.h"
#include "cuda/team.cuh"

namespace warfast::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

inline int attribute(cudaDeviceAttr which, const Run& run) {
  int value;
  check(cudaDeviceGetAttribute(&value, which, run.device));
  return value;
}

inline Index processors(const Run& run) { return attribute(cudaDevAttrMultiProcessorCount, run); }

// For a caller's memory that is loaded in lanes.
inline void require_aligned(std::initializer_list<const float*> buffers) {
  for (const float* buffer : buffers) {
    if (reinterpret_cast<std::uintptr_t>(buffer) % kLaneBytes) {
      throw std::invalid_argument("a network's buffers must start at a multiple of 16 bytes");
    }
  }
}

template <class T>
T* allocate(Index count, const Run& run) {
  return static_cast<T*>(run.allocate(count * sizeof(T)));
}

template <class Task>
struct Launched {
  Task task;
  typename Task::Number* workspace;
  Index scratch_stride;
};

// Shared memory has its own instructions, so each place of the scratch has its own kernel.
template <class Task, bool InShared>
__global__ void __launch_bounds__(Task::Team::kThreads, InShared ? Task::kResident : 1)
    kernel(const Launched<Task> launched) {
  using T = typename Task::Number;
  T* scratch = InShared ? reinterpret_cast<T*>(shared_memory() + kReservedBytes)
                        : launched.workspace + blockIdx.x * launched.scratch_stride;
  __builtin_assume(scratch != nullptr);
  Arena<T> arena{scratch};
  auto worker = launched.task.worker(arena);
  launched.task(worker);
}

enum class Blocks {
  independent,
  in_step,  // they wait for each other with sync_grid()
};

template <class Task>
class Launch {
  using T = typename Task::Number;
  using Team = typename Task::Team;
  static constexpr bool kOneTeam = Team::kScope == Scope::grid;  // which shares one scratch
  static constexpr bool kAlwaysFits = Team::kWarps == 1;         // it only gets small work

 public:
  Launch(const Task& task, const Run& run) : run(run) {
    Arena<T> need;
    task.worker(need);
    scratch = need.used;
    const std::size_t most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, run);
    shared_bytes = kReservedBytes + scratch * sizeof(T);
    fits = !kOneTeam && shared_bytes <= most;
    if (!fits) shared_bytes = kReservedBytes;
    function = fits ? kernel<Task, !kOneTeam> : kernel<Task, kAlwaysFits>;
    if (shared_bytes > kSharedBytesUnasked) {
      check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    }
  }

  // `wanted` blocks, but at least one and no more than the device runs at once.
  Index at_most(Index wanted) const {
    int resident = 1;
    if (fits && wanted > processors(run)) {
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, Team::kThreads,
                                                          shared_bytes));
    }
    return std::clamp<Index>(wanted, 1, resident * processors(run));
  }

  void operator()(const Task& task, Index blocks, Blocks mode = Blocks::independent) const {
    if (!kOneTeam && scratch > kMostScratch)
      throw std::invalid_argument("too large for a GPU block");
    Launched<Task> launched{task,
                            fits ? nullptr : allocate<T>((kOneTeam ? 1 : blocks) * scratch, run),
                            kOneTeam ? 0 : scratch};
    void* arguments[] = {&launched};
    const dim3 grid(blocks), block(Team::kThreads);
    const auto stream = static_cast<cudaStream_t>(run.stream);
    check(
        mode == Blocks::independent
            ? cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream)
            : cudaLaunchCooperativeKernel(function, grid, block, arguments, shared_bytes, stream));
  }

  bool fits;  // in shared memory

 private:
  static constexpr std::size_t kSharedBytesUnasked = 48 << 10;
  static constexpr Index kMostScratch = 1 << 28;  // a block counts its work in 32 bits
  const Run& run;
  void (*function)(Launched<Task>);
  Index scratch;
  std::size_t shared_bytes;
};

// Calls f(first, size) on one of `teams` teams' share of `count` items, `tile` at a time.
template <class F>
__device__ __forceinline__ void each_tile(Index team, Index teams, Index count, Index tile, F f) {
  for (Index first = team * tile; first < count; first += teams * tile) {
    f(first, smaller(tile, count - first));
  }
}

}  // namespace warfast::cuda
