// Each query's nearest row.
#pragma once

#include "cpu/screening.h"

namespace warfast::cpu::WARFAST_TARGET {

template <class T>
void execute(const Nearest<T>& job, Run run) {
  if (nearest_by_screening(job, run)) return;
  const PanelGrid<T> grid{job};
  const auto report = [&](Index query, Neighbour<T> best) {
    job.distances[query] = std::sqrt(best.square), job.positions[query] = best.row;
  };
  std::vector<Neighbour<T>> of_spans(grid.spans > 1 ? grid.spans * job.query_count : 0);
  grid.each(run, [&](const Panel<T>& panel, PanelTask task) {
    Neighbour<T> found[Panel<T>::kSize];
    search_in_full(panel, job.rows, task.row, task.rows, found);
    if (grid.spans > 1) return void(std::copy_n(found, task.queries, &of_spans[task.slot]));
    for (Index i = 0; i < task.queries; ++i) report(task.query + i, found[i]);
  });
  for (Index query = 0; grid.spans > 1 && query < job.query_count; ++query) {
    Neighbour<T> best;
    for (Index slot = query; slot < Index(of_spans.size()); slot += job.query_count) {
      best.offer(of_spans[slot].square, of_spans[slot].row);
    }
    report(query, best);
  }
}

}  // namespace warfast::cpu::WARFAST_TARGET
