// Scratch memory for the kernels.
#pragma once

#include <memory>
#include <new>
#include <vector>

#include "core/matrix.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace warfast::cpu::WARFAST_TARGET {

// Uninitialised memory on a cache line's boundary.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index count) : memory(static_cast<T*>(operator new(count * sizeof(T), kLine))) {}
  T* data() const { return memory.get(); }

 private:
  static constexpr std::align_val_t kLine{64};
  struct Free {
    void operator()(T* memory) const { operator delete(memory, kLine); }
  };
  std::unique_ptr<T, Free> memory;
};

// Page faults take most of the time of filling a large new array. NumPy gives the same advice.
template <class T>
void prefer_huge_pages([[maybe_unused]] T* array, [[maybe_unused]] Index count) {
#ifdef __linux__
  constexpr std::uintptr_t kHuge = 2 << 20;
  const auto begin = reinterpret_cast<std::uintptr_t>(array), end = begin + count * sizeof(T);
  const std::uintptr_t first = (begin + kHuge - 1) / kHuge * kHuge, last = end / kHuge * kHuge;
  if (end - begin >= 8 * kHuge)
    madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

// One make(arena) for each thread. It is built before the threads start, which must not throw.
template <class Worker, class T = float>
class PerThread {
 public:
  template <class Make>
  PerThread(int threads, Make make) {
    Arena<T> need;
    make(need);
    for (int thread = 0; thread < threads; ++thread) {
      Arena<T> arena{buffers.emplace_back(need.used).data()};
      workers.push_back({make(arena)});
    }
  }
  Worker& operator[](int thread) { return workers[thread].worker; }

 private:
  struct alignas(64) OwnLine {
    Worker worker;
  };
  std::vector<Buffer<T>> buffers;
  std::vector<OwnLine> workers;
};

}  // namespace warfast::cpu::WARFAST_TARGET
