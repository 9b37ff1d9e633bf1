// The GroupSort critic: its values, its gradient and its training step.
//
// Sorting a pair gives m + |d| and m - |d|, where m is the pair's mean and d half its difference.
// Folding those sums and differences into the weights leaves a network whose even units are linear
// and whose odd units take an absolute value, so no lanes are ever shuffled. The second layer's
// linear units then collapse into one vector, which halves that layer's arithmetic.
#pragma once

#include "core/adam.h"
#include "core/constraint.h"
#include "core/problems.h"
#include "core/product.h"

namespace warfast {

// What a pass adds up over rows. The whole gradient follows from it.
struct CriticSums {
  static constexpr Index width = CriticShape::width1, kinks = CriticShape::width2 / 2;
  float* data;

  WARFAST_INLINE static Index size(CriticShape shape) {
    return (width + 1) * kinks + width + shape.second();
  }
  // mass * (hidden unit, or 1 in the last row) * the sign at each of the second layer's kinks
  WARFAST_INLINE Matrix<float> signed_hidden() const { return {data, kinks}; }
  // mass * hidden unit
  WARFAST_INLINE float* hidden() const { return data + (width + 1) * kinks; }
  // the gradient of the folded first layer
  WARFAST_INLINE Matrix<float> first() const { return {hidden() + width, width}; }
};

template <class Team>
class CriticPass {
 public:
  static constexpr Index kTile = 64;  // rows at a time: their activations stay in the first cache

  WARFAST_FUNCTION CriticPass(Team team, CriticShape shape, Arena<float>& arena)
      : team(team),
        shape(shape),
        folded(arena.take(shape.size())),
        kink_weights(arena.take((width + 1) * kinks)),
        kink_slopes(arena.take(kinks * width)),
        kink_heights(arena.take(kinks)),
        linear(arena.take(width + 1)),
        mirror(arena.take(width)),
        hidden(arena.take(kTile * width)),
        before(arena.take(kTile * width)),
        at_kinks(arena.take(kTile * kinks)) {}

  WARFAST_FUNCTION void load(const float* parameters) const {
    fold(parameters, folded);
    const Matrix<const float> second{folded + shape.second(), 2 * kinks};
    const float* last = folded + shape.last();
    team.each(kinks, [&](Index k) { kink_heights[k] = last[2 * k + 1]; });
    team.each(width, [&](Index i) { mirror[i] = i % 2 ? -1 : 1; });
    team.each(width + 1, [&](Index i) {
      float sum = 0;
      for (Index k = 0; k < kinks; ++k) sum += second(i, 2 * k) * last[2 * k];
      linear[i] = sum;
    });
    team.each(width + 1, kinks,
              [&](Index i, Index k) { kink_weights[i * kinks + k] = second(i, 2 * k + 1); });
    team.each(kinks, width, [&](Index k, Index i) {
      kink_slopes[k * width + i] = kink_heights[k] * kink_weights[i * kinks + k];
    });
  }

  // The critic's value at up to kTile rows.
  WARFAST_FUNCTION void evaluate(const float* rows, Index count, float* values) const {
    forward(rows, count, [](Index, auto input) { return larger(input, -input); });
    team.each(count, [&](Index r) {
      values[r] = dot(team, width, hidden + r * width, linear) + linear[width] +
                  dot(team, kinks, at_kinks + r * kinks, kink_heights);
    });
  }

  // Adds up to kTile rows to the sums.
  WARFAST_FUNCTION void accumulate(const float* rows, const float* mass, Index count,
                                   CriticSums sums) const {
    const CriticPass self = *this;  // a local copy cannot alias what the loops store
    forward(rows, count, [=](Index r, auto input) {
      const auto lanes = mass[r] - decltype(input){};
      return input < 0 ? -lanes : lanes;
    });
    const Matrix<const float> signs{at_kinks, kinks}, units{hidden, width}, slopes{before, width};
    product(team, count, width, kinks, signs, Matrix<float>{kink_slopes, width},
            [=](Index r, Index j, auto sum) {
              float* place = self.before + r * width + j;
              const auto slope = sum + mass[r] * self.team.load(self.linear + j);
              const auto mirrored = slope * self.team.load(self.mirror + j);
              self.team.store(place, self.team.load(place) < 0 ? mirrored : slope);
            });
    add_outer_products(team, count, width, kinks, units, signs, sums.signed_hidden());
    add_rows(team, count, kinks, signs, sums.signed_hidden().at(width));
    add_rows(team, count, width, units, sums.hidden(), [=](Index r) { return mass[r]; });
    add_outer_products(team, count, shape.columns, width, {rows, shape.columns}, slopes,
                       sums.first());
    add_rows(team, count, width, slopes, sums.first().at(shape.columns));
  }

