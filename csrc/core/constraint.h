// The two ways to keep the critic 1-Lipschitz. Weights are stored as inputs x outputs.
#pragma once

#include "core/bjorck.h"
#include "core/problems.h"

namespace warfast {

template <class Team>
class ConstrainedLayer {
 public:
  // `norm` (1 or 2) is the one that Constraint::inf holds each output's weights to.
  WARFAST_FUNCTION ConstrainedLayer(Team team, Constraint constraint, Index inputs, Index outputs,
                                    int norm, Arena<float>& arena)
      : team(team),
        constraint(constraint),
        inputs(inputs),
        outputs(outputs),
        norm(norm),
        // A single column is the same memory as a single row, which fills the lanes.
        bjorck(outputs == 1 ? Bjorck<Team, float>(team, 1, inputs, inputs, true, arena)
                            : Bjorck<Team, float>(team, inputs, outputs, outputs, true, arena)) {}

  WARFAST_FUNCTION void constrain(float* weights) const {
    if (constraint == Constraint::bjorck) return bjorck.orthonormalise(weights);
    const Matrix<float> w{weights, outputs};
    team.each(outputs, [&](Index j) {
      float sum = 0;
      for (Index i = 0; i < inputs; ++i) sum += w(i, j) * norm_slope(w(i, j));
      const float scale = 1 / larger(norm == 2 ? std::sqrt(sum) : sum, FLT_MIN);
      for (Index i = 0; i < inputs; ++i) w(i, j) *= scale;
    });
  }

  // Carries a gradient back through `constrain`, at weights that already satisfy it.
  WARFAST_FUNCTION void pull_back(const float* weights, float* gradient) const {
    if (constraint == Constraint::bjorck) return bjorck.pull_back(weights, gradient);
    const Matrix<const float> w{weights, outputs};
    const Matrix<float> g{gradient, outputs};
    team.each(outputs, [&](Index j) {
      float outward = 0;
      for (Index i = 0; i < inputs; ++i) outward += w(i, j) * g(i, j);
      for (Index i = 0; i < inputs; ++i) g(i, j) -= outward * norm_slope(w(i, j));
    });
  }

 private:
  WARFAST_INLINE float norm_slope(float weight) const {
    return norm == 2 ? weight : float((weight > 0) - (weight < 0));
  }

  Team team;
  Constraint constraint;
  Index inputs, outputs;
  int norm;
  Bjorck<Team, float> bjorck;
};

}  // namespace warfast
