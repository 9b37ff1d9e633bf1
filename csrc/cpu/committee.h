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

inline void execute(const CommitteePrediction& job, Run run) {
  constexpr Index kBlock = CommitteePredictor<Team>::kBlock;
  PerThread<CommitteePredictor<Team>> predictors(
      run.threads, [&](Arena<float>& arena) { return CommitteePredictor(Team{}, job, arena); });
  const Index cost = kBlock * (job.members * job.shape.size() / 32 + 1);
  interruptible_for(ceil_div(job.count, kBlock), cost, run, [&](Index block, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    predictors[thread].predict(block * kBlock, std::min(kBlock, job.count - block * kBlock));
  });
}

}  // namespace warfast::cpu::WARFAST_TARGET
