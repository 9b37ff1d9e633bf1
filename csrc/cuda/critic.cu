// The critic's kernels on a GPU.
#include "core/critic.h"

#include "core/score.h"
#include "cuda/launch.cuh"

namespace warfast::cuda {

namespace {

// A block holds one critic, and each of its warps passes over its own tiles of rows.
using Block = Team<Scope::block, 12, 1, 2>;
using Warp = Team<Scope::warp, 1, 1, 4>;
using Pass = CriticPass<Warp, 32>;

__device__ unsigned own_warp() { return thread_number() / kThreadsInWarp; }

// Calls f(pass, first row, rows) on this warp's tiles.
template <class F>
__device__ __forceinline__ void each_tile_of_warp(FoldedCritic critic, float* scratch, Index count,
                                                  Index tile, F f) {
  const Pass pass(Warp{}, critic, scratch + own_warp() * Pass::kScratch);
  each_tile(own_warp() * gridDim.x + blockIdx.x, Block::kWarps * gridDim.x, count, tile,
            [&](Index row, Index size) { f(pass, row, size); });
  Block::sync();
}

// All steps in one launch. Every block repeats the small update on its own copy of the state.
struct TrainCritic {
  using Team = Block;
  using Number = float;
  static constexpr int kResident = 1;
  CriticTraining job;
  int few_blocks;  // up to here, it pays for each block to add up all the sums itself
  Index tile;
  float* of_blocks;  // the sums: 2 x blocks x size

  struct Worker {
    float* tiles;
    CriticTrainer<Team> trainer;
    float* of_warps;
  };

  WARFAST_FUNCTION Worker worker(Arena<float>& arena) const {
    return {arena.take(Team::kWarps * Pass::kScratch),
            {Team{}, job, arena},
            arena.take(Team::kWarps * CriticSums::size(job.shape))};
  }

  __device__ __forceinline__ void operator()(const Worker& worker) const {
    const CriticTrainer<Team>& trainer = worker.trainer;
    const Index size = CriticSums::size(job.shape);
    const CriticSums own{worker.of_warps + own_warp() * size};
    Team::copy(job.state, 3 * job.shape.size(), trainer.state);
    for (Index step = 0; step < job.steps; ++step) {
      trainer.load();
      clear(Warp{}, own.data, size);
      each_tile_of_warp(trainer.critic, worker.tiles, job.count, tile,
                        [&](const Pass& pass, Index row, Index count) {
                          pass.accumulate(job.rows + row * job.shape.columns, job.mass + row, count,
                                          own);
                        });
      add_up(step, worker.of_warps, trainer.sums.data);
      trainer.ascend(step);
    }
    if (blockIdx.x == 0) Team::copy(trainer.state, 3 * job.shape.size(), job.state);
  }

  // Gives every block the sum over all warps of the grid.
  __device__ __forceinline__ void add_up(Index step, const float* of_warps, float* sums) const {
    constexpr int lanes = Team::width<float>;
    const int size = CriticSums::size(job.shape), runs = size / lanes, blocks = gridDim.x;
    const auto add = [=](int count, const float* parts, int begin, int end, float* out) {
      Team::sum_columns(
          count, end - begin,
          [=](Index part, int run) {
            return Team::load(parts + part * size + (begin + run) * lanes);
          },
          [=](int run, auto sum) { Team::store(out + (begin + run) * lanes, sum); });
    };
    if (blocks == 1) return add(Team::kWarps, of_warps, 0, runs, sums);
    // With one barrier a step, a block may be a step ahead of another, so the buffers alternate.
    float* other = of_blocks + Index{blocks} * size;
    float* parts = blocks <= few_blocks && step % 2 ? other : of_blocks;
    add(Team::kWarps, of_warps, 0, runs, parts + Index{blockIdx.x} * size);
    sync_grid();
    if (blocks <= few_blocks) return add(blocks, parts, 0, runs, sums);
    const int share = (runs + blocks - 1) / blocks, begin = smaller<int>(blockIdx.x * share, runs);
    add(blocks, parts, begin, smaller(begin + share, runs), other);
    sync_grid();
    Team::copy(other, size, sums);
  }
};

struct EvaluateCritic {
  using Team = Block;
  using Number = float;
  static constexpr int kResident = 1;
  CriticEvaluation job;

  struct Worker {
    FoldedCritic critic;
    float* tiles;
  };

  WARFAST_FUNCTION Worker worker(Arena<float>& arena) const {
    return {{job.shape, arena}, arena.take(Team::kWarps * Pass::kScratch)};
  }

  __device__ __forceinline__ void operator()(const Worker& worker) const {
    worker.critic.load(Team{}, job.parameters);
    each_tile_of_warp(worker.critic, worker.tiles, job.count, Pass::kTile,
                      [&](const Pass& pass, Index row, Index count) {
                        pass.evaluate(job.rows + row * job.shape.columns, count, job.values + row);
                      });
  }
};

struct ChooseRow {
  using Team = cuda::Team<Scope::block, 8, 1>;
  using Number = float;
  static constexpr int kResident = 1;
  RowChoice job;
  float* values;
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

}  // namespace

void execute(const CriticTraining& job, const Run& run) {
  require_aligned({job.state});
  if (job.steps == 0) return;
  constexpr Index kFewestRows = 8, kFewestWarps = 4;  // of a tile, and at work in a block
  const Index few_blocks = processors(run) / 4;
  TrainCritic task{job, int(few_blocks), 0, nullptr};
  const Launch launch(task, run);
  const bool small = job.count <= few_blocks * Block::kWarps * Pass::kTile;
  const Index blocks = std::clamp<Index>(ceil_div(job.count, kFewestWarps * kFewestRows), 1,
                                         small ? few_blocks : processors(run));
  task.tile = std::clamp(kFewestRows * ceil_div(job.count, blocks * Block::kWarps * kFewestRows),
                         kFewestRows, Pass::kTile);
  task.of_blocks = allocate<float>(2 * blocks * CriticSums::size(job.shape), run);
  launch(task, blocks, Blocks::in_step);
}

void execute(const CriticEvaluation& job, const Run& run) {
  const EvaluateCritic task{job};
  const Launch launch(task, run);
  launch(task, launch.at_most(ceil_div(job.count, 4 * Pass::kTile)));
}

void execute(const RowChoice& job, const Run& run) {
  ChooseRow task{job, nullptr, nullptr, nullptr, nullptr};
  const Launch launch(task, run);
  const Index blocks = launch.at_most(ceil_div(job.count, 2 * ChooseRow::Team::kThreads));
  // One allocation, because each takes the host longer than a launch.
  task.of_merit = static_cast<Moments*>(
      run.allocate(blocks * (2 * sizeof(Moments) + sizeof(ScoredRow)) + job.count * sizeof(float)));
  task.of_values = task.of_merit + blocks;
  task.best = reinterpret_cast<ScoredRow*>(task.of_values + blocks);
  task.values = reinterpret_cast<float*>(task.best + blocks);
  execute(CriticEvaluation{job.shape, job.parameters, job.rows, job.count, task.values}, run);
  launch(task, blocks, Blocks::in_step);
}

}  // namespace warfast::cuda
