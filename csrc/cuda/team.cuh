// A warp, a block or a whole grid as a team (see core/matrix.h).
//
// Work is laid over the threads in powers of two, because a division costs more than most loops'
// bodies.
#pragma once

#include <type_traits>

#include "cuda/hardware.cuh"
#include "cuda/lanes.cuh"
#include "cuda/product.cuh"

namespace warfast::cuda {

enum class Scope { warp, block, grid };

// The start of shared memory has a slot for each warp's part of a sum.
constexpr int kSlotBytes = 32, kReservedBytes = 32 * kSlotBytes;

// The least exponent for which 2^exponent >= count.
__device__ inline int log2_above(Index count) { return count > 1 ? 32 - __clz(int(count - 1)) : 0; }

// Calls use(i, get(i)) in order, but gets several first, so that their waits for memory overlap.
template <int Batch, class Get, class Use>
__device__ __forceinline__ void in_batches(int begin, int end, int step, Get get, Use use) {
  _Pragma("unroll 1") for (int i = begin; i < end; i += Batch * step) {
    decltype(get(0)) values[Batch];
    WARFAST_UNROLL for (int b = 0; b < Batch; ++b) {
      if (i + b * step < end) values[b] = get(i + b * step);
    }
    WARFAST_UNROLL for (int b = 0; b < Batch; ++b) {
      if (i + b * step < end) use(i + b * step, values[b]);
    }
  }
}

// A thread of a product sums between FewestRows and MostRows rows of lanes at once.
template <Scope Extent, int Warps, int FewestRows, int MostRows = FewestRows>
struct Team {
  template <class T>
  using Lanes = cuda::Lanes<T>;
  template <class T>
  static constexpr Index width = kLaneBytes / sizeof(T);
  static constexpr bool stages = true;
  static constexpr Scope kScope = Extent;
  static constexpr int kWarps = Warps, kThreads = Warps * kThreadsInWarp;
  static constexpr int kFewestRows = FewestRows, kMostRows = MostRows;
  // Parts of several warps would need named barriers, with which racecheck reports hazards.
  using Part = Team<Scope::warp, 1, FewestRows, MostRows>;
  // Launch keeps a block's scratch small enough for 32 bits.
  using Count = std::conditional_t<Extent == Scope::grid, Index, int>;

  // Neighbouring rows then start in different halves of shared memory's banks.
  WARFAST_INLINE static int spaced(Index count) { return padded(count) | kPadding; }

  __device__ static Count size() { return Extent == Scope::grid ? gridDim.x * kThreads : kThreads; }

  template <class T>
  __device__ static Lanes<T> load(const T* from) {
    return Lanes<T>::at(from);
  }
  template <class T>
  __device__ static void store(T* to, Lanes<T> lanes) {
    *reinterpret_cast<Lanes<T>*>(to) = lanes;
  }
  __device__ static Lanes<float> sqrt(Lanes<float> lanes) {
    return Lanes<float>::of([&](int i) { return std::sqrt(lanes[i]); });
  }

  template <class F>
  __device__ __forceinline__ static void each(Count count, F f) {
    const Count first = Extent == Scope::grid ? blockIdx.x * kThreads + rank() : rank();
    _Pragma("unroll 1") for (Count i = first; i < count; i += size()) f(i);
    sync();
  }
  template <class F>
  __device__ __forceinline__ static void each(Count m, Count n, F f) {
    const int shift = log2_above(n);
    each(m == 1 ? n : m << shift, [&](Count place) WARFAST_INLINE_LAMBDA {
      const Count j = place & ((Count{1} << shift) - 1);
      if (j < n) f(place >> shift, j);
    });
  }
  template <class... F>
  __device__ __forceinline__ static void side_by_side(F... f) {
    static_assert(sizeof...(F) <= Warps);
    unsigned part = 0;
    ((thread_number() / Part::kThreads == part++ ? f() : void()), ...);
    sync();
  }

