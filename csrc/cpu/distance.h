// Reductions over pairwise distances, with no distance matrix.
//
// Each distance is summed from differences. The shortcut |a|² + |b|² - 2ab loses close points far
// from the origin, and saves little where the subtractions run beside the multiply-adds.
#pragma once

#include <limits>
#include <type_traits>

#include "core/product.h"
#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// A few queries, transposed so that each has a lane, to be compared with many rows.
template <class T>
class Panel {
 public:
  using V = Team::Lanes<T>;
  static constexpr Index kWidth = Team::width<T>, kRuns = Team::accumulators >= 16 ? 4 : 2;
  static constexpr Index kSize = kRuns * kWidth;

  Panel(Index columns, Arena<T>& arena) : columns(columns), packed(arena.take(columns * kSize)) {}

  void load(const T* queries, Index count) {
    size = count;
    if (size < kSize) clear(Team{}, packed, columns * kSize);
    Team::transpose(size, columns, Matrix<const T>{queries, columns}, Matrix<T>{packed, kSize});
  }

  // Calls finish(row, run, squared distances) for each row, in order, and each run of lanes.
  template <class Finish>
  WARFAST_INLINE void compare(const T* rows, Index count, Finish finish) const {
    product(
        Team{}, count, ceil_div(size, kWidth) * kWidth, columns, Matrix<const T>{rows, columns},
        Matrix<const T>{packed, kSize},
        [&](Index row, Index j, V squares)
            WARFAST_INLINE_LAMBDA { finish(row, j / kWidth, squares); },
        [](V sum, T a, V b) WARFAST_INLINE_LAMBDA { return sum + (b - a) * (b - a); });
  }

  // Adds each query's distances to its total. If Mirror, also adds each row's distances to its
  // lanes in `row_lanes`, for which the panel must be full.
  template <bool Mirror>
  void add_distances(const T* rows, Index count, double* totals, T* row_lanes = nullptr) const {
    constexpr Index kStrip = 96;  // short sums stay accurate in T
    for (Index first = 0; first < count; first += kStrip) {
      V sums[kRuns] = {};
      compare(rows + first * columns, std::min(kStrip, count - first),
              [&](Index row, Index run, V squares) WARFAST_INLINE_LAMBDA {
                const V distances = Team::sqrt(squares);
                sums[run] += distances;
                if constexpr (Mirror) {
                  T* lanes = row_lanes + (first + row) * kWidth;
                  Team::store(lanes, Team::load(lanes) + distances);
                }
              });
      T flat[kSize];
      for (Index run = 0; run < kRuns; ++run) Team::store(flat + run * kWidth, sums[run]);
      for (Index i = 0; i < size; ++i) totals[i] += flat[i];
    }
  }

  // Writes each query's smallest squared distance, and the first row that has it. NaN wins.
  void find_nearest(const T* rows, Index count, T* squares, Index* positions) const {
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    using B = Team::Lanes<Bits>;
    V best[kRuns];
    B best_row[kRuns] = {};
    std::fill_n(best, kRuns, std::numeric_limits<T>::infinity() - V{});
    compare(rows, count, [&](Index row, Index run, V found) WARFAST_INLINE_LAMBDA {
      const auto keep = (found >= best[run]) | (best[run] != best[run]);
      best_row[run] = keep ? best_row[run] : Bits(row) - B{};
      best[run] = keep ? best[run] : found;
    });
    for (Index i = 0; i < size; ++i) {
      squares[i] = best[i / kWidth][i % kWidth];
      positions[i] = best_row[i / kWidth][i % kWidth];
    }
  }

 private:
  Index columns, size = 0;
  T* packed;
};

// Shares out queries x rows as panels x spans of rows. Few queries make many spans, so that every
// thread has work; many queries make one.
template <class T>
struct PanelGrid {
  static constexpr Index kTasks = 256, kShortestSpan = 2048, kLongestSpan = Index{1} << 30;
  const PointSets<T>& job;
  const Index panels = ceil_div(job.query_count, Panel<T>::kSize);
  const Index span =
      std::clamp(ceil_div(job.row_count, ceil_div(kTasks, panels)), kShortestSpan, kLongestSpan);
  const Index spans = ceil_div(job.row_count, span);

