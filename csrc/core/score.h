// WAR's score, from statistics that can be taken over parts of the pool and merged.
#pragma once

#include "core/problems.h"

namespace warfast {

struct Moments {
  double count = 0, mean = 0, squares = 0;

  WARFAST_INLINE Moments operator+(Moments other) const {
    const double total = count + other.count, gap = other.mean - mean;
    if (total == 0) return {};
    const double share = other.count / total;
    return {total, mean + gap * share, squares + other.squares + gap * gap * count * share};
  }
  // Zero for a term that does not vary, which leaves it out of the score.
  WARFAST_INLINE double inverse_deviation() const {
    return squares > 0 ? std::sqrt(count / squares) : 0;
  }
};

template <class Team>
WARFAST_FUNCTION Moments moments(Team team, const float* values, const bool* chosen, Index size) {
  const double count = team.sum(size, [=](Index i) { return Index{chosen[i]}; });
  if (count == 0) return {};
  const double mean = team.sum(size, [=](Index i) { return chosen[i] ? values[i] : 0.0; }) / count;
  return {count, mean, team.sum(size, [=](Index i) {
            return chosen[i] ? (values[i] - mean) * (values[i] - mean) : 0.0;
          })};
}

// The "sum" of two scored rows is the better one; a tie goes to the lower row.
struct ScoredRow {
  double score = 0;
  Index row = -1;  // none

  WARFAST_INLINE ScoredRow operator+(ScoredRow other) const {
    if (row < 0 || other.row < 0) return row < 0 ? other : *this;
    return other.score > score || (other.score == score && other.row < row) ? other : *this;
  }
};

struct Score {
  double merit_weight, critic_weight;

  WARFAST_INLINE Score(Moments merit, Moments critic, double beta)
      : merit_weight(merit.inverse_deviation()), critic_weight(beta * critic.inverse_deviation()) {}

  WARFAST_INLINE double operator()(float merit, float critic) const {
    return merit_weight * merit + critic_weight * critic;
  }
};

// The best candidate among `size` rows from `begin` on, given the critic's values.
template <class Team>
WARFAST_FUNCTION ScoredRow best_of(Team team, const RowChoice& job, const float* values,
                                   Score score, Index begin, Index size) {
  return team.sum(size, [&](Index i) {
    const Index row = begin + i;
    return ScoredRow{score(job.merit[row], values[row]), job.candidates[row] ? row : -1};
  });
}

}  // namespace warfast
