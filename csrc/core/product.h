// The register-tiled matrix product that every kernel is built from.
#pragma once

#include <type_traits>

#include "core/matrix.h"

namespace warfast {

struct Multiply {
  template <class T, class V>
  WARFAST_INLINE V operator()(V sum, T a, V b) const {
    return sum + a * b;
  }
};

namespace detail {

// One worker's share: `rows` rows (at most Rows) by Runs runs of lanes, summed in registers.
template <int Rows, int Runs, class Team, class A, class B, class Finish, class Term>
WARFAST_INLINE void product_block(Team team, Index rows, Index i, Index j, Index depth, Matrix<A> a,
                                  Matrix<B> b, Finish& finish, Term term) {
  if constexpr (Rows > 1) {
    if (rows < Rows) {
      return product_block<Rows - 1, Runs>(team, rows, i, j, depth, a, b, finish, term);
    }
  }
  constexpr Index width = Team::template width<std::remove_const_t<B>>;
  using V = decltype(team.load(b.data));
  V sums[Rows][Runs] = {};
  const A* left = a.at(i);
  const B* right = b.data + j;
  WARFAST_UNROLL_TWICE for (Index k = 0; k < depth;
                            ++k, left += a.column_stride, right += b.row_stride) {
    V runs[Runs];
    WARFAST_UNROLL for (int c = 0; c < Runs; ++c) runs[c] = team.load(right + c * width);
    WARFAST_UNROLL for (int r = 0; r < Rows; ++r) {
      WARFAST_UNROLL for (int c = 0; c < Runs; ++c) {
        sums[r][c] = term(sums[r][c], left[r * a.row_stride], runs[c]);
      }
    }
  }
  WARFAST_UNROLL for (int r = 0; r < Rows; ++r) {
    WARFAST_UNROLL for (int c = 0; c < Runs; ++c) finish(i + r, j + c * width, sums[r][c]);
  }
}

// Covers columns `begin` to n with the widest blocks that fit, then with narrower ones.
template <int Runs, class Team, class A, class B, class Finish, class Term>
WARFAST_INLINE void product_panels(Team team, Index m, Index begin, Index n, Index depth,
                                   Matrix<A> a, Matrix<B> b, Finish& finish, Term term) {
  constexpr Index span = Runs * Team::template width<std::remove_const_t<B>>;
  constexpr int most = Runs == 1 && Team::accumulators >= 16 ? 16 : 8;
  constexpr int rows = Team::accumulators / Runs < most ? Team::accumulators / Runs : most;
  const Index panels = (n - begin) / span;
  team.each_down(panels, ceil_div(m, rows), [&](Index panel, Index block) WARFAST_INLINE_LAMBDA {
    const Index i = block * rows;
    product_block<rows, Runs>(team, m - i, i, begin + panel * span, depth, a, b, finish, term);
  });
  if constexpr (Runs > 1) {
    product_panels<Runs / 2>(team, m, begin + panels * span, n, depth, a, b, finish, term);
  }
}

}  // namespace detail

// Calls finish(i, j, lanes) with every run of lanes of (a: m x depth) times (b: depth x n).
// `a` may have any strides. The rows of `b` are contiguous, and n is a multiple of the width.
template <class Team, class A, class B, class Finish, class Term = Multiply>
WARFAST_INLINE void product(Team team, Index m, Index n, Index depth, Matrix<A> a, Matrix<B> b,
                            Finish finish, Term term = {}) {
  constexpr int widest = Team::accumulators >= 16 ? 4 : 2;
  detail::product_panels<widest>(team, m, 0, n, depth, a, b, finish, term);
}

// out += aᵀ b, for a: rows x m and b: rows x n. This is every layer's weight gradient.
template <class Team>
WARFAST_INLINE void add_outer_products(Team team, Index rows, Index m, Index n,
                                       Matrix<const float> a, Matrix<const float> b,
                                       Matrix<float> out) {
  product(team, m, n, rows, a.transposed(), b, [=](Index i, Index j, auto sum) {
    team.store(out.at(i, j), team.load(out.at(i, j)) + sum);
  });
}

// out += the sum of weight(i) times row i of b.
template <class Team, class Weight>
WARFAST_INLINE void add_rows(Team team, Index rows, Index n, Matrix<const float> b, float* out,
                             Weight weight) {
  each_lanes(team, 1, n, [=](Index, Index j) WARFAST_INLINE_LAMBDA {
    decltype(team.load(out)) sums[4] = {team.load(out + j)};  // four, to hide the adder's latency
    Index i = 0;
    for (; i + 4 <= rows; i += 4) {
      WARFAST_UNROLL for (int r = 0; r < 4; ++r) {
        sums[r] += weight(i + r) * team.load(b.at(i + r, j));
      }
    }
    for (; i < rows; ++i) sums[0] += weight(i) * team.load(b.at(i, j));
    team.store(out + j, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  });
}

template <class Team>
WARFAST_INLINE void add_rows(Team team, Index rows, Index n, Matrix<const float> b, float* out) {
  add_rows(team, rows, n, b, out, [](Index) { return 1.0f; });
}

// One worker's dot product of two padded vectors.
template <class Team, class T>
WARFAST_INLINE T dot(Team team, Index n, const T* a, const T* b) {
  auto sum = team.load(a) * team.load(b);
  for (Index j = Team::template width<T>; j < n; j += Team::template width<T>) {
    sum += team.load(a + j) * team.load(b + j);
  }
  return team.total(sum);
}

}  // namespace warfast
