// Stands in for csrc/cuda/hardware.cuh.
#pragma once

#include <cuda_runtime.h>

namespace warfast::cuda {

inline char* shared_memory() { return host_block->memory.data(); }

inline unsigned thread_number() { return threadIdx.x; }

inline void sync_grid() { host_grid->arrive_and_wait(); }

template <class T>
T exchange(T value, int bits) {
  const unsigned own = threadIdx.x % kThreadsInWarp;
  host_warp().offered[own] = &value;
  __syncwarp();
  const T other = *static_cast<const T*>(host_warp().offered[own ^ bits]);
  __syncwarp();
  return other;
}

}  // namespace warfast::cuda
