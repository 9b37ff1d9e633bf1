// What the teams need from a GPU beyond plain CUDA. tests/cuda_on_host has its own version.
#pragma once

#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cstring>

namespace warfast::cuda {

constexpr int kThreadsInWarp = 32;

__device__ inline char* shared_memory() {
  extern __shared__ __align__(16) char memory[];
  return memory;
}

// threadIdx.x, read afresh. Or the compiler would work out every address of a training step before
// the first, and spill them.
__device__ __forceinline__ unsigned thread_number() {
  unsigned number;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(number));
  return number;
}

__device__ inline void sync_grid() { cooperative_groups::this_grid().sync(); }

// The value of the thread whose number in the warp differs in these bits.
template <class T>
__device__ __forceinline__ T exchange(T value, int bits) {
  int words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __shfl_xor_sync(~0u, word, bits);
  memcpy(&value, words, sizeof(T));
  return value;
}

}  // namespace warfast::cuda
