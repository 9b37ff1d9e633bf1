// One member of the committee, a ReLU network: its predictions and its training step.
#pragma once

#include "core/adam.h"
#include "core/problems.h"
#include "core/product.h"

namespace warfast {

// Takes `tile` rows at a time.
template <class Team>
class MemberPass {
 public:
  static constexpr Index kTile = 64;  // the most that is of use

  WARFAST_FUNCTION MemberPass(Team team, MemberShape shape, Index tile, Arena<float>& arena)
      : team(team),
        shape(shape),
        scaled_first(arena.take(Team::stages ? shape.size() : shape.columns * shape.width1)),
        hidden1(rows_of(tile, shape.width1, arena)),
        hidden2(rows_of(tile, shape.width2, arena)) {}

  // Folds the input scales into the first layer, once for many rows.
  WARFAST_FUNCTION void load(const float* member) {
    if constexpr (Team::stages) team.copy(member, shape.size(), scaled_first);
    parameters = Team::stages ? scaled_first : member;
    each_lanes(team, shape.columns, shape.width1, [&](Index i, Index j) {
      const Index place = i * shape.width1 + j;
      team.store(scaled_first + place,
                 parameters[shape.scales() + i] * team.load(parameters + place));
    });
  }

  // Writes count x targets predictions for up to a tile of rows.
  WARFAST_FUNCTION void predict(Matrix<const float> rows, Index count, float* out) const {
    const Index width1 = shape.width1, width2 = shape.width2, targets = shape.targets;
    const float* second = parameters + shape.second();
    layer(count, shape.columns, width1, rows, scaled_first, second - width1, hidden1);
    layer(count, width1, width2, hidden1, second, second + width1 * width2, hidden2);
    for (Index t = 0; t < targets; ++t) {
      const float bias = parameters[shape.last_bias() + t];
      each_dot(team, count, width2, hidden2, {parameters + shape.last() + t * width2, 0},
               [=](Index r, float sum) { out[r * targets + t] = sum + bias; });
    }
  }

 protected:
  WARFAST_INLINE static Matrix<float> rows_of(Index tile, Index width, Arena<float>& arena) {
    return {arena.take(tile * Team::spaced(width)), Team::spaced(width)};
  }

  Team team;
  MemberShape shape;
  const float* parameters = nullptr;  // but for the first layer's weights
  float* scaled_first;
  Matrix<float> hidden1, hidden2;

 private:
  WARFAST_FUNCTION void layer(Index count, Index inputs, Index outputs, Matrix<const float> in,
                              const float* weights, const float* bias, Matrix<float> out) const {
    product(
        team, count, outputs, inputs, Matrix<const float>{in.data, in.row_stride},
        Matrix<const float>{weights, outputs},
        [team = team, bias, data = out.data, stride = out.row_stride](Index r, Index j, auto sum) {
          const auto input = sum + team.load(bias + j);
          team.store(data + r * stride + j, larger(input, decltype(sum){}));
        });
  }
};

// The members' mean and standard deviation, by Welford's update.
template <class Team>
class CommitteePredictor {
 public:
  static constexpr Index kTile = MemberPass<Team>::kTile, kBlock = 8 * kTile;

  WARFAST_FUNCTION CommitteePredictor(Team team, const CommitteePrediction& job,
                                      Arena<float>& arena)
      : team(team),
        job(job),
        pass(team, job.shape, kTile, arena),
        predictions(arena.take(kBlock * job.shape.targets)) {}

  // Up to kBlock rows from `first` on.
  WARFAST_FUNCTION void predict(Index first, Index count) {
    const MemberShape shape = job.shape;
    const Index size = count * shape.targets;
    float *mean = job.mean + first * shape.targets, *spread = job.spread + first * shape.targets;
    team.each(size, [=](Index i) { mean[i] = spread[i] = 0; });
    for (Index member = 0; member < job.members; ++member) {
      pass.load(job.state + member * 3 * shape.size());
      for (Index row = 0; row < count; row += kTile) {
        pass.predict({job.rows + (first + row) * shape.columns, shape.columns},
                     smaller(kTile, count - row), predictions + row * shape.targets);
      }
      team.each(size, [=, share = 1.0f / (member + 1), values = predictions](Index i) {
        const float gap = values[i] - mean[i];
        mean[i] += gap * share;
        spread[i] += gap * gap * (1 - share);
      });
    }
    team.each(size, [=, members = float(job.members)](Index i) {
      spread[i] = std::sqrt(spread[i] / members);
    });
  }

 private:
  Team team;
  CommitteePrediction job;
  MemberPass<Team> pass;
  float* predictions;
};

template <class Team>
class MemberTrainer : MemberPass<Team> {
  using Pass = MemberPass<Team>;
  using Pass::hidden1, Pass::hidden2, Pass::parameters, Pass::shape, Pass::team;

 public:
  WARFAST_FUNCTION MemberTrainer(Team team, const CommitteeTraining& job, Arena<float>& arena,
                                 Index tile = Pass::kTile)
      : Pass(team, job.shape, tile, arena),
        gradient(arena.take(shape.size())),
        job(job),
        tile(tile),
        inputs(Pass::rows_of(tile, shape.columns, arena)),
        errors(arena.take(tile * shape.targets)),
        second_transposed(arena.take(shape.width2 * shape.width1)) {}

  // `step` counts from 0 within the job.
  WARFAST_FUNCTION void train(Index member, Index step) {
    const double squared_error = differentiate(member, step, 0, job.batch_size);
    descend(member, step, squared_error, 0, shape.size(),
            [team = team, slopes = gradient](Index j) { return team.load(slopes + j); });
  }

