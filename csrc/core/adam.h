// Adam with PyTorch's defaults, on one flat buffer.
#pragma once

#include "core/matrix.h"

namespace warfast {

// `state` holds three rows of `size`: the parameters and the two moments. `step` counts from 1.
// gradient(j, parameters) and rate(j) give the lanes that start at j.
template <class Team, class Gradient, class Rate>
WARFAST_INLINE void adam_step(Team team, float* state, Index size, Index step, Gradient gradient,
                              Rate rate) {
  constexpr float beta1 = 0.9f, beta2 = 0.999f, epsilon = 1e-8f;
  const float unbias1 = 1 / (1 - std::pow(double{beta1}, double(step)));
  const float unbias2 = 1 / (1 - std::pow(double{beta2}, double(step)));
  float *means = state + size, *squares = means + size;
  each_lanes(team, 1, size, [=](Index, Index j) WARFAST_INLINE_LAMBDA {
    const auto parameters = team.load(state + j);
    const auto slope = gradient(j, parameters);
    const auto mean = beta1 * team.load(means + j) + (1 - beta1) * slope;
    const auto square = beta2 * team.load(squares + j) + (1 - beta2) * slope * slope;
    const auto move = rate(j) * unbias1 * mean / (team.sqrt(square * unbias2) + epsilon);
    team.store(means + j, mean);
    team.store(squares + j, square);
    team.store(state + j, parameters - move);
  });
}

}  // namespace warfast
