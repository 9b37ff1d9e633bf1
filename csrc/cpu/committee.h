// The committee's kernels on CPU threads.
#pragma once

#include "core/committee.h"
#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// Members take turns on the threads, a few steps at a time, so that five members keep two threads
// equally busy.
inline void execute(const CommitteeTraining& job, Run run) {
  constexpr Index kStepsInTurn = 20;
  const int threads = threads_for(job.members, run);
  PerThread<MemberTrainer<Team>> trainers(
      threads, [&](Arena<float>& arena) { return MemberTrainer(Team{}, job, arena); });
#pragma omp parallel num_threads(threads)
#pragma omp single
  for (Index first = 0; first < job.steps; first += kStepsInTurn) {
    for (Index member = 0; member < job.members; ++member) {
      [[maybe_unused]] float* state = job.state + member * 3 * job.shape.size();
#pragma omp task depend(inout : state[0])
      {
        [[maybe_unused]] const FlushSubnormals flush;
        for (Index step = first; step < std::min(first + kStepsInTurn, job.steps); ++step) {
          trainers[this_thread()].train(member, step);
        }
      }
    }
  }
}

// The members' mean and standard deviation, by Welford's update.
inline void execute(const CommitteePrediction& job, Run run) {
  constexpr Index kTile = MemberPass<Team>::kTile, kBlock = 8 * kTile;
  struct Worker {
    MemberPass<Team> pass;
    float* predictions;
  };
  const MemberShape shape = job.shape;
  PerThread<Worker> workers(run.threads, [&](Arena<float>& arena) {
    return Worker{{Team{}, shape, arena}, arena.take(kBlock * shape.targets)};
  });
  parallel_for(ceil_div(job.count, kBlock), run, [&](Index block, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    auto& [pass, predictions] = workers[thread];
    const Index first = block * kBlock, count = std::min(kBlock, job.count - first);
    const Index size = count * shape.targets;
    float *mean = job.mean + first * shape.targets, *spread = job.spread + first * shape.targets;
    std::fill_n(mean, size, 0);
    std::fill_n(spread, size, 0);
    for (Index member = 0; member < job.members; ++member) {
      pass.load(job.state + member * 3 * shape.size());
      for (Index row = 0; row < count; row += kTile) {
        pass.predict(job.rows + (first + row) * shape.columns, std::min(kTile, count - row),
                     predictions + row * shape.targets);
      }
      const float share = 1.0f / (member + 1);
      for (Index i = 0; i < size; ++i) {
        const float gap = predictions[i] - mean[i];
        mean[i] += gap * share;
        spread[i] += gap * gap * (1 - share);
      }
    }
    for (Index i = 0; i < size; ++i) spread[i] = std::sqrt(spread[i] / job.members);
  });
}

}  // namespace warfast::cpu::WARFAST_TARGET
