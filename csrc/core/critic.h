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

// The parameters in the form that a pass over rows needs.
struct FoldedCritic {
  static constexpr Index width = CriticSums::width, kinks = CriticSums::kinks;

  WARFAST_FUNCTION FoldedCritic(CriticShape shape, Arena<float>& arena)
      : shape(shape),
        kink_weights(arena.take((width + 1) * kinks)),
        kink_slopes(arena.take(kinks * width)),
        kink_heights(arena.take(kinks)),
        linear(arena.take(width + 1)),
        mirror(arena.take(width)),
        folded(arena.take(shape.size())) {}

  template <class Team>
  WARFAST_FUNCTION void load(Team team, const float* parameters) const {
    fold(team, parameters, folded);
    const Matrix<const float> second{folded + shape.second(), 2 * kinks};
    const float* last = folded + shape.last();
    team.sum_rows(
        width + 1, kinks, [&](Index i, Index k) { return second(i, 2 * k) * last[2 * k]; },
        [&](Index i, float sum) { linear[i] = sum; });
    team.each(width + 1, kinks, [&](Index i, Index k) {
      const float weight = second(i, 2 * k + 1), height = last[2 * k + 1];
      kink_weights[i * kinks + k] = weight;
      if (i < width) kink_slopes[k * width + i] = height * weight;
      if (i == width) kink_heights[k] = height;
      if (i < width && k == 0) mirror[i] = i % 2 ? -1 : 1;
    });
  }

  // The gradient of the parameters, for masses that sum to zero.
  template <class Team>
  WARFAST_FUNCTION void gradient(Team team, CriticSums sums, float* out) const {
    constexpr Index lanes = Team::template width<float>;
    const Matrix<const float> second{folded + shape.second(), 2 * kinks};
    const Matrix<float> second_slope{out + shape.second(), 2 * kinks};
    const float* last = folded + shape.last();
    team.copy(sums.first().data, shape.second(), out);
    team.each(width + 1, kinks, [&](Index i, Index k) {
      second_slope(i, 2 * k) = i < width ? sums.hidden()[i] : 0;
      second_slope(i, 2 * k + 1) = sums.signed_hidden()(i, k);
    });
    team.sum_columns(
        width + 1, 2 * kinks / lanes,
        [&](Index i, Index run) {
          const Index j = run * lanes;
          const auto sum = team.load(second_slope.at(i, j));
          team.store(second_slope.at(i, j), sum * team.load(last + j));
          return sum * team.load(second.at(i, j));
        },
        [&](Index run, auto sum) { team.store(out + shape.last() + run * lanes, sum); });
    fold(team, out, out);  // a symmetric linear map, so it also carries gradients back
  }

  CriticShape shape;
  float *kink_weights, *kink_slopes, *kink_heights;  // the second layer's absolute-value units
  float* linear;                                     // its linear units, collapsed
  float* mirror;  // 1 for a linear first-layer unit, -1 for an absolute value
  float* folded;