  // Calls f(panel, first row, rows, slot), where slot = span * query_count + first query.
  template <class F>
  void each(Run run, F f) const {
    PerThread<Panel<T>, T> loaded(run.threads,
                                  [&](Arena<T>& arena) { return Panel<T>(job.columns, arena); });
    const Index tasks = panels * spans,
                task_cost = std::min(span, job.row_count) * (job.columns + 8);
    const Index between_checks = run.threads * ceil_div(Index{1} << 27, task_cost);
    const Index in_turn = ceil_div(Index{1} << 14, task_cost);  // tiny tasks go several at a time
    for (Index done = 0; done < tasks; done += between_checks) {
      if (done > 0) run.check_interrupt();
      const Index end = std::min(tasks, done + between_checks);
      parallel_for(ceil_div(end - done, in_turn), run, [&](Index turn, int thread) {
        const Index first = done + turn * in_turn;
        for (Index task = first; task < std::min(end, first + in_turn); ++task) {
          const Index query = task % panels * Panel<T>::kSize, row = task / panels * span;
          loaded[thread].load(job.queries + query * job.columns,
                              std::min(Panel<T>::kSize, job.query_count - query));
          f(loaded[thread], row, std::min(span, job.row_count - row),
            task / panels * job.query_count + query);
        }
      });
    }
  }
};

// When the queries are the rows, each pair of blocks is visited once and serves both. In round o,
// block b meets block b + o, so no two tasks of a round add to the same totals.
template <class T>
void mean_distance_within(const T* rows, Index count, Index columns, T* means, Run run) {
  using P = Panel<T>;
  struct Worker {
    P panel;
    T* row_lanes;
  };
  const Index block = std::clamp<Index>(count / 16 / P::kSize, 1, 384 / P::kSize) * P::kSize;
  const Index blocks = ceil_div(count, block);
  std::vector<double> as_query(count), as_row(count);
  PerThread<Worker, T> workers(run.threads, [&](Arena<T>& arena) {
    return Worker{{columns, arena}, arena.take(block * P::kWidth)};
  });
  for (Index offset = 0; 2 * offset <= blocks; ++offset) {
    if (offset > 0) run.check_interrupt();
    parallel_for(2 * offset == blocks ? offset : blocks, run, [&](Index task, int thread) {
      auto& [panel, row_lanes] = workers[thread];
      // The last block may be ragged, so it never plays the queries of another.
      const Index other = (task + offset) % blocks;
      const Index queries = std::min(task, other) * block, first = std::max(task, other) * block;
      const Index size = std::min(block, count - first);
      double* query_totals = (other < task ? as_row : as_query).data();
      double* row_totals = (other < task ? as_query : as_row).data();
      clear(Team{}, row_lanes, size * P::kWidth);
      for (Index query = queries; query < std::min(queries + block, count); query += P::kSize) {
        panel.load(rows + query * columns, std::min(P::kSize, count - query));
        panel.template add_distances<true>(rows + first * columns, size, query_totals + query,
                                           row_lanes);
      }
      if (offset == 0) return;  // a block against itself has seen both orders
      for (Index i = 0; i < size; ++i) {
        row_totals[first + i] += Team::total(Team::load(row_lanes + i * P::kWidth));
      }
    });
  }
  for (Index i = 0; i < count; ++i) means[i] = (as_query[i] + as_row[i]) / count;
}

template <class T>
void mean_distance(const PointSets<T>& job, T* means, Run run) {
  if (job.queries == job.rows && job.query_count == job.row_count) {
    return mean_distance_within(job.rows, job.row_count, job.columns, means, run);
  }
  const PanelGrid<T> grid{job};
  std::vector<double> totals(grid.spans * job.query_count);
  grid.each(run, [&](const Panel<T>& panel, Index row, Index count, Index slot) {
    panel.template add_distances<false>(job.rows + row * job.columns, count, &totals[slot]);
  });
  for (Index i = 0; i < job.query_count; ++i) {
    const auto of_span = [&](Index span) { return totals[span * job.query_count + i]; };
    means[i] = Team::sum(grid.spans, of_span) / job.row_count;
  }
}

template <class T>
void nearest(const PointSets<T>& job, T* distances, Index* positions, Run run) {
  const PanelGrid<T> grid{job};
  const Buffer<T> span_squares(grid.spans * job.query_count);
  const Buffer<Index> span_rows(grid.spans * job.query_count);
  T* squares = span_squares.data();
  grid.each(run, [&](const Panel<T>& panel, Index row, Index count, Index slot) {
    panel.find_nearest(job.rows + row * job.columns, count, squares + slot,
                       span_rows.data() + slot);
  });
  for (Index i = 0; i < job.query_count; ++i) {
    Index best = i, best_span = 0;
    for (Index span = 1; span < grid.spans && !std::isnan(squares[best]); ++span) {
      const Index slot = span * job.query_count + i;
      if (!(squares[slot] >= squares[best])) best = slot, best_span = span;
    }
    distances[i] = std::sqrt(squares[best]);
    positions[i] = best_span * grid.span + span_rows.data()[best];
  }
}

}  // namespace warfast::cpu::WARFAST_TARGET
