// Each query's mean distance to the rows, and its gradient.
#pragma once

#include "cpu/panel.h"

namespace warfast::cpu::WARFAST_TARGET {

constexpr Index kStrip = 96;  // sums this short stay accurate, and go on in double

// Adds each query's distances to its total. If Mirror, also adds each row's distances to its lanes
// in `row_lanes`, which are right only for a full panel.
template <bool Closeness, bool Mirror, class T>
void add_distances(const Panel<T>& panel, const T* rows, Index count, double* totals,
                   T* row_lanes = nullptr) {
  using P = Panel<T>;
  for (Index first = 0; first < count; first += kStrip) {
    typename P::V sums[P::kRuns] = {};
    panel.compare(rows + first * panel.columns, std::min(kStrip, count - first),
                  [&](Index row, Index run, auto squares) WARFAST_INLINE_LAMBDA {
                    const auto distances =
                        Closeness ? 1 / (1 + Team::sqrt(squares)) : Team::sqrt(squares);
                    sums[run] += distances;
                    if constexpr (Mirror) {
                      T* lanes = row_lanes + (first + row) * P::kWidth;
                      Team::store(lanes, Team::load(lanes) + distances);
                    }
                  });
    T flat[P::kSize];
    for (Index run = 0; run < P::kRuns; ++run) Team::store(flat + run * P::kWidth, sums[run]);
    for (Index i = 0; i < panel.size; ++i) totals[i] += flat[i];
  }
}

// When the queries are the rows, each pair of blocks is visited once and serves both. In round o,
// block b meets block b + o, so no two tasks of a round add to the same totals.
template <bool Closeness, class T>
void mean_distance_within(const T* rows, Index count, Index columns, T* means, Run run) {
  using P = Panel<T>;
  struct Worker {
    P panel;
    T* row_lanes;
  };
  const Index block =
      std::clamp<Index>(Index(8 * std::sqrt(count)) / P::kSize, 1, 768 / P::kSize) * P::kSize;
  const Index blocks = ceil_div(count, block);
  std::vector<double> as_query(count), as_row(count);
  PerThread<Worker, T> workers(run.threads, [&](Arena<T>& arena) {
    return Worker{{columns, arena}, arena.take(block * P::kWidth)};
  });
  for (Index offset = 0; 2 * offset <= blocks; ++offset) {
    const Index cost = block * block / P::kSize * (columns + 8);
    interruptible_for(
        2 * offset == blocks ? offset : blocks, cost, run, [&](Index task, int thread) {
          auto& [panel, row_lanes] = workers[thread];
          // The last block may be ragged, so it never plays the queries of another.
          const Index other = (task + offset) % blocks;
          const Index queries = std::min(task, other) * block,
                      first = std::max(task, other) * block;
          const Index size = std::min(block, count - first);
          double* query_totals = (other < task ? as_row : as_query).data();
          double* row_totals = (other < task ? as_query : as_row).data();
          clear(Team{}, row_lanes, size * P::kWidth);
          for (Index query = queries; query < std::min(queries + block, count); query += P::kSize) {
            panel.load(rows + query * columns, std::min(P::kSize, count - query));
            add_distances<Closeness, true>(panel, rows + first * columns, size,
                                           query_totals + query, row_lanes);
          }
          if (offset == 0) return;  // a block against itself has seen both orders
          for (Index i = 0; i < size; ++i) {
            row_totals[first + i] += Team::total(Team::load(row_lanes + i * P::kWidth));
          }
        });
  }
  for (Index i = 0; i < count; ++i) means[i] = (as_query[i] + as_row[i]) / count;
}

// Each span has added up `size` totals of its own.
template <class T>
void average_spans(const std::vector<double>& totals, Index size, Index row_count, T* means) {
  for (Index i = 0; i < size; ++i) {
    const auto of_span = [&](Index span) { return totals[span * size + i]; };
    means[i] = Team::sum(totals.size() / size, of_span) / row_count;
  }
}

template <bool Closeness, class T>
void mean_distance(const MeanDistance<T>& job, Run run) {
  if (job.queries == job.rows && job.query_count == job.row_count) {
    return mean_distance_within<Closeness>(job.rows, job.row_count, job.columns, job.means, run);
  }
  const PanelGrid<T> grid{job};
  std::vector<double> totals(grid.spans * job.query_count);
  grid.each(run, [&](const Panel<T>& panel, PanelTask task) {
    add_distances<Closeness, false>(panel, job.rows + task.row * job.columns, task.rows,
                                    &totals[task.slot]);
  });
  average_spans(totals, job.query_count, job.row_count, job.means);
}

template <class T>
void execute(const MeanDistance<T>& job, Run run) {
  job.closeness ? mean_distance<true>(job, run) : mean_distance<false>(job, run);
}

template <class T>
void execute(const MeanDirection<T>& job, Run run) {
  using P = Panel<T>;
  using V = typename P::V;
  const Index columns = job.columns;
  const PanelGrid<T> grid{job};
  std::vector<double> totals(grid.spans * job.query_count * columns);
  grid.each(run, [&](const P& panel, PanelTask task) {
    for (Index first = task.row; first < task.row + task.rows; first += kStrip) {
      const Index count = std::min(kStrip, task.row + task.rows - first);
      const T* rows = job.rows + first * columns;
      V pulls[P::kRuns][kStrip];  // weight / distance, or 0 where a query is at the row
      panel.compare(rows, count, [&](Index row, Index run, V squares) WARFAST_INLINE_LAMBDA {
        pulls[run][row] = squares == 0 ? V{} : job.weights[first + row] / Team::sqrt(squares);
      });
      each_lanes<T>(Team{}, columns, panel.lanes(), [&](Index k, Index j) {
        const V queries = Team::load(panel.packed.at(k, j));
        const V sums = Team::sum(count, [&](Index row) {
          return pulls[j / P::kWidth][row] * (queries - rows[row * columns + k]);
        });
        for (Index i = j; i < std::min(j + P::kWidth, panel.size); ++i) {
          totals[(task.slot + i) * columns + k] += sums[i - j];
        }
      });
    }
  });
  average_spans(totals, job.query_count * columns, job.row_count, job.means);
}

}  // namespace warfast::cpu::WARFAST_TARGET
