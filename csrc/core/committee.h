// One member of the committee, a ReLU network: its predictions and its training step.
#pragma once

#include "core/adam.h"
#include "core/problems.h"
#include "core/product.h"

namespace warfast {

template <class Team>
class MemberPass {
 public:
  static constexpr Index kTile = 64;

  WARFAST_FUNCTION MemberPass(Team team, MemberShape shape, Arena<float>& arena)
      : team(team),
        shape(shape),
        scaled_first(arena.take(shape.columns * shape.width1)),
        hidden1{arena.take(kTile * shape.width1), shape.width1},
        hidden2{arena.take(kTile * shape.width2), shape.width2} {}

  // Folds the input scales into the first layer, once for many rows.
  WARFAST_FUNCTION void load(const float* member) {
    parameters = member;
    each_lanes(team, shape.columns, shape.width1, [&](Index i, Index j) {
      const Index place = i * shape.width1 + j;
      team.store(scaled_first + place, member[shape.scales() + i] * team.load(member + place));
    });
  }

  // Writes count x targets predictions for up to kTile rows.
  WARFAST_FUNCTION void predict(const float* rows, Index count, float* out) const {
    const float* second = parameters + shape.second();
    layer(count, shape.columns, rows, scaled_first, second - shape.width1, hidden1);
    layer(count, shape.width1, hidden1.data, second, second + shape.width1 * shape.width2, hidden2);
    const float *last = parameters + shape.last(), *bias = parameters + shape.last_bias();
    team.each(shape.targets, count, [&](Index t, Index r) {
      out[r * shape.targets + t] =
          dot(team, shape.width2, hidden2.at(r), last + t * shape.width2) + bias[t];
    });
  }

 protected:
  Team team;
  MemberShape shape;
  const float* parameters = nullptr;
  float* scaled_first;
  Matrix<float> hidden1, hidden2;