  // Returns the summed squared error of a part of the batch, and leaves half its `gradient`.
  WARFAST_FUNCTION double differentiate(Index member, Index step, Index begin, Index end) {
    Pass::load(state(member));
    team.transpose(shape.width1, shape.width2,
                   Matrix<const float>{parameters + shape.second(), shape.width2},
                   Matrix<float>{second_transposed, shape.width1});
    clear(team, gradient, shape.size());
    const Index* batch = job.batches + step % job.batch_count * job.batch_size;
    double squared_error = 0;
    for (Index r = begin; r < end; r += tile) {
      squared_error += accumulate(batch + r, smaller(tile, end - r));
    }
    unfold_scales(state(member));
    return squared_error;
  }

  // Moves a part of the parameters. slope(j) gives lanes of the whole batch's `gradient`.
  template <class Slope>
  WARFAST_FUNCTION void descend(Index member, Index step, double squared_error, Index begin,
                                Index end, Slope slope) const {
    // Both losses have the gradient of half the summed squared error, times a number.
    const float labels = job.batch_size * shape.targets;
    const float scale =
        (job.root ? 1 / std::sqrt(float(squared_error) / labels + 1e-12f) : 2) / labels;
    const float rate = job.rates[step];
    adam_step(
        team, state(member), shape.size(), begin, end, job.steps_done + step + 1,
        [team = team, scale, slope, l1 = job.l1, l2 = job.l2](Index j, auto value) {
          return scale * slope(j) + times_sign(team.load(l1 + j), value) +
                 2 * team.load(l2 + j) * value;
        },
        [team = team, rate, factors = job.rate_factors](Index j) {
          return rate * team.load(factors + j);
        });
  }

  float* gradient;

 private:
  WARFAST_INLINE float* state(Index member) const { return job.state + member * 3 * shape.size(); }

  // Adds up to a tile of rows to the gradient, and returns their squared error.
  WARFAST_FUNCTION float accumulate(const Index* positions, Index count) const {
    const Index width1 = shape.width1, width2 = shape.width2, targets = shape.targets;
    const Matrix<const float> rows = gather(positions, count);
    Pass::predict(rows, count, errors);
    team.each(targets, count, [&](Index t, Index r) {
      errors[r * targets + t] -= job.labels[within(positions[r]) * targets + t];
    });
    team.sum_rows(
        targets, count, [&](Index t, Index r) { return errors[r * targets + t]; },
        [&](Index t, float sum) { gradient[shape.last_bias() + t] += sum; });
    for (Index t = 0; t < targets; ++t) {
      add_rows(team, count, width2, {hidden2.data, hidden2.row_stride},
               gradient + shape.last() + t * width2,
               [errors = errors, targets, t](Index r) { return errors[r * targets + t]; });
    }
    backward(count, width2, targets, {errors, targets}, parameters + shape.last(), hidden2);
    add_layer_gradient(count, width1, width2, hidden1, hidden2, gradient + shape.second());
    backward(count, width1, width2, hidden2, second_transposed, hidden1);
    add_layer_gradient(count, shape.columns, width1, rows, hidden1, gradient);
    return team.sum(count * targets, [&](Index i) { return errors[i] * errors[i]; });
  }

  // A caller's positions cannot be checked without waiting for a GPU, so they are clamped.
  WARFAST_INLINE Index within(Index position) const {
    return smaller<std::uint64_t>(position, job.count - 1);
  }

  // The rows at these positions, side by side. A full batch already is.
  WARFAST_FUNCTION Matrix<const float> gather(const Index* positions, Index count) const {
    const Index columns = shape.columns;
    if constexpr (!Team::stages) {
      const auto out_of_line = [&](Index r) {
        return Index{within(positions[r]) != within(positions[0]) + r};
      };
      if (team.sum(count, out_of_line) == 0) {
        return {job.rows + within(positions[0]) * columns, columns};
      }
    }
    team.each(count, columns, [&](Index r, Index j) {
      inputs.at(r)[j] = job.rows[within(positions[r]) * columns + j];
    });
    return inputs;
  }

  WARFAST_FUNCTION void add_layer_gradient(Index count, Index m, Index n, Matrix<const float> in,
                                           Matrix<const float> slopes, float* out) const {
    add_outer_products(team, count, m, n, {in.data, in.row_stride}, slopes, {out, n});
    add_rows(team, count, n, {slopes.data, slopes.row_stride}, out + m * n);
  }

  // Replaces a hidden layer's activations by the slopes of its inputs.
  WARFAST_FUNCTION void backward(Index count, Index width, Index outputs,
                                 Matrix<const float> slopes, const float* weights,
                                 Matrix<float> hidden) const {
    product(
        team, count, width, outputs, Matrix<const float>{slopes.data, slopes.row_stride},
        Matrix<const float>{weights, width},
        [team = team, data = hidden.data, stride = hidden.row_stride](Index r, Index j, auto sum) {
          float* place = data + r * stride + j;
          team.store(place, where(team.load(place) > 0, sum, decltype(sum){}));
        });
  }

  // Splits the gradient of the scaled first layer between the weights and the scales.
  WARFAST_FUNCTION void unfold_scales(const float* weights) const {
    const Index width = shape.width1;
    each_dot(team, shape.columns, width, {gradient, width}, {weights, width},
             [&](Index i, float sum) { gradient[shape.scales() + i] = sum; });
    each_lanes(team, shape.columns, width, [&](Index i, Index j) {
      float* place = gradient + i * width + j;
      team.store(place, parameters[shape.scales() + i] * team.load(place));
    });
  }

  CommitteeTraining job;
  Index tile;
  Matrix<float> inputs;
  float *errors, *second_transposed;
};

}  // namespace warfast
