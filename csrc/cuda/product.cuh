// The matrix product (see core/product.h): each thread sums a few rows of one run of lanes.
#pragma once

#include <type_traits>

#include "cuda/lanes.cuh"

namespace warfast::cuda {
namespace detail {

// Whether every row can be loaded Count numbers at a time.
template <int Count, class T>
__device__ bool aligned(const T* data, Index stride) {
  return (reinterpret_cast<std::uintptr_t>(data) / sizeof(T) | stride) % Count == 0;
}

// Which rows a thread takes, and how it loads them. Rows past the end repeat the last.
template <int Rows, class Count, class A>
struct Share;

// Neighbouring threads take neighbouring rows, which start in different banks.
template <int Rows, class Count, class T>
struct Share<Rows, Count, Matrix<const T>> {
  static constexpr int kDeep = kLaneBytes / sizeof(T);
  Matrix<const T> a;
  Count m, share, shares;

  __device__ Count row(int r) const { return share + r * shares; }
  __device__ bool in_lanes() const { return aligned<kDeep>(a.data, a.row_stride); }
  __device__ __forceinline__ void load(Count k, T (&out)[Rows][kDeep]) const {
    WARFAST_UNROLL for (int r = 0; r < Rows; ++r) {
      const auto lanes = Lanes<T>::at(a.at(smaller(row(r), m - 1)) + k);
      WARFAST_UNROLL for (int d = 0; d < kDeep; ++d) out[r][d] = lanes[d];
    }
  }
};

// A thread takes neighbouring rows, whose entries lie side by side.
template <int Rows, class Count, class T>
struct Share<Rows, Count, Transposed<const T>> {
  static constexpr int kDeep = kLaneBytes / sizeof(T), kWide = Rows < kDeep ? Rows : kDeep;
  Transposed<const T> a;
  Count m, share, shares;

  __device__ Count row(int r) const { return share * Rows + r; }
  __device__ bool in_lanes() const {
    return aligned<kWide>(a.data, a.column_stride) && a.column_stride % Rows == 0;
  }
  __device__ __forceinline__ void load(Count k, T (&out)[Rows][kDeep]) const {
    WARFAST_UNROLL for (int d = 0; d < kDeep; ++d) {
      WARFAST_UNROLL for (int r = 0; r < Rows; r += kWide) {
        const auto lanes = Lanes<T, kWide>::at(a.at(row(r), k + d));
        WARFAST_UNROLL for (int w = 0; w < kWide; ++w) out[r + w][d] = lanes[w];
      }
    }
  }
};

template <int Rows, class Team, class Count, class A, class T, class Finish>
__device__ __forceinline__ void product(Team team, Count m, Count runs, Count depth, A a,
                                        Matrix<const T> b, Finish& finish) {
  if constexpr (Rows < Team::kMostRows) {
    if (m * runs > Rows * team.size()) return product<2 * Rows>(team, m, runs, depth, a, b, finish);
  }
  constexpr int width = Team::template width<T>;
  [[maybe_unused]] constexpr int kTurns = Rows > 2 ? 1 : 4 / Rows;  // at once; more would spill
  const Count shares = (m + Rows - 1) / Rows;
  // Shared memory serves 16-byte loads twice as fast if threads ask in pairs. So four neighbours
  // take two shares by two runs.
  team.each((shares + 1) / 2, 2 * runs, [&](Count pair, Count place) WARFAST_INLINE_LAMBDA {
    const Share<Rows, Count, A> own{a, m, 2 * pair + (place & 1), shares};
    if (own.share >= shares) return;
    const Count j = (place >> 1) * width;
    const T* right = b.data + j;
    Lanes<T> sums[Rows];
    Count k = 0;
    if (own.in_lanes()) {
      _Pragma("unroll kTurns") for (; k + width <= depth; k += width) {
        T left[Rows][width];
        own.load(k, left);
        WARFAST_UNROLL for (int d = 0; d < width; ++d, right += b.row_stride) {
          const Lanes<T> run = team.load(right);
          WARFAST_UNROLL for (int r = 0; r < Rows; ++r) sums[r] = sums[r] + left[r][d] * run;
        }
      }
    }
    _Pragma("unroll (Rows > 2 ? 2 : 4)") for (; k < depth; ++k, right += b.row_stride) {
      const Lanes<T> run = team.load(right);
      WARFAST_UNROLL for (int r = 0; r < Rows; ++r) {
        sums[r] = sums[r] + a(smaller(own.row(r), m - 1), k) * run;
      }
    }
    WARFAST_UNROLL for (int r = 0; r < Rows; ++r) {
      if (own.row(r) < m) finish(own.row(r), j, sums[r]);
    }
  });
}

}  // namespace detail

// Takes the fewest rows a thread with which the team covers the result at once.
template <class Team, class A, class T, class Finish>
__device__ __forceinline__ void product(Team team, Index m, Index n, Index depth, A a,
                                        Matrix<const T> b, Finish finish) {
  detail::product<Team::kFewestRows, Team, typename Team::Count>(
      team, m, n / Team::template width<T>, depth, a, b, finish);
}

}  // namespace warfast::cuda