 private:
  WARFAST_FUNCTION void layer(Index count, Index inputs, const float* in, const float* weights,
                              const float* bias, Matrix<float> out) const {
    const Index outputs = out.row_stride;
    product(team, count, outputs, inputs, Matrix<const float>{in, inputs},
            Matrix<const float>{weights, outputs},
            [team = team, bias, outputs, data = out.data](Index r, Index j, auto sum) {
              const auto input = sum + team.load(bias + j);
              team.store(data + r * outputs + j, larger(input, decltype(sum){}));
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
        pass(team, job.shape, arena),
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
        pass.predict(job.rows + (first + row) * shape.columns, smaller(kTile, count - row),
                     predictions + row * shape.targets);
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
  using Pass::hidden1, Pass::hidden2, Pass::kTile, Pass::parameters, Pass::shape, Pass::team;

 public:
  WARFAST_FUNCTION MemberTrainer(Team team, const CommitteeTraining& job, Arena<float>& arena)
      : Pass(team, job.shape, arena),
        job(job),
        inputs(arena.take(kTile * shape.columns)),
        errors(arena.take(kTile * shape.targets)),
        second_transposed(arena.take(shape.width2 * shape.width1)),
        gradient(arena.take(shape.size())) {}

  // `step` counts from 0 within the job.
  WARFAST_FUNCTION void train(Index member, Index step) {
    float* state = job.state + member * 3 * shape.size();
    Pass::load(state);
    team.transpose(shape.width1, shape.width2,
                   Matrix<const float>{state + shape.second(), shape.width2},
                   Matrix<float>{second_transposed, shape.width1});
    clear(team, gradient, shape.size());

    const Index* batch = job.batches + step % job.batch_count * job.batch_size;
    double squared_error = 0;
    for (Index r = 0; r < job.batch_size; r += kTile) {
      squared_error += accumulate(batch + r, smaller(kTile, job.batch_size - r));
    }
    unfold_scales();

    // Both losses have the gradient of half the summed squared error, times a number.
    const double labels = job.batch_size * shape.targets;
    const float scale = (job.root ? 1 / std::sqrt(squared_error / labels + 1e-12) : 2) / labels;
    const float rate = job.rates[step];
    adam_step(
        team, state, shape.size(), job.steps_done + step + 1,
        [team = team, scale, slopes = gradient, l1 = job.l1, l2 = job.l2](Index j, auto value) {
          return scale * team.load(slopes + j) + times_sign(team.load(l1 + j), value) +
                 2 * team.load(l2 + j) * value;
        },
        [team = team, rate, factors = job.rate_factors](Index j) {
          return rate * team.load(factors + j);
        });
  }

 private:
  // Adds up to kTile rows to the gradient, and returns their squared error.
  WARFAST_FUNCTION float accumulate(const Index* positions, Index count) const {
    const Index columns = shape.columns, targets = shape.targets;
    const float* rows = gather(positions, count);
    Pass::predict(rows, count, errors);
    team.each(targets, count, [&](Index t, Index r) {
      errors[r * targets + t] -= job.labels[within(positions[r]) * targets + t];
    });
    for (Index t = 0; t < targets; ++t) {
      const auto error = [errors = errors, targets, t](Index r) { return errors[r * targets + t]; };
      const float sum = team.sum(count, error);
      team.each(1, [&](Index) { gradient[shape.last_bias() + t] += sum; });
      add_rows(team, count, shape.width2, {hidden2.data, shape.width2},
               gradient + shape.last() + t * shape.width2, error);
    }
    backward(count, targets, errors, parameters + shape.last(), hidden2);
    add_layer_gradient(count, shape.width1, hidden1.data, hidden2, gradient + shape.second());
    backward(count, shape.width2, hidden2.data, second_transposed, hidden1);
    add_layer_gradient(count, columns, rows, hidden1, gradient);
    return team.sum(count * targets, [&](Index i) { return errors[i] * errors[i]; });
  }

  // A caller's positions cannot be checked without waiting for a GPU, so they are clamped.
  WARFAST_INLINE Index within(Index position) const {
    return smaller<std::uint64_t>(position, job.count - 1);
  }

  // The rows at these positions, side by side. A full batch already is.
  WARFAST_FUNCTION const float* gather(const Index* positions, Index count) const {
    const Index columns = shape.columns;
    const auto out_of_line = [&](Index r) {
      return Index{within(positions[r]) != within(positions[0]) + r};
    };
    if (team.sum(count, out_of_line) == 0) return job.rows + within(positions[0]) * columns;
    team.each(count, columns, [&](Index r, Index j) {
      inputs[r * columns + j] = job.rows[within(positions[r]) * columns + j];
    });
    return inputs;
  }

  WARFAST_FUNCTION void add_layer_gradient(Index count, Index m, const float* in,
                                           Matrix<float> slopes, float* out) const {
    const Index n = slopes.row_stride;
    add_outer_products(team, count, m, n, {in, m}, {slopes.data, n}, {out, n});
    add_rows(team, count, n, {slopes.data, n}, out + m * n);
  }

  // Replaces a hidden layer's activations by the slopes of its inputs.
  WARFAST_FUNCTION void backward(Index count, Index outputs, const float* slopes,
                                 const float* weights, Matrix<float> hidden) const {
    const Index width = hidden.row_stride;
    product(team, count, width, outputs, Matrix<const float>{slopes, outputs},
            Matrix<const float>{weights, width},
            [team = team, width, data = hidden.data](Index r, Index j, auto sum) {
              float* place = data + r * width + j;
              team.store(place, team.load(place) > 0 ? sum : decltype(sum){});
            });
  }

  // Splits the gradient of the scaled first layer between the weights and the scales.
  WARFAST_FUNCTION void unfold_scales() const {
    const Index width = shape.width1;
    team.each(shape.columns, [&](Index i) {
      gradient[shape.scales() + i] = dot(team, width, gradient + i * width, parameters + i * width);
    });
    each_lanes(team, shape.columns, width, [&](Index i, Index j) {
      float* place = gradient + i * width + j;
      team.store(place, parameters[shape.scales() + i] * team.load(place));
    });
  }

  CommitteeTraining job;
  float *inputs, *errors, *second_transposed, *gradient;
};

}  // namespace warfast
