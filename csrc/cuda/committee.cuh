// The committee's kernels on a GPU.
#pragma once

#include "core/committee.h"
#include "cuda/launch.cuh"

namespace warfast::cuda {

using MemberTeam = Team<8, 8>;

// A block for each member, and all steps in one launch.
struct TrainCommittee {
  using Team = MemberTeam;
  using Number = float;
  CommitteeTraining job;

  WARFAST_FUNCTION MemberTrainer<Team> worker(Arena<float>& arena) const {
    return {Team{}, job, arena};
  }

  __device__ void operator()(MemberTrainer<Team>& trainer) const {
    each_tile(job.members, 1, [&](Index member, Index) {
      for (Index step = 0; step < job.steps; ++step) trainer.train(member, step);
    });
  }
};

inline void execute(const CommitteeTraining& job, const Run& run) {
  const TrainCommittee task{job};
  Launch(task, job.members, run)(task);
}

struct PredictCommittee {
  using Team = MemberTeam;
  using Number = float;
  using Predictor = CommitteePredictor<Team>;
  CommitteePrediction job;

  WARFAST_FUNCTION Predictor worker(Arena<float>& arena) const { return {Team{}, job, arena}; }

  __device__ void operator()(Predictor& predictor) const {
    each_tile(job.count, Predictor::kBlock,
              [&](Index row, Index count) { predictor.predict(row, count); });
  }
};

inline void execute(const CommitteePrediction& job, const Run& run) {
  const PredictCommittee task{job};
  Launch(task, ceil_div(job.count, PredictCommittee::Predictor::kBlock), run)(task);
}

}  // namespace warfast::cuda
