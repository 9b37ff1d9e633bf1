// A block, or a whole grid, as a team (see core/matrix.h) whose workers hold one number each.
#pragma once

#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include "core/matrix.h"

namespace warfast::cuda {

#ifdef __CUDACC__
constexpr int kThreadsInWarp = 32;

__device__ inline char* shared_memory() {
  extern __shared__ __align__(16) char memory[];
  return memory;
}
#endif

__device__ inline void sync_grid() { cooperative_groups::this_grid().sync(); }

template <int Warps, int Accumulators, bool WholeGrid = false>
struct Team {
  template <class T>
  using Lanes = T;
  template <class T>
  static constexpr Index width = 1;
  static constexpr int accumulators = Accumulators;

  static constexpr int kThreads = Warps * kThreadsInWarp, kLargestSum = 24;
  // The start of shared memory is kept for sums.
  static constexpr std::size_t kReservedBytes = (kThreads + kThreadsInWarp) * kLargestSum;

  template <class T>
  __device__ static T load(const T* from) {
    return *from;
  }
  template <class T, class V>
  __device__ static void store(T* to, V value) {
    *to = value;
  }
  template <class T>
  __device__ static T sqrt(T value) {
    return std::sqrt(value);
  }
  template <class T>
  __device__ static T total(T value) {
    return value;
  }

  template <class F>
  __device__ __forceinline__ static void each(Index count, F f) {
    const Index first = WholeGrid ? Index{blockIdx.x} * kThreads : 0;
    const Index workers = WholeGrid ? Index{gridDim.x} * kThreads : kThreads;
    for (Index i = first + threadIdx.x; i < count; i += workers) f(i);
    sync();
  }
  template <class F>
  __device__ __forceinline__ static void each(Index m, Index n, F f) {
    each(m * n, [&](Index place) WARFAST_INLINE_LAMBDA {
      const Index i = place / n;
      f(i, place - i * n);
    });
  }
  template <class F>
  __device__ __forceinline__ static void each_down(Index m, Index n, F f) {
    each(n, m, [&](Index j, Index i) WARFAST_INLINE_LAMBDA { f(i, j); });
  }

  // In a grid, each block repeats the sum.
  template <class F>
  __device__ static auto sum(Index count, F f) {
    using T = decltype(f(0));
    static_assert(sizeof(T) <= kLargestSum);
    T *of_threads = reinterpret_cast<T*>(shared_memory()), *of_lanes = of_threads + kThreads;
    T own{}, all{};
    for (Index i = threadIdx.x; i < count; i += kThreads) own = own + f(i);
    of_threads[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < kThreadsInWarp) {
      for (int warp = 1; warp < Warps; ++warp)
        own = own + of_threads[warp * kThreadsInWarp + threadIdx.x];
      of_lanes[threadIdx.x] = own;
    }
    __syncthreads();
    for (int lane = 0; lane < kThreadsInWarp && lane < count; ++lane) all = all + of_lanes[lane];
    sync();
    return all;
  }

  template <class T>
  __device__ static void transpose(Index m, Index n, Matrix<const T> from, Matrix<T> to) {
    each(m, n, [=](Index i, Index j) { to(j, i) = from(i, j); });
  }

  __device__ static void sync() { WholeGrid ? sync_grid() : __syncthreads(); }
};

}  // namespace warfast::cuda
