// The critic's kernels on a GPU.
#pragma once

#include "core/critic.h"
#include "core/score.h"
#include "cuda/launch.cuh"

namespace warfast::cuda {

using CriticTeam = Team<4, 4>;
constexpr Index kCriticTile = CriticPass<CriticTeam>::kTile;

// All steps in one launch. Every block repeats the small update on its own copy of the state.
struct TrainCritic {
  using Team = CriticTeam;
  using Number = float;
  CriticTraining job;
  float *of_blocks, *totals;  // the sums: blocks x size, and size

  WARFAST_FUNCTION CriticTrainer<Team> worker(Arena<float>& arena) const {
    return {Team{}, job, arena};
  }

  __device__ void operator()(const CriticTrainer<Team>& trainer) const {
    const Index size = CriticSums::size(job.shape), blocks = gridDim.x;
    float* sums = trainer.sums.data;
    copy(Team{}, job.state, 3 * job.shape.size(), trainer.state);
    for (Index step = 0; step < job.steps; ++step) {
      trainer.pass.load(trainer.state);
      clear(Team{}, sums, size);
      each_tile(job.count, kCriticTile,
                [&](Index row, Index count) { trainer.accumulate(row, count); });
      if (blocks > 1) {
        copy(Team{}, sums, size, of_blocks + blockIdx.x * size);
        sync_grid();
        for (Index i = blockIdx.x; i < size; i += blocks) {
          const float total = Team::sum(blocks, [&](Index b) { return of_blocks[b * size + i]; });
          if (threadIdx.x == 0) totals[i] = total;
        }
        sync_grid();
        copy(Team{}, totals, size, sums);
      }
      trainer.ascend(step);
    }
    if (blockIdx.x == 0) copy(Team{}, trainer.state, 3 * job.shape.size(), job.state);
  }
};

inline void execute(const CriticTraining& job, const Run& run) {
  if (job.steps == 0) return;
  TrainCritic task{job, nullptr, nullptr};
  const Launch launch(task, ceil_div(job.count, kCriticTile), run, Blocks::in_step);
  const Index size = CriticSums::size(job.shape);
  task.totals = allocate<float>((launch.blocks + 1) * size, run);
  task.of_blocks = task.totals + size;
  launch(task);
}

struct EvaluateCritic {
  using Team = CriticTeam;
  using Number = float;
  CriticEvaluation job;

  WARFAST_FUNCTION CriticPass<Team> worker(Arena<float>& arena) const {
    return {Team{}, job.shape, arena};
  }

  __device__ void operator()(const CriticPass<Team>& pass) const {
    pass.load(job.parameters);
    each_tile(job.count, kCriticTile, [&](Index row, Index count) {
      pass.evaluate(job.rows + row * job.shape.columns, count, job.values + row);
    });
  }
};

inline void execute(const CriticEvaluation& job, const Run& run) {
  const EvaluateCritic task{job};
  Launch(task, ceil_div(job.count, kCriticTile), run)(task);
}

struct ChooseRow {
  using Team = cuda::Team<8, 4>;
  using Number = float;
  RowChoice job;
  const float* values;
  Moments *of_merit, *of_values;  // one a block, like `best`
  ScoredRow* best;

  WARFAST_FUNCTION int worker(Arena<float>&) const { return 0; }

  __device__ void operator()(int) const {
    const Index blocks = gridDim.x, begin = job.count * blockIdx.x / blocks;
    const Index size = job.count * (blockIdx.x + 1) / blocks - begin;
    // Each block gives its part, and gets the sum of all.
    const auto merge = [&](auto* parts, auto own) {
      if (threadIdx.x == 0) parts[blockIdx.x] = own;
      sync_grid();
      return Team::sum(blocks, [=](Index block) { return parts[block]; });
    };
    const bool* chosen = job.candidates + begin;
    const Moments merit = merge(of_merit, moments(Team{}, job.merit + begin, chosen, size));
    const Moments critic = merge(of_values, moments(Team{}, values + begin, chosen, size));
    const Score score(merit, critic, job.beta);
    const Index row = merge(best, best_of(Team{}, job, values, score, begin, size)).row;
    if (blockIdx.x == 0 && threadIdx.x == 0) *job.row = row;
  }
};

inline void execute(const RowChoice& job, const Run& run) {
  float* values = allocate<float>(job.count, run);
  execute(CriticEvaluation{job.shape, job.parameters, job.rows, job.count, values}, run);
  ChooseRow task{job, values, nullptr, nullptr, nullptr};
  const Launch launch(task, ceil_div(job.count, 8 * ChooseRow::Team::kThreads), run,
                      Blocks::in_step);
  task.of_merit = allocate<Moments>(2 * launch.blocks, run);
  task.of_values = task.of_merit + launch.blocks;
  task.best = allocate<ScoredRow>(launch.blocks, run);
  launch(task);
}

}  // namespace warfast::cuda
