// The calls that the CPU and CUDA modules share. Each checks its tensors and describes a job to a
// Site, which has a `device` and a `launch(job)`.
#pragma once

#include <pybind11/stl.h>

#include "bindings/tensor.h"
#include "core/problems.h"

namespace warfast {

using py::handle;
using Widths = std::array<Index, 2>;

struct Rows : Tensor<float, 2> {
  Index count = sizes[0], columns = sizes[1];
  Rows(int device, handle rows) : Tensor(device, "rows", rows, {kAny, kAny}) {
    require(columns > 0, "rows must have a column");
  }
};

inline float* critic_state(int device, handle state, CriticShape shape) {
  return Tensor<float, 2>(device, "state", state, {3, shape.size()}).data;
}

inline MemberShape member_shape(Index columns, Widths widths, Index targets) {
  for (Index width : widths) {
    require(width > 0 && width <= 65536 && width % kPadding == 0,
            "hidden widths must be multiples of 16, up to 65536");
  }
  require(targets > 0, "labels must have a column");
  return {columns, widths[0], widths[1], targets};
}

template <class Site>
void train_critic(const Site& site, handle state, Index steps_done, bool by_bjorck,
                  handle rows_tensor, handle mass, handle rates_tensor) {
  const Rows rows(site.device, rows_tensor);
  const CriticShape shape{rows.columns};
  const Tensor<float, 1> rates(site.device, "rates", rates_tensor, {kAny});
  site.launch(CriticTraining{
      shape, by_bjorck ? Constraint::bjorck : Constraint::inf,
      critic_state(site.device, state, shape), steps_done, rates.data, rates.sizes[0], rows.data,
      Tensor<float, 1>(site.device, "mass", mass, {rows.count}).data, rows.count});
}

template <class Site>
void critic_values(const Site& site, handle state, handle rows_tensor, handle values) {
  const Rows rows(site.device, rows_tensor);
  const CriticShape shape{rows.columns};
  site.launch(CriticEvaluation{shape, critic_state(site.device, state, shape), rows.data,
                               rows.count,
                               Tensor<float, 1>(site.device, "values", values, {rows.count}).data});
}

template <class Site>
void best_row(const Site& site, handle state, handle rows_tensor, handle merit, handle candidates,
              double beta, handle out) {
  const Rows rows(site.device, rows_tensor);
  const CriticShape shape{rows.columns};
  Index* row = Tensor<Index, 1>(site.device, "out", out, {1}).data;
  site.launch(RowChoice{shape, critic_state(site.device, state, shape), rows.data,
                        Tensor<float, 1>(site.device, "merit", merit, {rows.count}).data,
                        Tensor<bool, 1>(site.device, "candidates", candidates, {rows.count}).data,
                        rows.count, beta, row});
}

template <class Site>
void train_committee(const Site& site, handle state_tensor, Index steps_done, Widths widths,
                     handle rows_tensor, handle labels_tensor, handle batches_tensor,
                     handle rates_tensor, handle rate_factors, handle l1, handle l2, bool root) {
  const Rows rows(site.device, rows_tensor);
  const Tensor<float, 2> labels(site.device, "labels", labels_tensor, {rows.count, kAny});
  const MemberShape shape = member_shape(rows.columns, widths, labels.sizes[1]);
  const Tensor<float, 3> state(site.device, "state", state_tensor, {kAny, 3, shape.size()});
  const Tensor<float, 1> rates(site.device, "rates", rates_tensor, {kAny});
  const Tensor<Index, 2> batches(site.device, "batches", batches_tensor, {kAny, kAny});
  require(rows.count > 0 && batches.sizes[0] > 0 && batches.sizes[1] > 0,
          "rows and batches must not be empty");
  const auto per_parameter = [&](const char* name, handle tensor) {
    return Tensor<float, 1>(site.device, name, tensor, {shape.size()}).data;
  };
  site.launch(CommitteeTraining{
      shape, state.sizes[0], state.data, steps_done, rates.data, rates.sizes[0],
      per_parameter("rate_factors", rate_factors), per_parameter("l1", l1), per_parameter("l2", l2),
      root, rows.data, labels.data, rows.count, batches.data, batches.sizes[0], batches.sizes[1]});
}

template <class Site>
void predict_committee(const Site& site, handle state_tensor, Widths widths, handle rows_tensor,
                       handle mean_tensor, handle spread) {
  const Rows rows(site.device, rows_tensor);
  const Tensor<float, 2> mean(site.device, "mean", mean_tensor, {rows.count, kAny});
  const MemberShape shape = member_shape(rows.columns, widths, mean.sizes[1]);
  const Tensor<float, 3> state(site.device, "state", state_tensor, {kAny, 3, shape.size()});
  site.launch(
      CommitteePrediction{shape, state.sizes[0], state.data, rows.data, rows.count, mean.data,
                          Tensor<float, 2>(site.device, "spread", spread, mean.sizes).data});
}

template <class Site>
void bjorck(const Site& site, handle matrices, handle gradients, Index iterations, handle out) {
  require(iterations >= 0, "iterations must not be negative");
  with_real_type(site.device, "matrices", matrices, [&]<class T>(T) {
    using Batch = Tensor<T, 3, true>;
    const Batch w(site.device, "matrices", matrices, {kAny, kAny, kAny});
    const auto [count, rows, columns] = w.sizes;
    if (count == 0 || rows == 0 || columns == 0) return;
    const T* slopes =
        gradients.is_none() ? nullptr : Batch(site.device, "gradients", gradients, w.sizes).data;
    site.launch(Orthonormalising<T>{w.data, slopes, count, rows, columns, iterations,
                                    Batch(site.device, "out", out, w.sizes).data});
  });
}

template <class Site>
py::class_<Site> bind_networks(py::class_<Site> site) {
  return site.def("train_critic", train_critic<Site>)
      .def("critic_values", critic_values<Site>)
      .def("best_row", best_row<Site>)
      .def("train_committee", train_committee<Site>)
      .def("predict_committee", predict_committee<Site>)
      .def("bjorck", bjorck<Site>);
}

}  // namespace warfast
