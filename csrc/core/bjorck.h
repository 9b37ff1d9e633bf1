// Björck's iteration toward the polar factor: W <- 1.5 W - 0.5 W WᵀW.
#pragma once

#include <cfloat>

#include "core/product.h"

namespace warfast {

// Works on a contiguous m x n matrix whose n is padded.
template <class Team, class T>
class Bjorck {
 public:
  WARFAST_FUNCTION Bjorck(Team team, Index m, Index n, Arena<T>& arena)
      : team(team), m(m), n(n), square(arena.take(n * n)), spare(arena.take(m * n)) {}

  // Replaces w by its polar factor, which has `rank` singular values of 1.
  WARFAST_FUNCTION void orthonormalise(T* w, Index rank) const {
    T *current = w, *next = spare;
    double low = kFirstGuess;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      multiply_transposed(current, current, square);
      const Spectrum spectrum = measure(rank);
      // Any step leaves the singular values at most 1, so only the first has to bound them.
      const double high = iteration == 0 ? spectrum.largest : 1;
      if (high == 0) break;
      const double certain = std::sqrt(larger(0.0, 1 - spectrum.error(iteration > 0))) / high;
      if (iteration > 0) low = smaller(low, larger(kFirstGuess, spectrum.smallest_at_most()));
      low = smaller(1.0, larger(low, certain));

      // Stretch first, so that both ends of [low, 1] land on the same value.
      const double stretch = std::sqrt(3 / (1 + low + low * low));
      step(current, stretch / high, next);
      T* const done = next;
      next = current, current = done;
      low = cubic(stretch * low);
      if (1 - cubic(stretch * certain) < kTolerance) break;
    }
    if (current != w) team.each(m * n, [=](Index i) { w[i] = current[i]; });
  }

  // Carries a gradient back through one plain iteration at w. Where w is orthonormal, this keeps
  // the part of the gradient that does not leave the orthonormal matrices.
  WARFAST_FUNCTION void pull_back(const T* w, T* gradient) const {
    multiply_transposed(w, w, square);
    combine(1.5, gradient, -0.5, gradient, spare);
    multiply_transposed(w, gradient, square);
    combine(1, spare, -0.5, w, spare);
    multiply_transposed(gradient, w, square);
    combine(1, spare, -0.5, w, gradient);
  }

 private:
  static constexpr double kTolerance = 4 * (sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON);
  static constexpr double kFirstGuess = 0.05;  // smallest over largest singular value
  static constexpr int kMostIterations = 64;   // reached only by a matrix that lacks its rank

  // What two sums over the Gram matrix tell about the singular values s.
  struct Spectrum {
    double deficit;  // the sum of 1 - s²
    double squared;  // the sum of (1 - s²)²
    double largest;  // at least the largest s

    // At least the largest |1 - s²|.
    WARFAST_INLINE double error(bool at_most_one) const {
      const double root = std::sqrt(squared);
      return at_most_one ? smaller(root, std::fabs(deficit)) : root;
    }
    WARFAST_INLINE double smallest_at_most() const {
      return deficit > 0 ? std::sqrt(larger(0.0, 1 - squared / deficit)) : 1;
    }
  };

  WARFAST_INLINE static double cubic(double s) { return 1.5 * s - 0.5 * s * s * s; }

  WARFAST_FUNCTION Spectrum measure(Index rank) const {
    const double trace = team.sum(n, [&](Index i) { return double{square[i * n + i]}; });
    const double squares = team.sum(n, [&](Index i) {
      decltype(team.load(square)) sum{};
      for (Index j = 0; j < n; j += Team::template width<T>) {
        sum += team.load(square + i * n + j) * team.load(square + i * n + j);
      }
      return double{team.total(sum)};
    });
    const double squared = larger(0.0, squares - 2 * trace + rank);
    return {rank - trace, squared, std::sqrt(smaller(std::sqrt(squares), 1 + std::sqrt(squared)))};
  }

  WARFAST_INLINE void step(const T* w, double scale, T* out) const {
    combine(1.5 * scale, w, -0.5 * scale * scale * scale, w, out);
  }

  // out = aᵀ b
  WARFAST_FUNCTION void multiply_transposed(const T* a, const T* b, T* out) const {
    product(team, n, n, m, Matrix<const T>{a, 1, n}, Matrix<const T>{b, n},
            [team = team, n = n, out](Index i, Index j, auto sum) {
              team.store(out + i * n + j, sum);
            });
  }

  // out = p a + q b square
  WARFAST_FUNCTION void combine(T p, const T* a, T q, const T* b, T* out) const {
    product(team, m, n, n, Matrix<const T>{b, n}, Matrix<const T>{square, n},
            [team = team, n = n, p, a, q, out](Index i, Index j, auto sum) {
              team.store(out + i * n + j, p * team.load(a + i * n + j) + q * sum);
            });
  }

  Team team;
  Index m, n;
  T *square, *spare;
};

}  // namespace warfast
