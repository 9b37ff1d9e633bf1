// Batched Björck: a thread for each matrix or, for a few large ones, all threads on each in turn.
#pragma once

#include <limits>

#include "core/bjorck.h"
#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// Copies a matrix in, tall and padded and near 1 in size, iterates, and copies the result out.
template <class Workers, class T>
class Orthonormaliser {
 public:
  Orthonormaliser(const Orthonormalising<T>& job, Arena<T>& arena)
      : job(job),
        m(std::max(job.rows, job.columns)),
        n(std::min(job.rows, job.columns)),
        // Rows that are a power of two apart would crowd into a few sets of the cache.
        stride(padded(n) + (padded(n) % 64 == 0 ? kPadding : 0)),
        bjorck(team, m, n, stride, arena),
        w(arena.take(m * stride)),
        gradient(job.gradients ? arena.take(m * stride) : nullptr),
        original(job.gradients && job.iterations ? arena.take(m * stride) : nullptr) {}

  void operator()(Index matrix) const {
    const Index offset = matrix * m * n;
    const T scale = scale_of(job.matrices + offset);
    read(job.matrices + offset, scale, w);
    if (gradient) read(job.gradients + offset, scale, gradient);
    if (original) read(job.matrices + offset, scale, original);
    if (job.iterations) {
      bjorck.iterate(job.iterations, w, gradient, original);
    } else {
      bjorck.orthonormalise(w, gradient);
    }
    write(gradient ? gradient : w, job.out + offset);
  }

 private:
  // A power of two that keeps squares in range, or NaN if an entry is not finite.
  T scale_of(const T* values) const {
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    Bits top = 0;  // magnitudes order as their bits do, with NaN above infinity
    for (Index i = 0; i < m * n; ++i) {
      top = std::max(top, __builtin_bit_cast(Bits, values[i]) & std::numeric_limits<Bits>::max());
    }
    const T largest = __builtin_bit_cast(T, top);
    if (!std::isfinite(largest)) return std::numeric_limits<T>::quiet_NaN();
    if (largest == 0) return 1;
    return std::ldexp(T{1}, -std::ilogb(std::max(largest, std::numeric_limits<T>::min())));
  }

  void read(const T* from, T scale, T* to) const {
    const Index n = this->n, stride = this->stride;
    each_lanes<T>(team, m, padded(n),
                  [=](Index i, Index j) { Team::store(to + i * stride + j, Team::Lanes<T>{}); });
    if (job.rows < job.columns) {
      team.transpose(n, m, Matrix<const T>{from, m}, Matrix<T>{to, stride});
      team.each(m, n, [=](Index i, Index j) { to[i * stride + j] *= scale; });
    } else {
      team.each(m, n, [=](Index i, Index j) { to[i * stride + j] = scale * from[i * n + j]; });
    }
  }

  void write(const T* from, T* to) const {
    const Index n = this->n, stride = this->stride;
    if (job.rows < job.columns) {
      team.transpose(m, n, Matrix<const T>{from, stride}, Matrix<T>{to, m});
    } else {
      team.each(m, n, [=](Index i, Index j) { to[i * n + j] = from[i * stride + j]; });
    }
  }

  Workers team;
  Orthonormalising<T> job;
  Index m, n, stride;
  Bjorck<Workers, T> bjorck;
  T *w, *gradient, *original;
};

template <class T>
void execute(const Orthonormalising<T>& job, Run run) {
  const Index short_side = std::min(job.rows, job.columns);
  const Index cost = job.rows * job.columns * padded(short_side) + 2048;
  if (short_side >= 96 && run.threads > 1 && (job.count < 4 * run.threads || cost > 1 << 26)) {
    PerThread<Orthonormaliser<AllThreads, T>, T> shared(
        1, [&](Arena<T>& arena) { return Orthonormaliser<AllThreads, T>(job, arena); });
    for (Index matrix = 0; matrix < job.count; ++matrix) {
      if (matrix > 0) run.check_interrupt();
#pragma omp parallel num_threads(run.threads)
      shared[0](matrix);
    }
    return;
  }
  run.threads = threads_for(job.count, run);
  PerThread<Orthonormaliser<Team, T>, T> workers(
      run.threads, [&](Arena<T>& arena) { return Orthonormaliser<Team, T>(job, arena); });
  interruptible_for(job.count, cost / 4, run,
                    [&](Index matrix, int thread) { workers[thread](matrix); });
}

}  // namespace warfast::cpu::WARFAST_TARGET
