// warfast._cpu: checks each call's tensors, releases the GIL and runs a kernel.
#include "bindings/networks.h"
#include "cpu/kernels.h"

namespace warfast::cpu {
namespace {

int threads() { return usable_threads(Torch::get().get_num_threads().cast<int>()); }

void check_interrupt() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

struct Processor : InstructionSet {
  static constexpr int device = kCpu;

  void launch(const Job& job) const {
    const Run run{threads(), check_interrupt};
    const py::gil_scoped_release no_gil;
    run_job(job, run);
  }
};

// Launches make(points), unless there is no query.
template <class Make>
void launch_on_points(const Processor& site, handle queries_tensor, handle rows_tensor, Make make) {
  with_real_type(site.device, "rows", rows_tensor, [&]<class T>(T) {
    const Tensor<T, 2> rows(site.device, "rows", rows_tensor, {kAny, kAny});
    const Tensor<T, 2> queries(site.device, "queries", queries_tensor, {kAny, rows.sizes[1]});
    require(rows.sizes[0] > 0 && rows.sizes[1] > 0, "rows must not be empty");
    if (queries.sizes[0] == 0) return;
    site.launch(make(
        PointSets<T>{queries.data, rows.data, queries.sizes[0], rows.sizes[0], rows.sizes[1]}));
  });
}

void mean_distance(const Processor& site, handle queries, handle rows, bool closeness,
                   handle means) {
  launch_on_points(site, queries, rows, [&]<class T>(PointSets<T> points) {
    return MeanDistance<T>{points, closeness,
                           Tensor<T, 1>(site.device, "means", means, {points.query_count}).data};
  });
}

void mean_direction(const Processor& site, handle queries, handle rows, handle weights,
                    handle means) {
  launch_on_points(site, queries, rows, [&]<class T>(PointSets<T> points) {
    return MeanDirection<T>{
        points, Tensor<T, 1>(site.device, "weights", weights, {points.row_count}).data,
        Tensor<T, 2>(site.device, "means", means, {points.query_count, points.columns}).data};
  });
}

void nearest(const Processor& site, handle queries, handle rows, handle distances,
             handle positions) {
  launch_on_points(site, queries, rows, [&]<class T>(PointSets<T> points) {
    return Nearest<T>{
        points, Tensor<T, 1>(site.device, "distances", distances, {points.query_count}).data,
        Tensor<Index, 1>(site.device, "positions", positions, {points.query_count}).data};
  });
}

// `move` is the position of a Move, because an enumeration is slow to pass.
void move_groups(const Processor& site, int move, handle values_tensor, Index size, Index inner,
                 bool descending, handle ranks_tensor, handle out_tensor) {
  const Torch& torch = Torch::get();
  const Memory values(site.device, "values", values_tensor),
      ranks(site.device, "ranks", ranks_tensor), out(site.device, "out", out_tensor);
  require(0 <= move && move <= int(Move::from_ranks), "unknown move");
  require(ranks.count == values.count && out.count == values.count, "the tensors' sizes differ");
  if (values.count == 0) return;
  require(size > 0 && inner > 0 && values.count % size == 0 && values.count / size % inner == 0,
          "values must be whole groups");
  out.require_type(values.dtype);
  ranks.require_type(size <= 256 ? torch.uint8 : torch.int64);

  const auto run_as = [&]<class Bits>(Bits infinity) {
    const auto job = [&]<class Rank>(Rank) -> Job {
      return Grouping<Bits, Rank>{Move(move),
                                  static_cast<Bits*>(values.address),
                                  values.count,
                                  size,
                                  inner,
                                  infinity,
                                  Bits(-descending),
                                  static_cast<Rank*>(ranks.address),
                                  static_cast<Bits*>(out.address)};
    };
    site.launch(size <= 256 ? job(std::uint8_t{}) : job(Index{}));
  };
  if (values.dtype.is(torch.float32)) return run_as(std::int32_t{0x7f800000});
  if (values.dtype.is(torch.float64)) return run_as(std::int64_t{0x7ff0000000000000});
  if (values.dtype.is(torch.float16)) return run_as(std::int16_t{0x7c00});
  if (values.dtype.is(torch.bfloat16)) return run_as(std::int16_t{0x7f80});
  values.refuse("hold floating-point numbers");
}

double spin_multiply_adds(const Processor& site, Index rounds) {
  double operations;
  site.launch(MultiplyAddLoop{rounds, &operations});
  return operations;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) {
  bind_networks(py::class_<Processor>(module, "Processor"))
      .def_readonly("name", &Processor::name)
      .def("mean_distance", mean_distance)
      .def("mean_direction", mean_direction)
      .def("nearest", nearest)
      .def("move_groups", move_groups)
      .def("spin_multiply_adds", spin_multiply_adds);
  module.def("instruction_sets", [] {
    std::vector<Processor> sites;
    for (const InstructionSet& set : instruction_sets()) sites.push_back({set});
    return sites;
  });
  module.def("threads", threads);
}

}  // namespace warfast::cpu