  // The gradient of the parameters, for masses that sum to zero.
  WARFAST_FUNCTION void gradient(CriticSums sums, float* out) const {
    const Matrix<const float> second{folded + shape.second(), 2 * kinks};
    const Matrix<float> second_slope{out + shape.second(), 2 * kinks};
    const float* last = folded + shape.last();
    team.each(shape.second(), [&](Index i) { out[i] = sums.first().data[i]; });
    team.each(width + 1, kinks, [&](Index i, Index k) {
      second_slope(i, 2 * k) = i < width ? sums.hidden()[i] : 0;
      second_slope(i, 2 * k + 1) = sums.signed_hidden()(i, k);
    });
    each_lanes(team, 1, 2 * kinks, [&](Index, Index j) {
      decltype(team.load(last)) last_slope{};
      for (Index i = 0; i <= width; ++i) {
        const auto sum = team.load(second_slope.at(i, j));
        last_slope += sum * team.load(second.at(i, j));
        team.store(second_slope.at(i, j), sum * team.load(last + j));
      }
      team.store(out + shape.last() + j, last_slope);
    });
    fold(out, out);  // a symmetric linear map, so it also carries gradients back
  }

 private:
  static constexpr Index width = CriticSums::width, kinks = CriticSums::kinks;

  WARFAST_FUNCTION void fold(const float* from, float* to) const {
    const auto mix = [=](const float* in, Index a, Index b, float scale) {
      const float sum = in[a] + in[b], difference = in[a] - in[b];
      to[a] = scale * sum, to[b] = scale * difference;
    };
    const Index second = shape.second(), last = shape.last();
    team.each(last / 2, [=](Index pair) { mix(from, 2 * pair, 2 * pair + 1, 0.5f); });
    team.each(kinks, [=](Index pair) { mix(from, last + 2 * pair, last + 2 * pair + 1, 1); });
    team.each(width / 2, 2 * kinks, [=](Index pair, Index j) {
      const Index upper = second + 2 * pair * 2 * kinks + j;
      mix(to, upper, upper + 2 * kinks, 1);
    });
  }

  // Fills `before` and `hidden`, and `at_kinks` with keep(row, the kinks' inputs).
  template <class Keep>
  WARFAST_INLINE void forward(const float* rows, Index count, Keep keep) const {
    const CriticPass self = *this;
    const Matrix<const float> first{folded, width}, second{kink_weights, kinks};
    product(team, count, width, shape.columns, Matrix<const float>{rows, shape.columns}, first,
            [=](Index r, Index j, auto sum) {
              const auto input = sum + self.team.load(first.at(self.shape.columns, j));
              const auto mirrored = input * self.team.load(self.mirror + j);
              self.team.store(self.before + r * width + j, input);
              self.team.store(self.hidden + r * width + j, larger(input, mirrored));
            });
    product(team, count, kinks, width, Matrix<const float>{hidden, width}, second,
            [=](Index r, Index j, auto sum) {
              const auto input = sum + self.team.load(second.at(width, j));
              self.team.store(self.at_kinks + r * kinks + j, keep(r, input));
            });
  }

  Team team;
  CriticShape shape;
  float* folded;
  float *kink_weights, *kink_slopes, *kink_heights;  // the second layer's absolute-value units
  float* linear;                                     // its linear units, collapsed
  float* mirror;                      // 1 for a linear first-layer unit, -1 for an absolute value
  float *hidden, *before, *at_kinks;  // a tile's activations; `before` ends up holding its slopes
};

// A team's own copy of the critic, and its training step: load, accumulate rows, ascend.
template <class Team>
class CriticTrainer {
 public:
  WARFAST_FUNCTION CriticTrainer(Team team, const CriticTraining& job, Arena<float>& arena)
      : pass(team, job.shape, arena),
        state(arena.take(3 * job.shape.size())),
        sums{arena.take(CriticSums::size(job.shape))},
        team(team),
        job(job),
        gradient(arena.take(job.shape.size())),
        layers{{team, job.constraint, job.shape.columns, job.shape.width1, 2, arena},
               {team, job.constraint, job.shape.width1, job.shape.width2, 1, arena},
               {team, job.constraint, job.shape.width2, 1, 1, arena}} {}

  WARFAST_FUNCTION void accumulate(Index row, Index count) const {
    pass.accumulate(job.rows + row * job.shape.columns, job.mass + row, count, sums);
  }

  // Once `sums` covers all rows. `step` counts from 0 within the job.
  WARFAST_FUNCTION void ascend(Index step) const {
    const Index offsets[] = {0, job.shape.second(), job.shape.last()};
    pass.gradient(sums, gradient);
    for (int l = 0; l < 3; ++l) layers[l].pull_back(state + offsets[l], gradient + offsets[l]);
    adam_step(
        team, state, job.shape.size(), job.steps_done + step + 1,
        [&](Index j, auto) { return -team.load(gradient + j); },
        [rate = job.rates[step]](Index) { return rate; });
    for (int l = 0; l < 3; ++l) layers[l].constrain(state + offsets[l]);
  }

  CriticPass<Team> pass;
  float* state;
  CriticSums sums;

 private:
  Team team;
  CriticTraining job;
  float* gradient;
  ConstrainedLayer<Team> layers[3];
};

}  // namespace warfast
