// The vocabulary of csrc/core.
//
// The maths here is written for a *team*: workers that share memory, each of which holds several
// numbers (its *lanes*) in one value. A CPU thread is a team of one with SIMD lanes; on a GPU, a
// warp, a block or a grid is a team of many with 16 bytes each. A team offers:
//
//   Lanes<T>, width<T>         a worker's value, and how many numbers it holds
//   load(p), store(p, v)       lanes from and to memory
//   sqrt(v)                    the root of each lane
//   each(n, f), each(m, n, f)  shares out f(i) or f(i, j), and returns when all are done
//   sum(n, f)                  the sum of f(i), returned to every worker
//   sum(m, n, f)               the same for all lanes of f(i, j), as a double
//   sum_rows(m, n, f, g)       calls g(i, the sum over j of all lanes of f(i, j))
//   sum_columns(m, n, f, g)    calls g(j, the sum over i of f(i, j), lane by lane)
//   copy(a, n, b)              b[i] = a[i], for whole lanes
//   transpose(m, n, a, b)      b(j, i) = a(i, j)
//   product(team, ...)         see core/product.h
//   Part, side_by_side(f...)   a smaller team, and a call of each f by one of those
//   stages                     whether its scratch is so much faster that inputs are copied there
//   spaced(n)                  the best distance between rows of n numbers in its scratch
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define WARFAST_INLINE __host__ __device__ __forceinline__
// Only inlined code knows which of its pointers lead to shared memory.
#define WARFAST_FUNCTION WARFAST_INLINE
#define WARFAST_UNROLL _Pragma("unroll")
#else
#define WARFAST_INLINE __attribute__((always_inline)) inline
#define WARFAST_FUNCTION inline
#define WARFAST_UNROLL _Pragma("GCC unroll 32")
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
template <class Condition, class V>
WARFAST_INLINE V where(Condition condition, V a, V b) {
  return condition ? a : b;
}
template <class V>
WARFAST_INLINE V times_sign(V value, V of) {
  return where(of > 0, value, where(of < 0, -value, V{}));
}

template <class T>
struct Transposed;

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
  WARFAST_INLINE Transposed<T> transposed() const { return {{data, 1, row_stride}}; }
  WARFAST_INLINE operator Matrix<const T>() const { return {data, row_stride, column_stride}; }
};

// A matrix whose columns, and not its rows, are contiguous.
template <class T>
struct Transposed : Matrix<T> {};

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

// Calls finish(i, the dot product of rows i of a and b), for m rows of n numbers.
template <class Team, class Finish>
WARFAST_INLINE void each_dot(Team team, Index m, Index n, Matrix<const float> a,
                             Matrix<const float> b, Finish finish) {
  constexpr Index width = Team::template width<float>;
  const auto term = [=](Index i, Index run) WARFAST_INLINE_LAMBDA {
    return team.load(a.at(i, run * width)) * team.load(b.at(i, run * width));
  };
  team.sum_rows(m, n / width, term, finish);
}

// `count` is padded.
template <class Team, class T>
WARFAST_INLINE void clear(Team team, T* values, Index count) {
  each_lanes<T>(team, 1, count,
                [=](Index, Index j) { team.store(values + j, decltype(team.load(values)){}); });
}

}  // namespace warfast
