// The matrix product (see core/product.h) in tiles that fill the vector registers.
#pragma once

#include <type_traits>

#include "core/matrix.h"

namespace warfast::cpu::WARFAST_TARGET {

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
  _Pragma("GCC unroll 2") for (Index k = 0; k < depth;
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
  team.each(panels, ceil_div(m, rows), [&](Index panel, Index block) WARFAST_INLINE_LAMBDA {
    const Index i = block * rows;
    product_block<rows, Runs>(team, m - i, i, begin + panel * span, depth, a, b, finish, term);
  });
  if constexpr (Runs > 1) {
    product_panels<Runs / 2>(team, m, begin + panels * span, n, depth, a, b, finish, term);
  }
}

}  // namespace detail

// `term` adds one product of entries to a sum.
template <class Team, class A, class B, class Finish, class Term = Multiply>
WARFAST_INLINE void product(Team team, Index m, Index n, Index depth, Matrix<A> a, Matrix<B> b,
                            Finish finish, Term term = {}) {
  constexpr int widest = Team::accumulators >= 16 ? 4 : 2;
  detail::product_panels<widest>(team, m, 0, n, depth, a, b, finish, term);
}

}  // namespace warfast::cpu::WARFAST_TARGET
