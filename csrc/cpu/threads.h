// Sharing work between threads. Sums are cut by their size alone and added in a fixed order, so
// that no result depends on the number of threads.
#pragma once

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/team.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace warfast::cpu::WARFAST_TARGET {

inline int this_thread() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

inline int threads_for(Index tasks, Run run) { return std::clamp<Index>(tasks, 1, run.threads); }

template <class F>
void parallel_for(Index tasks, Run run, F f) {
  if (threads_for(tasks, run) == 1) {
    for (Index task = 0; task < tasks; ++task) f(task, 0);
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(run.threads)
  for (Index task = 0; task < tasks; ++task) f(task, this_thread());
}

// Calls f(first, end, thread) once on each thread, as far as there are `grain` items for each. A
// thread gets the same part of like-sized arrays each time, which may still be in its cache.
template <class F>
void parallel_ranges(Index items, Index grain, Run run, F f) {
  const int ranges = threads_for(items / grain, run);
  if (ranges == 1) return f(0, items, 0);
#pragma omp parallel for schedule(static) num_threads(run.threads)
  for (int range = 0; range < ranges; ++range) {
    f(items * range / ranges, items * (range + 1) / ranges, range);
  }
}

// parallel_for, with a look for Ctrl-C a few times a second. `cost` is about a task's cycles.
template <class F>
void interruptible_for(Index tasks, Index cost, Run run, F f) {
  const Index between_checks = run.threads * ceil_div(1 << 27, cost),
              in_turn = ceil_div(1 << 13, cost);
  for (Index done = 0; done < tasks; done += between_checks) {
    const Index count = std::min(between_checks, tasks - done);
    if (count * cost > 1 << 22) run.check_interrupt();
    parallel_for(ceil_div(count, in_turn), run, [&](Index turn, int thread) {
      const Index end = std::min(count, (turn + 1) * in_turn);
      for (Index task = turn * in_turn; task < end; ++task) f(done + task, thread);
    });
  }
}

// The threads of a parallel region as one team. Each repeats the sums, which are small, so the
// results are exactly those of a single thread.
struct AllThreads : Team {
  template <class F>
  WARFAST_INLINE static void each(Index count, F f) {
#pragma omp for schedule(static)
    for (Index i = 0; i < count; ++i) f(i);
  }
  template <class F>
  WARFAST_INLINE static void each(Index m, Index n, F f) {
    const Index parts = m > 64 ? 1 : std::min<Index>(n, 64);  // few rows would not share out evenly
    each(m * parts, [&](Index task) WARFAST_INLINE_LAMBDA {
      const Index i = task / parts, part = task % parts, end = n * (part + 1) / parts;
      for (Index j = n * part / parts; j < end; ++j) f(i, j);
    });
  }
  template <class... Arguments>
  static auto sum(Arguments... arguments) {
    const auto result = Team::sum(arguments...);
#pragma omp barrier
    return result;
  }
  template <class T>
  static void transpose(Index m, Index n, Matrix<const T> from, Matrix<T> to) {
    each(ceil_div(m, kPadding), [=](Index strip) {
      const Index i = strip * kPadding;
      Team::transpose(std::min(kPadding, m - i), n, from.from(i), to.from(0, i));
    });
  }
};

// Near-equal parts of a pool. Their number is a power of two near the root of its tiles, which
// keeps threads busy while merging the parts stays cheap.
struct Chunks {
  Index rows, count = 1;

  explicit Chunks(Index rows) : rows(rows) {
    while (4 * count * count * 64 <= rows) count *= 2;
  }
  Index begin(Index chunk) const { return chunk == count ? rows : rows / 8 * chunk / count * 8; }
  Index size(Index chunk) const { return begin(chunk + 1) - begin(chunk); }

  // Calls f(first row, rows) for each tile of a chunk.
  template <class F>
  void each_tile(Index chunk, Index tile, F f) const {
    const Index end = begin(chunk + 1);
    for (Index row = begin(chunk); row < end; row += tile) f(row, std::min(tile, end - row));
  }
};

// Weight decay drives unused weights to subnormal numbers, on which x86 processors are slow.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved); }

 private:
  unsigned saved = _mm_getcsr();
#endif
};

}  // namespace warfast::cpu::WARFAST_TARGET
