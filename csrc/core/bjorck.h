// Björck's iteration toward the polar factor: W <- 1.5 W - 0.5 W WᵀW.
//
// The derivative of any number of its steps is a symmetric linear map. So a gradient goes back by
// travelling forward beside the matrix, and no iterate has to be kept.
#pragma once

#include <cfloat>

#include "core/product.h"

namespace warfast {

// Works on m x n matrices whose rows are `stride` apart, and are zero from n up to padded(n).
template <class Team, class T>
class Bjorck {
 public:
  WARFAST_FUNCTION Bjorck(Team team, Index m, Index n, Index stride, Arena<T>& arena)
      : team(team),
        m(m),
        n(n),
        stride(stride),
        rank(smaller(m, n)),
        gram(arena.take(n * stride)),
        cross(arena.take(n * stride)),
        spare(arena.take(larger(m, n) * stride)) {}

  // Replaces w by its polar factor, and a gradient of that factor by the gradient of w.
  WARFAST_FUNCTION void orthonormalise(T* w, T* gradient = nullptr) const {
    double floor = kEpsilon;   // where a singular value that is all rounding has got to
    double low = kFirstGuess;  // where the smallest singular value is thought to be
    for (bool first = true;; first = false) {
      const Spectrum spectrum = measure(w);
      if (!(spectrum.mean > 0)) return;
      // A step leaves the singular values at most 1, so only the first has to bound them.
      const double top = first ? smaller(spectrum.at_most(), spectrum.norm()) : 1;
      const double certain = smaller(1.0, larger(floor, root(spectrum.at_least(!first) / top)));
      if (!first) low = smaller(low, larger(kFirstGuess, root(spectrum.smallest_at_most())));
      low = larger(low, certain);

      // Stretch first, so that both ends of [low, 1] land on the same value.
      const double stretch = std::sqrt(3 / (1 + low + low * low));
      step(w, gradient, stretch / std::sqrt(top), spectrum.mean);
      low = cubic(stretch * low), floor = cubic(stretch * floor);
      if (!(1 - cubic(stretch * certain) > 4 * kEpsilon)) break;
    }
    if (gradient) pull_back(w, gradient);  // the derivative converges one step after the value
  }

  // Divides w by the root of |WᵀW|, its Frobenius norm, and takes `count` plain steps. A gradient
  // needs `original`, which is a copy of w.
  WARFAST_FUNCTION void iterate(Index count, T* w, T* gradient, const T* original) const {
    const Spectrum start = measure(w);
    if (!(start.mean > 0)) return;
    step(w, gradient, 1 / std::sqrt(start.norm()), start.mean);
    for (Index done = 1; done < count; ++done) step(w, gradient, 1, centred_gram(w));
    if (!gradient) return;

    // The divisor depends on w too.
    const T mean = centred_gram(original);
    const T along = inner(m, gradient, original) / (start.norm() * start.norm());
    combine(1, gradient, -along, original, gram, gradient);
    each_entry([&](Index i) { gradient[i] -= along * mean * original[i]; });
  }

  // Carries a gradient back through one plain step at w. Where w is orthonormal, this keeps the
  // part of the gradient that does not leave the orthonormal matrices.
  WARFAST_FUNCTION void pull_back(const T* w, T* gradient) const {
    step_gradient(w, gradient, 1.5 - 0.5 * centred_gram(w), -0.5);
  }

 private:
  static constexpr double kEpsilon = sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON;
  static constexpr double kFirstGuess = 0.05;

  // What two sums over WᵀW tell about its eigenvalues, the squared singular values.
  struct Spectrum {
    double count, mean;
    double scatter;  // the sum of their squared distances from the mean

    WARFAST_INLINE double norm() const { return std::sqrt(scatter + count * mean * mean); }
    WARFAST_INLINE double at_most() const { return mean + std::sqrt(scatter); }
    WARFAST_INLINE double at_least(bool none_above_one) const {
      return larger(mean - std::sqrt(scatter), none_above_one ? 1 - deficit() : 0);
    }
    WARFAST_INLINE double deficit() const { return std::fabs(count * (1 - mean)); }
    // This holds when none is above 1.
    WARFAST_INLINE double smallest_at_most() const {
      return deficit() > 0 ? mean - scatter / deficit() : 1;
    }
  };

  WARFAST_INLINE static double cubic(double s) { return 1.5 * s - 0.5 * s * s * s; }
  WARFAST_INLINE static double root(double x) { return std::sqrt(larger(x, 0.0)); }

  // Sets gram = WᵀW - mean I, and returns the mean. Near the end that is small, and so accurate.
  WARFAST_FUNCTION T centred_gram(const T* w) const {
    multiply_transposed(w, w, gram);
    const T mean = team.sum(n, [&](Index i) { return double{gram[i * stride + i]}; }) / rank;
    team.each(n, [&](Index i) { gram[i * stride + i] -= mean; });
    return mean;
  }

  WARFAST_FUNCTION Spectrum measure(const T* w) const {
    const double mean = centred_gram(w), zeros = n - rank;
    return {double(rank), mean, larger(0.0, inner(n, gram, gram) - zeros * mean * mean)};
  }

  // One step from scale * w, whose centred Gram matrix is at hand.
  WARFAST_FUNCTION void step(T* w, T* gradient, double scale, double mean) const {
    const double q = -0.5 * scale * scale * scale, p = 1.5 * scale + q * mean;
    if (gradient) step_gradient(w, gradient, p, q);
    combine(p, w, q, w, gram, spare);
    each_entry([=, spare = spare](Index i) { w[i] = spare[i]; });
  }

  // g <- p g + q (g gram + W (Wᵀg + gᵀW))
  WARFAST_FUNCTION void step_gradient(const T* w, T* g, T p, T q) const {
    multiply_transposed(w, g, cross);
    team.transpose(n, n, Matrix<const T>{cross, stride}, Matrix<T>{spare, stride});
    team.each(n, n, [=, sum = cross, other = spare, stride = stride](Index i, Index j) {
      sum[i * stride + j] += other[i * stride + j];
    });
    combine(p, g, q, g, gram, spare);
    combine(1, spare, q, w, cross, g);
  }

  template <class F>
  WARFAST_INLINE void each_entry(F f) const {
    team.each(m, padded(n), [=, stride = stride](Index i, Index j) { f(i * stride + j); });
  }

  WARFAST_FUNCTION double inner(Index rows, const T* a, const T* b) const {
    return team.sum(
        rows, [&](Index i) { return double{dot(team, padded(n), a + i * stride, b + i * stride)}; });
  }

  // out = aᵀ b
  WARFAST_FUNCTION void multiply_transposed(const T* a, const T* b, T* out) const {
    product(team, n, padded(n), m, Matrix<const T>{a, 1, stride}, Matrix<const T>{b, stride},
            [team = team, stride = stride, out](Index i, Index j, auto sum) {
              team.store(out + i * stride + j, sum);
            });
  }

  // out = p a + q b square
  WARFAST_FUNCTION void combine(T p, const T* a, T q, const T* b, const T* square, T* out) const {
    product(team, m, padded(n), n, Matrix<const T>{b, stride}, Matrix<const T>{square, stride},
            [team = team, stride = stride, p, a, q, out](Index i, Index j, auto sum) {
              team.store(out + i * stride + j, p * team.load(a + i * stride + j) + q * sum);
            });
  }

  Team team;
  Index m, n, stride, rank;
  T *gram, *cross, *spare;
};

}  // namespace warfast
