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
  WARFAST_FUNCTION Bjorck(Team team, Index m, Index n, Index stride, bool with_gradients,
                          Arena<T>& arena)
      : team(team),
        m(m),
        n(n),
        stride(stride),
        rank(smaller(m, n)),
        gram(arena.take(n * stride)),
        cross(arena.take(with_gradients * n * stride)),
        cross_transposed(arena.take(with_gradients * n * stride)),
        spare(arena.take(m * stride)) {}

  // Replaces w by its polar factor, and a gradient of that factor by the gradient of w.
  WARFAST_FUNCTION void orthonormalise(T* w, T* gradient = nullptr) const {
    Plan plan;
    while (!plan.finished) {
      const double mean = centred_gram(w);
      if (!(mean > 0)) return;
      step(w, gradient, plan.nearly_there(rank * (1 - mean)) ? 1 : plan.scale(measure(mean)), mean);
    }
    // The derivative converges one step after the value. By now WᵀW = I.
    if (gradient) add_turning(w, gradient, gradient, -0.5);
  }

  // Divides w by the root of |WᵀW|, its Frobenius norm, and takes `count` plain steps. A gradient
  // needs `original`, which is a copy of w.
  WARFAST_FUNCTION void iterate(Index count, T* w, T* gradient, const T* original) const {
    double norm = 0;
    for (Index done = 0; done < count; ++done) {
      const double mean = centred_gram(w);
      if (!(mean > 0)) return;
      if (done == 0) norm = measure(mean).norm();
      step(w, gradient, done == 0 ? 1 / std::sqrt(norm) : 1, mean);
    }
    if (!gradient) return;

    // The divisor depends on w too.
    const T mean = centred_gram(original);
    const T along = inner(m, gradient, original) / (norm * norm);
    combine(1, gradient, -along, original, gram, gradient);
    each_run([&](Index i) {
      team.store(gradient + i, team.load(gradient + i) - along * mean * team.load(original + i));
    });
  }

  // Carries a gradient back through one plain step at w. Where w is orthonormal, this keeps the
  // part of the gradient that does not leave the orthonormal matrices.
  WARFAST_FUNCTION void pull_back(const T* w, T* gradient) const {
    step_gradient(w, gradient, 1.5 - 0.5 * centred_gram(w), -0.5);
  }

 private:
  static constexpr double kEpsilon = sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON;
  static constexpr Index kBand = 64;
  static constexpr double kLowestGuess = 0.05;

  // What two sums over WᵀW tell about its eigenvalues, the squared singular values.
  struct Spectrum {
    double count, mean;
    double scatter;  // the sum of their squared distances from the mean

    WARFAST_INLINE double norm() const { return std::sqrt(scatter + count * mean * mean); }
    WARFAST_INLINE double likely_reach() const { return 2.5 * std::sqrt(scatter / count); }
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

  // Chooses each step's scale, and says when to stop.
  struct Plan {
    bool first = true, finished = false;
    // These follow singular values through the steps, in units of the first bound on the largest.
    double floor = kEpsilon;      // one that is nothing but rounding, for which there is no waiting
    double guess = kLowestGuess;  // the smallest, as far as is known

    // After a step, no squared singular value is above 1, so none is further below than `deficit`.
    WARFAST_INLINE bool nearly_there(double deficit) {
      return finished = !first && 0.375 * deficit * deficit < kEpsilon;
    }

    WARFAST_INLINE double scale(Spectrum spectrum) {
      // Only the first step has to bound the singular values.
      const double per_top = first ? 1 / smaller(spectrum.at_most(), spectrum.norm()) : 1;
      const auto singular = [=](double square) {
        return std::sqrt(larger(0.0, smaller(1.0, square * per_top)));
      };
      const double reach = spectrum.likely_reach();
      const double certain = larger(floor, singular(spectrum.at_least(!first)));
      const double high = first ? singular(spectrum.mean + reach) : 1;
      double low = larger(guess, singular(spectrum.mean - reach));
      if (!first) low = smaller(low, singular(spectrum.smallest_at_most()));
      low = larger(larger(low, certain), kLowestGuess);

      // Stretch so that `low` and `high` land on the same value. Past √3, a sign would flip.
      const double stretch = std::sqrt(smaller(3 / (high * high + high * low + low * low), 2.85));
      guess = cubic(stretch * low), floor = smaller(cubic(stretch * floor), cubic(stretch));
      finished = !(1 - smaller(cubic(stretch * certain), cubic(stretch)) > 4 * kEpsilon);
      const double scale = first ? stretch * std::sqrt(per_top) : stretch;
      first = false;
      return scale;
    }

    WARFAST_INLINE static double cubic(double s) { return 1.5 * s - 0.5 * s * s * s; }
  };

  // Sets gram = WᵀW - mean I, and returns the mean. Near the end that is small, and so accurate.
  WARFAST_FUNCTION T centred_gram(const T* w) const {
    for (Index j = 0; j < n; j += kBand) {  // the upper bands, and their mirror images
      const Index band = smaller(kBand, n - j);
      multiply_transposed(w, w, j + band, j, padded(band), gram);
      if (j > 0)
        team.transpose(j, band, Matrix<const T>{gram + j, stride},
                       Matrix<T>{gram + j * stride, stride});
    }
    const T mean = team.sum(n, [&](Index i) { return double{gram[i * stride + i]}; }) / rank;
    team.each(n, [&](Index i) { gram[i * stride + i] -= mean; });
    return mean;
  }

  WARFAST_FUNCTION Spectrum measure(double mean) const {
    const double zeros = n - rank;
    return {double(rank), mean, larger(0.0, inner(n, gram, gram) - zeros * mean * mean)};
  }

  // One step from scale * w, whose centred Gram matrix is at hand.
  WARFAST_FUNCTION void step(T* w, T* gradient, double scale, double mean) const {
    const double q = -0.5 * scale * scale * scale, p = 1.5 * scale + q * mean;
    if (gradient) step_gradient(w, gradient, p, q);
    combine(p, w, q, w, gram, spare);
    each_run([=, team = team, spare = spare](Index i) { team.store(w + i, team.load(spare + i)); });
  }

  // g <- p g + q (g gram + W (Wᵀg + gᵀW))
  WARFAST_FUNCTION void step_gradient(const T* w, T* g, T p, T q) const {
    combine(p, g, q, g, gram, spare);
    add_turning(w, g, spare, q);
  }

  // g <- start + q W (Wᵀg + gᵀW)
  WARFAST_FUNCTION void add_turning(const T* w, T* g, const T* start, T q) const {
    multiply_transposed(w, g, n, 0, padded(n), cross);
    team.transpose(n, n, Matrix<const T>{cross, stride}, Matrix<T>{cross_transposed, stride});
    team.each(n, n, [=, sum = cross, other = cross_transposed, stride = stride](Index i, Index j) {
      sum[i * stride + j] += other[i * stride + j];
    });
    combine(1, start, q, w, cross, g);
  }

  template <class F>
  WARFAST_INLINE void each_run(F f) const {
    each_lanes<T>(team, m, padded(n),
                  [=, stride = stride](Index i, Index j) { f(i * stride + j); });
  }

  WARFAST_FUNCTION double inner(Index rows, const T* a, const T* b) const {
    constexpr Index width = Team::template width<T>;
    return team.sum(rows, padded(n) / width, [&](Index i, Index run) {
      return team.load(a + i * stride + run * width) * team.load(b + i * stride + run * width);
    });
  }

  // The first `rows` rows of out = aᵀ b, in `columns` columns from `first` on.
  WARFAST_FUNCTION void multiply_transposed(const T* a, const T* b, Index rows, Index first,
                                            Index columns, T* out) const {
    product(team, rows, columns, m, Matrix<const T>{a, stride}.transposed(),
            Matrix<const T>{b + first, stride},
            [team = team, stride = stride, out = out + first](Index i, Index j, auto sum) {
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
  T *gram, *cross, *cross_transposed, *spare;
};

}  // namespace warfast
