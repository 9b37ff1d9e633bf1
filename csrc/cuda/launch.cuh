// Launches a task with its scratch memory: shared memory where it fits, or else PyTorch's.
//
// A task is a struct with the types Team and Number, `worker(arena)`, which takes the scratch that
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

template <class T>
T* allocate(Index count, const Run& run) {
  return static_cast<T*>(run.allocate(count * sizeof(T)));
}

template <class Task>
struct Launched {
  Task task;
  typename Task::Number* workspace;  // null where the scratch is in shared memory
  Index scratch_stride;
};

template <class Task>
__global__ void __launch_bounds__(Task::Team::kThreads, 1) kernel(const Launched<Task> launched) {
  using T = typename Task::Number;
  Arena<T> arena{launched.workspace
                     ? launched.workspace + blockIdx.x * launched.scratch_stride
                     : reinterpret_cast<T*>(shared_memory() + Task::Team::kReservedBytes)};
  auto worker = launched.task.worker(arena);
  launched.task(worker);
}

enum class Blocks {
  independent,
  in_step,   // they wait for each other with sync_grid()
  one_team,  // they also share one scratch
};

template <class Task>
class Launch {
  using T = typename Task::Number;
  using Team = typename Task::Team;

 public:
  // Takes up to `wanted` blocks, but no more than the device runs at once.
  Launch(const Task& task, Index wanted, const Run& run, Blocks mode = Blocks::independent)
      : run(run), mode(mode) {
    Arena<T> need;
    task.worker(need);
    scratch = need.used;
    const std::size_t most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, run);
    shared_bytes = Team::kReservedBytes + scratch * sizeof(T);
    fits = mode != Blocks::one_team && shared_bytes <= most;
    if (!fits) shared_bytes = Team::kReservedBytes;
    check(cudaFuncSetAttribute(kernel<Task>, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    int resident;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel<Task>, Team::kThreads,
                                                        shared_bytes));
    const Index at_once =
        Index{fits ? resident : 1} * attribute(cudaDevAttrMultiProcessorCount, run);
    blocks = std::max<Index>(1, std::min(wanted, at_once));
  }

  void operator()(const Task& task) const {
    const bool one_team = mode == Blocks::one_team;
    Launched<Task> launched{task,
                            fits ? nullptr : allocate<T>((one_team ? 1 : blocks) * scratch, run),
                            one_team ? 0 : scratch};
    void* arguments[] = {&launched};
    const dim3 grid(blocks), block(Team::kThreads);
    const auto stream = static_cast<cudaStream_t>(run.stream);
    check(mode == Blocks::independent
              ? cudaLaunchKernel(kernel<Task>, grid, block, arguments, shared_bytes, stream)
              : cudaLaunchCooperativeKernel(kernel<Task>, grid, block, arguments, shared_bytes,
                                            stream));
  }

  Index blocks;
  bool fits;  // in shared memory

 private:
  const Run& run;
  Blocks mode;
  Index scratch;
  std::size_t shared_bytes;
};

// Calls f(first, size) on this block's share of `count` items, `tile` at a time.
template <class F>
__device__ void each_tile(Index count, Index tile, F f) {
  for (Index first = blockIdx.x * tile; first < count; first += gridDim.x * tile) {
    f(first, smaller(tile, count - first));
  }
}

}  // namespace warfast::cuda
