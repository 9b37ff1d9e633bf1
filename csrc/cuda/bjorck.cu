// Batched Björck: a warp or a block for each matrix or, for a few large ones, the whole grid on
// each in turn.
#include "core/polar.h"
#include "cuda/launch.cuh"

namespace warfast::cuda {
namespace {

template <class T, class Workers, int Resident>
struct Orthonormalise {
  using Team = Workers;
  using Number = T;
  static constexpr int kResident = Resident;
  Orthonormalising<T> job;

  WARFAST_FUNCTION Orthonormaliser<Team, T> worker(Arena<T>& arena) const {
    return {Team{}, job, arena};
  }

  __device__ __forceinline__ void operator()(const Orthonormaliser<Team, T>& orthonormalise) const {
    constexpr bool whole_grid = Team::kScope == Scope::grid;
    const Index first = whole_grid ? 0 : blockIdx.x, teams = whole_grid ? 1 : gridDim.x;
    for (Index matrix = first; matrix < job.count; matrix += teams) orthonormalise(matrix);
  }
};

// Where each block has its own shared memory, the device shares them out better than a loop.
template <class Task>
void by_blocks(const Task& task, const Launch<Task>& launch) {
  const Index count = task.job.count;
  launch(task, launch.fits ? std::min<Index>(count, 1 << 30) : launch.at_most(count));
}

}  // namespace

template <class T>
void execute(const Orthonormalising<T>& job, const Run& run) {
  const Index entries = larger(job.rows, job.columns) * padded(smaller(job.rows, job.columns));
  if (entries <= 512) {
    const Orthonormalise<T, Team<Scope::block, 1, 2>, 1> task{job};
    return by_blocks(task, Launch(task, run));
  }
  const Orthonormalise<T, Team<Scope::block, 4, 8>, 3> task{job};
  const Launch launch(task, run);
  if (launch.fits || (8 * job.count > processors(run) && entries < 1 << 20)) {
    return by_blocks(task, launch);
  }
  using Grid = Team<Scope::grid, 8, 4>;
  const Orthonormalise<T, Grid, 1> by_grid{job};
  const Launch whole(by_grid, run);
  whole(by_grid, whole.at_most(ceil_div(entries, 1024)), Blocks::in_step);
}

template void execute(const Orthonormalising<float>&, const Run&);
template void execute(const Orthonormalising<double>&, const Run&);

}  // namespace warfast::cuda
