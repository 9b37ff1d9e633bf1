// Pairwise distances a panel of queries at a time, so that no distance matrix is ever built.
//
// Each distance is summed from differences. The shortcut |a|² + |b|² - 2ab loses close points far
// from the origin, and saves little where the subtractions run beside the multiply-adds.
#pragma once

#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// Leaves registers free for the differences, and for the running results of a reduction.
struct PanelTeam : Team {
  static constexpr int accumulators = std::min(Team::accumulators, 16);
};

// A few queries, transposed so that each has a lane, to be compared with many rows.
template <class T>
struct Panel {
  using V = Team::Lanes<T>;
  static constexpr Index kWidth = Team::width<T>, kRuns = Team::accumulators >= 16 ? 4 : 2;
  static constexpr Index kSize = kRuns * kWidth;

  Index columns, size = 0;
  Matrix<T> packed;  // columns x kSize

  Panel(Index columns, Arena<T>& arena)
      : columns(columns), packed{arena.take(columns * kSize), kSize} {}

  Index lanes() const { return ceil_div(size, kWidth) * kWidth; }

  void load(const T* queries, Index count) {
    size = count;
    if (size < kSize) clear(Team{}, packed.data, columns * kSize);
    Team::transpose(size, columns, Matrix<const T>{queries, columns}, packed);
  }

  // Calls finish(row, run, the sums of term over the columns) for each run of lanes, whose rows
  // come in order.
  template <class Finish, class Term>
  WARFAST_INLINE void reduce(const T* rows, Index count, Finish finish, Term term) const {
    const auto by_run = [&](Index row, Index j, V sums)
                            WARFAST_INLINE_LAMBDA { finish(row, j / kWidth, sums); };
    const Matrix<const T> a{rows, columns}, b{packed.data, kSize};
    // A constant width lets the caller's running results stay in registers.
    if (lanes() == kSize) return product(PanelTeam{}, count, kSize, columns, a, b, by_run, term);
    detail::product_panels<kRuns / 2>(PanelTeam{}, count, 0, lanes(), columns, a, b, by_run, term);
  }

  // The same with squared distances.
  template <class Finish>
  WARFAST_INLINE void compare(const T* rows, Index count, Finish finish) const {
    reduce(rows, count, finish,
           [](V sum, T a, V b) WARFAST_INLINE_LAMBDA { return sum + (b - a) * (b - a); });
  }
};

// One panel's work on one span of rows.
struct PanelTask {
  Index query, queries;  // the first, and how many
  Index row, rows;
  Index slot;  // where the first query's result goes, among spans x queries
};

// Shares out queries x rows as panels x spans of rows. Few queries make many spans, so that every
// thread has work; many queries make one.
template <class T>
struct PanelGrid {
  static constexpr Index kTasks = 64, kShortestSpan = 2048, kLongestSpan = Index{1} << 30;
  const PointSets<T>& points;
  const Index panels = ceil_div(points.query_count, Panel<T>::kSize);
  const Index span =
      std::clamp(ceil_div(points.row_count, ceil_div(kTasks, panels)), kShortestSpan, kLongestSpan);
  const Index spans = ceil_div(points.row_count, span);

  // Calls f(the loaded panel, task).
  template <class F>
  void each(Run run, F f) const {
    const Index columns = points.columns, tasks = panels * spans;
    PerThread<Panel<T>, T> loaded(run.threads,
                                  [&](Arena<T>& arena) { return Panel<T>(columns, arena); });
    const Index cost = (std::min(span, points.row_count) + 8) * (columns + 8);
    interruptible_for(tasks, cost, run, [&](Index task, int thread) {
      const Index query = task % panels * Panel<T>::kSize, row = task / panels * span;
      const Index queries = std::min(Panel<T>::kSize, points.query_count - query);
      loaded[thread].load(points.queries + query * columns, queries);
      f(loaded[thread], PanelTask{query, queries, row, std::min(span, points.row_count - row),
                                  task / panels * points.query_count + query});
    });
  }
};

}  // namespace warfast::cpu::WARFAST_TARGET
