// Stands in for csrc/cuda/hardware.cuh.
#pragma once

#include <cuda_runtime.h>

namespace warfast::cuda {

inline char* shared_memory() { return host_block->memory.data(); }

inline unsigned thread_number() { return threadIdx.x; }

inline void sync_threads(int barrier, int threads) {
  // Only the first use takes the lock, which ThreadSanitizer would count as one more barrier.
  thread_local std::map<int, std::barrier<>*> known;
  if (!known[barrier]) {
    const std::lock_guard lock(host_block->naming);
    known[barrier] = &host_block->named_barriers.try_emplace(barrier, threads).first->second;
  }
  known[barrier]->arrive_and_wait();
}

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
