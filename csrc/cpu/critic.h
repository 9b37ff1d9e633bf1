// The critic's kernels on CPU threads.
#pragma once

#include "core/critic.h"
#include "core/score.h"
#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// A FoldedCritic or a CriticTrainer, with a pass over rows.
template <class Base>
struct WithPass : Base {
  using Pass = CriticPass<Team, 64>;
  Pass pass;
};

// Every thread repeats the small update on its own copy of the state, and the chunks' sums
// alternate between two buffers. A step then costs one barrier.
inline void execute(const CriticTraining& job, Run run) {
  const CriticShape shape = job.shape;
  const Index sums_size = CriticSums::size(shape);
  const Chunks chunks(job.count);
  const int threads = threads_for(chunks.count, run);
  const Buffer<float> chunk_sums(2 * chunks.count * sums_size);
  using Worker = WithPass<CriticTrainer<Team>>;
  PerThread<Worker> workers(threads, [&](Arena<float>& arena) {
    const CriticTrainer trainer(Team{}, job, arena);
    return Worker{trainer, {Team{}, trainer.critic, arena.take(Worker::Pass::kScratch)}};
  });

#pragma omp parallel num_threads(threads)
  {
    [[maybe_unused]] const FlushSubnormals flush;
    const Worker& own = workers[this_thread()];
    std::copy_n(job.state, 3 * shape.size(), own.state);
    for (Index step = 0; step < job.steps; ++step) {
      const Matrix<float> parts{chunk_sums.data() + step % 2 * chunks.count * sums_size, sums_size};
      own.load();
#pragma omp for schedule(static)
      for (Index chunk = 0; chunk < chunks.count; ++chunk) {
        clear(Team{}, own.sums.data, sums_size);
        chunks.each_tile(chunk, own.pass.kTile, [&](Index row, Index count) {
          own.pass.accumulate(job.rows + row * shape.columns, job.mass + row, count, own.sums);
        });
        std::copy_n(own.sums.data, sums_size, parts.at(chunk));
      }
      clear(Team{}, own.sums.data, sums_size);
      add_rows(Team{}, chunks.count, sums_size, parts, own.sums.data);
      own.ascend(step);
    }
  }
  std::copy_n(workers[0].state, 3 * shape.size(), job.state);
}

inline void execute(const CriticEvaluation& job, Run run) {
  const CriticShape shape = job.shape;
  const Chunks chunks(job.count);
  using Worker = WithPass<FoldedCritic>;
  PerThread<Worker> workers(run.threads, [&](Arena<float>& arena) {
    const FoldedCritic critic(shape, arena);
    return Worker{critic, {Team{}, critic, arena.take(Worker::Pass::kScratch)}};
  });
  parallel_for(chunks.count, run, [&](Index chunk, int thread) {
    const Worker::Pass& pass = workers[thread].pass;
    workers[thread].load(Team{}, job.parameters);
    chunks.each_tile(chunk, pass.kTile, [&](Index row, Index size) {
      pass.evaluate(job.rows + row * shape.columns, size, job.values + row);
    });
  });
}

// The sum, in order, of part(first row, rows) over the chunks.
template <class Part>
auto sum_chunks(Chunks chunks, Run run, Part part) {
  std::vector<decltype(part(0, 0))> parts(chunks.count);
  parallel_for(chunks.count, run, [&](Index chunk, int) {
    parts[chunk] = part(chunks.begin(chunk), chunks.size(chunk));
  });
  return Team::sum(chunks.count, [&](Index chunk) { return parts[chunk]; });
}

inline void execute(const RowChoice& job, Run run) {
  const Chunks chunks(job.count);
  const Buffer<float> values(job.count);
  execute(CriticEvaluation{job.shape, job.parameters, job.rows, job.count, values.data()}, run);
  const auto over_candidates = [&](const float* term) {
    return sum_chunks(chunks, run, [&](Index begin, Index size) {
      return moments(Team{}, term + begin, job.candidates + begin, size);
    });
  };
  const Score score(over_candidates(job.merit), over_candidates(values.data()), job.beta);
  const ScoredRow best = sum_chunks(chunks, run, [&](Index begin, Index size) {
    return best_of(Team{}, job, values.data(), score, begin, size);
  });
  *job.row = best.row;
}

}  // namespace warfast::cpu::WARFAST_TARGET