  // In a grid, each block repeats the sum.
  template <class F>
  __device__ __forceinline__ static auto sum(Count count, F f) {
    using T = decltype(f(0));
    static_assert(sizeof(T) <= kSlotBytes);
    T own{};
    _Pragma("unroll 1") for (Count i = rank(); i < count; i += kThreads) own = own + f(i);
    own = add_across(own, 1, kThreadsInWarp);
    if constexpr (Warps > 1) {
      const auto slot = [](unsigned warp) {
        return reinterpret_cast<T*>(shared_memory() + warp * kSlotBytes);
      };
      if (rank() % kThreadsInWarp == 0) *slot(rank() / kThreadsInWarp) = own;
      __syncthreads();
      own = *slot(0);
      WARFAST_UNROLL for (int other = 1; other < Warps; ++other) {
        if (other * kThreadsInWarp < count) own = own + *slot(other);
      }
    }
    sync();
    return own;
  }
  template <class F>
  __device__ __forceinline__ static double sum(Count m, Count n, F f) {
    const int shift = log2_above(n);
    return sum(m << shift, [&](Count place) WARFAST_INLINE_LAMBDA {
      const Count j = place & ((Count{1} << shift) - 1);
      return j < n ? double{total(f(place >> shift, j))} : 0;
    });
  }

  // A row's threads are neighbours. Their number ignores m, so equal rows always get equal sums.
  template <class F, class Finish>
  __device__ __forceinline__ static void sum_rows(int m, int n, F f, Finish finish) {
    const int shift = smaller(log2_above(n), log2_above(smaller(8, kThreadsInWarp)));
    const int sharers = 1 << shift;
    each(whole_warps(m << shift), [&](int place) WARFAST_INLINE_LAMBDA {
      const int i = place >> shift, first = place & (sharers - 1);
      decltype(f(0, 0)) own{};
      _Pragma("unroll 2") for (int j = first; i < m && j < n; j += sharers) own = own + f(i, j);
      const auto sum = add_across(total(own), 1, sharers);
      if (i < m && first == 0) finish(i, sum);
    });
  }

  // Neighbouring threads take neighbouring columns. The fewer those are, the more share each.
  template <class F, class Finish>
  __device__ __forceinline__ static void sum_columns(int m, int n, F f, Finish finish) {
    const int spare = larger(0, log2_above(kThreads) - log2_above(n));
    const int shift = smaller(smaller(spare, log2_above(m / 4)), log2_above(kThreadsInWarp));
    const int across = kThreadsInWarp >> shift;
    each(whole_warps(n << shift), [&](unsigned place) WARFAST_INLINE_LAMBDA {
      const int lane = place % kThreadsInWarp, first = (lane << shift) / kThreadsInWarp;
      const int j = place / kThreadsInWarp * across + (lane & (across - 1));
      decltype(f(0, 0)) own{};
      in_batches<4>(
          first, j < n ? m : 0, 1 << shift, [&](int i) { return f(i, j); },
          [&](int, auto value) { own = own + value; });
      own = add_across(own, across, kThreadsInWarp);
      if (j < n && first == 0) finish(j, own);
    });
  }

  template <class T>
  __device__ __forceinline__ static void copy(const T* from, int count, T* to) {
    constexpr int lanes = width<T>;
    in_batches<8>(
        rank() * lanes, count, kThreads * lanes, [=](int i) { return load(from + i); },
        [=](int i, auto value) { store(to + i, value); });
    sync();
  }

  // Threads go along diagonals, so that neither reads nor writes crowd into one bank.
  template <class T>
  __device__ __forceinline__ static void transpose(Count m, Count n, Matrix<const T> from,
                                                   Matrix<T> to) {
    each(padded(m), n, [=](Count diagonal, Count j) {
      const Count i = diagonal ^ (j & (kPadding - 1));
      if (i < m) to(j, i) = from(i, j);
    });
  }

  __device__ __forceinline__ static void sync() {
    if constexpr (Extent == Scope::grid) {
      sync_grid();
    } else if constexpr (Warps == 1) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

 private:
  __device__ static int rank() {
    return Extent == Scope::warp ? thread_number() % kThreads : thread_number();
  }
  __device__ static int whole_warps(int threads) {
    return (threads + kThreadsInWarp - 1) & -kThreadsInWarp;
  }

  // The sum over the threads of a warp whose numbers differ only in the bits from `low` to `high`.
  template <class T>
  __device__ __forceinline__ static T add_across(T own, int low, int high) {
    WARFAST_UNROLL for (int bit = 1; bit < kThreadsInWarp; bit *= 2) {
      if (low <= bit && bit < high) own = own + exchange(own, bit);
    }
    return own;
  }
};

}  // namespace warfast::cuda
