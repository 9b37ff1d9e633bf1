// Batched Björck: a block for each matrix or, for a few large ones, the whole grid on each in turn.
#pragma once

#include "core/polar.h"
#include "cuda/launch.cuh"

namespace warfast::cuda {

template <class T, bool WholeGrid>
struct Orthonormalise {
  using Team = cuda::Team<4, 8, WholeGrid>;
  using Number = T;
  Orthonormalising<T> job;

  WARFAST_FUNCTION Orthonormaliser<Team, T> worker(Arena<T>& arena) const {
    return {Team{}, job, arena};
  }

  __device__ void operator()(const Orthonormaliser<Team, T>& orthonormalise) const {
    const Index first = WholeGrid ? 0 : blockIdx.x, teams = WholeGrid ? 1 : gridDim.x;
    for (Index matrix = first; matrix < job.count; matrix += teams) orthonormalise(matrix);
  }
};

template <class T>
void execute(const Orthonormalising<T>& job, const Run& run) {
  const Orthonormalise<T, false> by_blocks{job};
  const Launch launch(by_blocks, job.count, run);
  if (launch.fits || 8 * job.count > attribute(cudaDevAttrMultiProcessorCount, run)) {
    return launch(by_blocks);
  }
  const Orthonormalise<T, true> by_grid{job};
  Launch(by_grid, ceil_div(job.rows * job.columns, 1024), run, Blocks::one_team)(by_grid);
}

}  // namespace warfast::cuda
