// Just enough of CUDA to run csrc/cuda on the host, under sanitizers. Each CUDA thread is a real
// thread, so ThreadSanitizer sees a missing barrier. The "device" is small, to keep that quick.
#pragma once

#include <array>
#include <barrier>
#include <bit>
#include <cstddef>
#include <cstring>
#include <deque>
#include <thread>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(...)

struct dim3 {
  unsigned x;
  dim3(unsigned x = 0) : x(x) {}
};
inline thread_local dim3 threadIdx, blockIdx, gridDim;

namespace warfast::cuda {
constexpr int kThreadsInWarp = 2, kProcessors = 16, kResident = 1, kSharedBytes = 160 << 10;

struct HostWarp {
  std::barrier<> barrier{kThreadsInWarp};
  std::array<const void*, kThreadsInWarp> offered;
};

struct HostBlock {
  std::barrier<> barrier;
  std::deque<HostWarp> warps;
  std::vector<char> memory;  // all bits set, so that a number read too early is NaN
  HostBlock(unsigned threads, std::size_t bytes)
      : barrier(threads), warps(threads / kThreadsInWarp), memory(bytes, char(-1)) {}
};
inline thread_local HostBlock* host_block;
inline thread_local std::barrier<>* host_grid;  // null unless the launch is cooperative

inline HostWarp& host_warp() { return host_block->warps[threadIdx.x / kThreadsInWarp]; }
}  // namespace warfast::cuda

inline void __syncthreads() { warfast::cuda::host_block->barrier.arrive_and_wait(); }
inline void __syncwarp() { warfast::cuda::host_warp().barrier.arrive_and_wait(); }
inline int __clz(int bits) { return std::countl_zero(unsigned(bits)); }

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
enum cudaDeviceAttr { cudaDevAttrMaxSharedMemoryPerBlockOptin, cudaDevAttrMultiProcessorCount };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
struct cudaFuncAttributes {};
using cudaStream_t = void*;

inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, auto) { return cudaSuccess; }
inline cudaError_t cudaFuncSetAttribute(auto, cudaFuncAttribute, int) { return cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  using namespace warfast::cuda;
  return *value = which == cudaDevAttrMultiProcessorCount ? kProcessors : kSharedBytes, cudaSuccess;
}
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, auto, int,
                                                                 std::size_t) {
  return *blocks = warfast::cuda::kResident, cudaSuccess;
}

template <class Argument>
cudaError_t launch_on_host(void (*kernel)(Argument), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, bool cooperative) {
  using namespace warfast::cuda;
  if (grid.x == 0 || shared_bytes > kSharedBytes ||
      (cooperative && grid.x > kProcessors * kResident)) {
    return cudaErrorInvalidConfiguration;
  }
  std::barrier<> grid_barrier(grid.x * block.x);
  std::deque<HostBlock> blocks;
  std::vector<std::thread> threads;
  for (unsigned b = 0; b < grid.x; ++b) {
    HostBlock* own = &blocks.emplace_back(block.x, shared_bytes);
    for (unsigned t = 0; t < block.x; ++t) {
      threads.emplace_back([=, &grid_barrier] {
        threadIdx = t, blockIdx = b, gridDim = grid;
        host_block = own, host_grid = cooperative ? &grid_barrier : nullptr;
        kernel(*static_cast<Argument*>(arguments[0]));
      });
    }
  }
  for (std::thread& thread : threads) thread.join();
  return cudaSuccess;
}

inline cudaError_t cudaLaunchKernel(auto kernel, dim3 grid, dim3 block, void** arguments,
                                    std::size_t shared_bytes, cudaStream_t) {
  return launch_on_host(kernel, grid, block, arguments, shared_bytes, false);
}
inline cudaError_t cudaLaunchCooperativeKernel(auto kernel, dim3 grid, dim3 block, void** arguments,
                                               std::size_t shared_bytes, cudaStream_t) {
  return launch_on_host(kernel, grid, block, arguments, shared_bytes, true);
}
