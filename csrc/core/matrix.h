// The vocabulary of csrc/core.
//
// The maths here is written for a *team*: workers that share memory, each of which holds several
// numbers (its *lanes*) in one value. A CPU thread is a team of one with SIMD lanes; a CUDA block
// is a team of many with one float each. A team offers:
//
//   Lanes<T>, width<T>        a worker's value, and how many numbers it holds
//   accumulators              how many such values a worker can keep in registers
//   load(p), store(p, v)      lanes from and to memory
//   sqrt(v), total(v)         the root of each lane, the sum over lanes
//   each(n, f), each(m, n, f) shares out f(i) or f(i, j), and returns when all are done
//   each_down(m, n, f)        the same, where f(i, j) and f(i + 1, j) touch neighbouring memory
//   sum(n, f)                 the sum of f(i), returned to every worker
//   transpose(m, n, a, b)     b(j, i) = a(i, j)
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define WARFAST_INLINE __host__ __device__ __forceinline__
#define WARFAST_FUNCTION __host__ __device__ inline
#define WARFAST_UNROLL _Pragma("unroll")
#define WARFAST_UNROLL_TWICE _Pragma("unroll 2")
#else
#define WARFAST_INLINE __attribute__((always_inline)) inline
#define WARFAST_FUNCTION inline
#define WARFAST_UNROLL _Pragma("GCC unroll 32")
#define WARFAST_UNROLL_TWICE _Pragma("GCC unroll 2")
#endif
#define WARFAST_INLINE_LAMBDA __attribute__((always_inline))

namespace warfast {

using Index = std::int64_t;

// A multiple of every team's width. Whatever is read in lanes is padded to it.
constexpr Index kPadding = 16;

WARFAST_INLINE Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }
WARFAST_INLINE Index padded(Index count) { return ceil_div(count, kPadding) * kPadding; }

// These serve numbers and lanes alike.
template <class V>
WARFAST_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
WARFAST_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}
template <class V>
WARFAST_INLINE V times_sign(V value, V of) {
  return of > 0 ? value : of < 0 ? -value : V{};
}

// A view of memory. Its sizes travel apart, so that the compiler sees those that are constant.
template <class T>
struct Matrix {
  T* data;
  Index row_stride;
  Index column_stride = 1;

  WARFAST_INLINE T* at(Index i, Index j = 0) const {
    return data + i * row_stride + j * column_stride;
  }
  WARFAST_INLINE T& operator()(Index i, Index j) const { return *at(i, j); }
  WARFAST_INLINE Matrix from(Index i, Index j = 0) const {
    return {at(i, j), row_stride, column_stride};
  }
  WARFAST_INLINE Matrix transposed() const { return {data, column_stride, row_stride}; }
  WARFAST_INLINE operator Matrix<const T>() const { return {data, row_stride, column_stride}; }
};

// Hands out consecutive pieces of scratch memory. With no memory, it only measures the need.
template <class T>
struct Arena {
  T* memory = nullptr;
  Index used = 0;

  WARFAST_INLINE T* take(Index count) {
    T* piece = memory ? memory + used : nullptr;
    used += padded(count);
    return piece;
  }
};

// Calls f(i, j) at the start of every run of lanes in an m x n matrix of T.
template <class T = float, class Team, class F>
WARFAST_INLINE void each_lanes(Team team, Index m, Index n, F f) {
  constexpr Index width = Team::template width<T>;
  team.each(m, n / width, [&](Index i, Index j) WARFAST_INLINE_LAMBDA { f(i, j * width); });
}

template <class Team, class T>
WARFAST_INLINE void clear(Team team, T* values, Index count) {
  team.each(count, [=](Index i) { values[i] = 0; });
}

template <class Team, class T>
WARFAST_INLINE void copy(Team team, const T* from, Index count, T* to) {
  team.each(count, [=](Index i) { to[i] = from[i]; });
}

}  // namespace warfast
