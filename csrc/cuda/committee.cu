// The committee's kernels on a GPU.
#include "core/committee.h"

#include "cuda/launch.cuh"

namespace warfast::cuda {
namespace {

// All steps in one launch. A member has `sharers` blocks. Each finds the gradient of a part of the
// batch, and then adds up and moves a part of the parameters.
struct TrainCommittee {
  using Team = cuda::Team<Scope::block, 8, 1, 4>;
  using Number = float;
  static constexpr int kResident = 1;
  CommitteeTraining job;
  int sharers;
  Index share;       // of the batch
  float* gradients;  // one a block, with the squared error after it

  WARFAST_INLINE int stride() const { return job.shape.size() + kPadding; }

  WARFAST_FUNCTION MemberTrainer<Team> worker(Arena<float>& arena) const {
    return {Team{}, job, arena, smaller(share, MemberPass<Team>::kTile)};
  }

  __device__ __forceinline__ void operator()(MemberTrainer<Team>& trainer) const {
    const int size = job.shape.size(), sharer = blockIdx.x % sharers;
    const Matrix<float> parts{gradients + Index{blockIdx.x - sharer} * stride(), stride()};
    const Index first = sharer * share, end = smaller(first + share, job.batch_size);
    const auto bound = [&](Index part) { return padded(size * part / sharers); };
    const int from = bound(sharer), to = bound(sharer + 1);
    const auto sync = [&] { sharers > 1 ? sync_grid() : Team::sync(); };
    const auto add_parts = [&](Index j) {
      Lanes<float> sum;
      in_batches<8>(
          0, sharers, 1, [&](int part) { return Team::load(parts.at(part, j)); },
          [&](int, auto lanes) { sum = sum + lanes; });
      return sum;
    };
    for (Index member = blockIdx.x / sharers; member < job.members; member += gridDim.x / sharers) {
      for (Index step = 0; step < job.steps; ++step) {
        const float squared_error = trainer.differentiate(member, step, first, end);
        if (threadIdx.x == 0) Team::store(parts.at(sharer, size), {squared_error});
        Team::copy(trainer.gradient, size, parts.at(sharer));
        sync();
        trainer.descend(member, step, add_parts(size)[0], from, to, add_parts);
        sync();
      }
    }
  }
};

struct PredictCommittee {
  using Team = cuda::Team<Scope::block, 8, 4>;
  using Number = float;
  using Predictor = CommitteePredictor<Team>;
  static constexpr int kResident = 2;
  CommitteePrediction job;
  Index share;  // rows for each load of a member

  WARFAST_FUNCTION Predictor worker(Arena<float>& arena) const { return {Team{}, job, arena}; }

  __device__ __forceinline__ void operator()(Predictor& predictor) const {
    each_tile(blockIdx.x, gridDim.x, job.count, share,
              [&](Index row, Index count) { predictor.predict(row, count); });
  }
};

}  // namespace

void execute(const CommitteeTraining& job, const Run& run) {
  // With fewer rows a block, the gradients' traffic outweighs the gain.
  constexpr Index kFewestRows = 8;
  require_aligned({job.state, job.rate_factors, job.l1, job.l2});
  if (job.members == 0) return;
  const Index most_sharers = larger<Index>(1, processors(run) / job.members);
  const Index share = kFewestRows * ceil_div(job.batch_size, kFewestRows * most_sharers);
  TrainCommittee task{job, int(ceil_div(job.batch_size, share)), share, nullptr};
  const Launch launch(task, run);
  const Index blocks = launch.at_most(job.members * task.sharers);
  task.gradients = allocate<float>(blocks * task.stride(), run);
  launch(task, blocks, task.sharers > 1 ? Blocks::in_step : Blocks::independent);
}

void execute(const CommitteePrediction& job, const Run& run) {
  using Predictor = PredictCommittee::Predictor;
  require_aligned({job.state});
  if (job.count == 0) return;
  PredictCommittee task{job, 0};
  const Launch launch(task, run);
  const Index blocks = launch.at_most(ceil_div(job.count, Predictor::kTile));
  const Index turns = ceil_div(job.count, blocks * Predictor::kBlock);
  task.share = Predictor::kTile * ceil_div(job.count, blocks * turns * Predictor::kTile);
  launch(task, blocks);
}

}  // namespace warfast::cuda
