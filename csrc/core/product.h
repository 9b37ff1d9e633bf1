// Sums of products. Every kernel is built from one call, which each kind of team tiles its own way:
//
//   product(team, m, n, depth, a, b, finish)
//
// calls finish(i, j, lanes) with every run of lanes of (a: m x depth) times (b: depth x n). `a` may
// be transposed. The rows of `b` are contiguous, and n is a multiple of the width.
#pragma once

#include "core/matrix.h"

namespace warfast {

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
  constexpr Index width = Team::template width<float>;
  team.sum_columns(
      rows, n / width,
      [=](Index i, Index run)
          WARFAST_INLINE_LAMBDA { return weight(i) * team.load(b.at(i, run * width)); },
      [=](Index run, auto sum) WARFAST_INLINE_LAMBDA {
        team.store(out + run * width, team.load(out + run * width) + sum);
      });
}

template <class Team>
WARFAST_INLINE void add_rows(Team team, Index rows, Index n, Matrix<const float> b, float* out) {
  add_rows(team, rows, n, b, out, [](Index) { return 1.0f; });
}

}  // namespace warfast
