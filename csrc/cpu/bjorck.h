// Batched Björck: a thread for each matrix or, for a few large ones, all threads on each in turn.
#pragma once

#include "core/polar.h"
#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

template <class T>
void execute(const Orthonormalising<T>& job, Run run) {
  const Index short_side = std::min(job.rows, job.columns);
  const Index cost = job.rows * job.columns * padded(short_side) + 2048;
  if (short_side >= 96 && run.threads > 1 && (job.count < 4 * run.threads || cost > 1 << 26)) {
    PerThread<Orthonormaliser<AllThreads, T>, T> shared(
        1, [&](Arena<T>& arena) { return Orthonormaliser(AllThreads{}, job, arena); });
    for (Index matrix = 0; matrix < job.count; ++matrix) {
      if (matrix > 0) run.check_interrupt();
#pragma omp parallel num_threads(run.threads)
      shared[0](matrix);
    }
    return;
  }
  run.threads = threads_for(job.count, run);
  PerThread<Orthonormaliser<Team, T>, T> workers(
      run.threads, [&](Arena<T>& arena) { return Orthonormaliser(Team{}, job, arena); });
  interruptible_for(job.count, cost / 4, run,
                    [&](Index matrix, int thread) { workers[thread](matrix); });
}

}  // namespace warfast::cpu::WARFAST_TARGET