 private:
  template <class Team>
  WARFAST_FUNCTION void fold(Team team, const float* from, float* to) const {
    const auto mix = [to](const float* in, Index a, Index b, float scale) {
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
};

// Takes Tile rows at a time, whose activations stay in the fastest memory.
template <class Team, Index Tile>
class CriticPass {
  static constexpr Index width = CriticSums::width, kinks = CriticSums::kinks;
  static_assert(width == kinks);

 public:
  static constexpr Index kTile = Tile, kScratch = Tile * (2 * width + kinks);

  WARFAST_FUNCTION CriticPass(Team team, FoldedCritic critic, float* scratch)
      : team(team),
        critic(critic),
        hidden(scratch),
        before(hidden + Tile * width),
        at_kinks(before + Tile * width) {}

  // The critic's value at up to kTile rows.
  WARFAST_FUNCTION void evaluate(const float* rows, Index count, float* values) const {
    constexpr Index lanes = Team::template width<float>;
    forward(rows, count, [](Index, auto input) { return larger(input, -input); });
    team.sum_rows(
        count, width / lanes,
        [&](Index r, Index run) {
          const Index j = run * lanes;
          return team.load(hidden + r * width + j) * team.load(critic.linear + j) +
                 team.load(at_kinks + r * kinks + j) * team.load(critic.kink_heights + j);
        },
        [&](Index r, float sum) { values[r] = sum + critic.linear[width]; });
  }

  // Adds up to kTile rows to the sums.
  WARFAST_FUNCTION void accumulate(const float* rows, const float* mass, Index count,
                                   CriticSums sums) const {
    const CriticPass self = *this;  // a local copy cannot alias what the loops store
    const Index columns = critic.shape.columns;
    forward(rows, count, [=](Index r, auto input) {
      const auto lanes = mass[r] - decltype(input){};
      return where(input < 0, -lanes, lanes);
    });
    const Matrix<const float> signs{at_kinks, kinks}, units{hidden, width}, slopes{before, width};
    product(team, count, width, kinks, signs, Matrix<const float>{critic.kink_slopes, width},
            [=](Index r, Index j, auto sum) {
              float* place = self.before + r * width + j;
              const auto slope = sum + mass[r] * self.team.load(self.critic.linear + j);
              const auto mirrored = slope * self.team.load(self.critic.mirror + j);
              self.team.store(place, where(self.team.load(place) < 0, mirrored, slope));
            });
    add_outer_products(team, count, width, kinks, units, signs, sums.signed_hidden());
    add_rows(team, count, kinks, signs, sums.signed_hidden().at(width));
    add_rows(team, count, width, units, sums.hidden(), [=](Index r) { return mass[r]; });
    add_outer_products(team, count, columns, width, {rows, columns}, slopes, sums.first());
    add_rows(team, count, width, slopes, sums.first().at(columns));
  }

 private:
  // Fills `before` and `hidden`, and `at_kinks` with keep(row, the kinks' inputs).
  template <class Keep>
  WARFAST_INLINE void forward(const float* rows, Index count, Keep keep) const {
    const CriticPass self = *this;
    const Index columns = critic.shape.columns;
    const Matrix<const float> first{critic.folded, width}, second{critic.kink_weights, kinks};
    product(team, count, width, columns, Matrix<const float>{rows, columns}, first,
            [=](Index r, Index j, auto sum) {
              const auto input = sum + self.team.load(first.at(columns, j));
              const auto mirrored = input * self.team.load(self.critic.mirror + j);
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
  FoldedCritic critic;
  float *hidden, *before, *at_kinks;  // a tile's activations; `before` ends up holding its slopes
};

// A team's own copy of the critic. A training step is: load, pass over the rows, ascend.
template <class Team>
class CriticTrainer {
  using Layer = ConstrainedLayer<typename Team::Part>;
  Team team;
  CriticTraining job;
  Layer last, second, first;
  float* gradient;

 public:
  // Scratch of a fixed size is taken first, so that a GPU needs no registers for its addresses.
  WARFAST_FUNCTION CriticTrainer(Team team, const CriticTraining& job, Arena<float>& arena)
      : team(team),
        job(job),
        last({}, job.constraint, job.shape.width2, 1, 1, arena),
        second({}, job.constraint, job.shape.width1, job.shape.width2, 1, arena),
        first({}, job.constraint, job.shape.columns, job.shape.width1, 2, arena),
        gradient(arena.take(job.shape.size())),
        critic(job.shape, arena),
        state(arena.take(3 * job.shape.size())),
        sums{arena.take(CriticSums::size(job.shape))} {}

  WARFAST_FUNCTION void load() const { critic.load(team, state); }

  // Once `sums` covers all rows. `step` counts from 0 within the job.
  WARFAST_FUNCTION void ascend(Index step) const {
    const Index size = job.shape.size();
    const float rate = job.rates[step];
    critic.gradient(team, sums, gradient);
    each_layer([&](const Layer& layer, Index at) { layer.pull_back(state + at, gradient + at); });
    adam_step(
        team, state, size, 0, size, job.steps_done + step + 1,
        [&](Index j, auto) { return -team.load(gradient + j); }, [=](Index) { return rate; });
    each_layer([&](const Layer& layer, Index at) { layer.constrain(state + at); });
  }

  FoldedCritic critic;
  float* state;
  CriticSums sums;

 private:
  template <class F>
  WARFAST_INLINE void each_layer(F f) const {
    team.side_by_side([&] { f(first, 0); }, [&] { f(second, job.shape.second()); },
                      [&] { f(last, job.shape.last()); });
  }
};

}  // namespace warfast
