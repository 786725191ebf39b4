#include "cluster.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "capsules.h"
#include "handle.h"
#include "rows.h"
#include "values.h"

namespace tarn::python {
namespace {

namespace nb = nanobind;
using std::string;

nb::bytes to_bytes(const string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }
string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A Scheduler of tarn/spark/_scheduler.py, which must outlive this. It keeps its own exceptions, so none crosses over.
class Scheduler {
 public:
  explicit Scheduler(nb::handle object)
      : object_(object),
        cluster_{[this](const std::vector<string>& tasks) { return run(tasks); }, nb::cast<int>(object.attr("workers")),
                 nb::cast<std::int64_t>(object.attr("task_bytes"))} {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  const Cluster& cluster() const { return cluster_; }
  ProgressCallback progress() const {
    return [this](const Progress& /*progress*/) {
      const nb::gil_scoped_acquire locked;
      return !nb::cast<bool>(object_.attr("is_stopped"));
    };
  }

 private:
  std::vector<string> run(const std::vector<string>& tasks) const {
    const nb::gil_scoped_acquire locked;
    nb::list given;
    for (const string& task : tasks) given.append(to_bytes(task));
    const nb::object outcome = object_.attr("run")(given);
    if (outcome.is_none()) throw Error(ErrorKind::Cancelled, "cancelled; nothing was written");
    if (nb::isinstance<nb::str>(outcome)) throw Error(ErrorKind::Unavailable, nb::cast<string>(outcome));
    std::vector<string> results;
    for (const nb::handle result : outcome) results.push_back(from_bytes(nb::cast<nb::bytes>(result)));
    return results;
  }

  nb::handle object_;
  Cluster cluster_;
};

void bind_write(nb::module_& module) {
  nb::class_<SpreadWrite>(module, "SpreadWrite")
      .def("ticket", [](const SpreadWrite& self) { return to_bytes(self.ticket()); })
      .def("add", [](SpreadWrite& self, const nb::bytes& receipt) { self.add(from_bytes(receipt)); })
      .def("set_source", [](SpreadWrite& self, const string& job, const string& part, std::int64_t from,
                            std::int64_t to) { self.set_source({job, {{part, {from, to}}}}); })
      .def("commit",
           [](SpreadWrite& self, nb::handle given) {
             const Scheduler scheduler(given);
             return to_python(compute([&](Call&) { return self.commit(scheduler.cluster(), scheduler.progress()); }));
           })
      .def("close", [](SpreadWrite& self) { run([&](Call&) { const SpreadWrite dropped = std::move(self); }); });

  nb::class_<RowSender>(module, "RowSender")
      .def("write",
           [](RowSender& self, nb::handle capsule) {
             ArrowArrayStream* rows = stream_in(capsule);
             run([&](Call&) { self.write(rows); });
           })
      .def("finish", [](RowSender& self) { return to_bytes(compute([&](Call&) { return self.finish(); })); });

  module.def("begin_spread", [](const Table& table, const string& name) {
    const Operation operation = to_operation(name);
    return compute([&](Call&) { return table.begin_spread(operation); });
  });
  module.def("send_rows", [](const Lake& lake, const nb::bytes& given) {
    const string ticket = from_bytes(given);
    return compute([&](Call&) { return lake.send_rows(ticket); });
  });
  module.def("offsets",
             [](const Table& table, const string& job) { return compute([&](Call&) { return table.offsets(job); }); });
}

}  // namespace

void bind_cluster(nb::module_& module) {
  bind_write(module);
  module.def("run_task", [](const Lake& lake, const nb::bytes& given) {
    const string task = from_bytes(given);
    return to_bytes(compute([&](Call& call) { return lake.run_task(task, call.progress()); }));
  });
  module.def("run_submitted", [](const Lake& lake, const nb::bytes& bytes, nb::handle given) {
    const string request = from_bytes(bytes);
    const Scheduler scheduler(given);
    return to_bytes(
        compute([&](Call&) { return lake.run_submitted(request, scheduler.cluster(), scheduler.progress()); }));
  });
  module.def("maintain_on", [](const Table& table, bool full, nb::handle given) {
    const Scheduler scheduler(given);
    const MaintainOptions options{.full = full, .progress = scheduler.progress(), .cluster = &scheduler.cluster()};
    return to_python(compute([&](Call&) { return table.maintain(options); }));
  });
  module.def("change_range", [](const Table& table, const string& since, const string& until) {
    const ChangeShare range = compute([&](Call&) { return table.change_range(since, until); });
    return nb::make_tuple(range.since, range.until);
  });
  module.def("read_changes", [](const Table& table, const string& since, const string& until, int share, int shares) {
    ArrowArrayStream stream{};
    run([&](Call&) { table.read_changes({since, until, share, shares}, &stream); });
    return Handle<Rows>{Rows::alone(&stream)};
  });
}

}  // namespace tarn::python
