// Adam with PyTorch's defaults, on one flat buffer.
#pragma once

#include "core/matrix.h"

namespace warfast {

// Moves the parameters from `begin` to `end`. `state` holds three rows of `size`: the parameters
// and the two moments. `step` counts from 1. gradient(j, parameters) and rate(j) give the lanes at
// j.
template <class Team, class Gradient, class Rate>
WARFAST_INLINE void adam_step(Team team, float* state, Index size, Index begin, Index end,
                              Index step, Gradient gradient, Rate rate) {
  constexpr float beta1 = 0.9f, beta2 = 0.999f, epsilon = 1e-8f;
  // 1 / (1 - beta^step), in a form that float32 gets right.
  const float unbias1 = -1 / std::expm1(float(step) * float(std::log(double{beta1})));
  const float unbias2 = -1 / std::expm1(float(step) * float(std::log(double{beta2})));
  float *means = state + size, *squares = means + size;
  each_lanes(team, 1, end - begin, [=](Index, Index offset) WARFAST_INLINE_LAMBDA {
    const Index j = begin + offset;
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
