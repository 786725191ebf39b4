// tarn._native, which tarn/_native.pyi describes. It is private: the package's classes are built on it.
#include <arrow/record_batch.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <type_traits>

#include "capsules.h"
#include "cluster.h"
#include "handle.h"
#include "session.h"
#include "values.h"
#include "writer.h"

namespace tarn::python {
namespace {

namespace nb = nanobind;
using std::string;

// For work that commits. Its result goes into `outcome`, where an interrupt cannot lose it.
template <class Body, class Convert>
void commit_into(nb::list& outcome, const Body& body, const Convert& convert) {
  std::optional<std::invoke_result_t<Body, Call&>> result;
  run([&](Call& call) { result.emplace(body(call)); }, [&] { outcome.append(convert(*result)); });
}

template <class Body>
void commit_into(nb::list& outcome, const Body& body) {
  commit_into(outcome, body, [](const auto& result) { return to_python(result); });
}

template <class T, class Inner>
Handle<T> owned(Owner owner, Inner inner) {
  auto resource = std::make_shared<T>(std::move(inner));
  resource->belong_to(owner);
  return {std::move(resource)};
}

void bind_rows(nb::module_& module) {
  nb::class_<Batches>(module, "Batches")
      .def_ro("is_complete", &Batches::is_complete)
      .def(
          "__arrow_c_stream__",
          [](const Batches& self, nb::handle /*requested_schema*/) {
            return stream_capsule([&](ArrowArrayStream* out) { self.to_stream(out); });
          },
          nb::arg("requested_schema") = nb::none());

  using Self = const Handle<Rows>&;
  nb::class_<Handle<Rows>>(module, "Rows")
      .def("schema", [](Self self) { return schema_capsule(*self->schema()); })
      .def("stream", [](Self self) { return stream_capsule([&](ArrowArrayStream* out) { self->to_stream(out); }); })
      .def("collect",
           [](Self self, std::int64_t rows) { return compute([&](Call& call) { return self->collect(call, rows); }); })
      .def("take", [](Self self, std::size_t number) -> std::optional<Batches> {
        const auto batch = compute([&](Call& call) { return self->take(call, number); });
        if (!batch) return std::nullopt;
        return Batches{self->schema(), {batch}};
      });

  module.def("array_as_stream", &array_as_stream);
  module.def("rows_of_stream", [](nb::handle capsule) {
    ArrowArrayStream* stream = stream_in(capsule);
    return compute([&](Call&) { return Handle<Rows>{Rows::alone(stream)}; });
  });
}

void bind_sql(nb::module_& module) {
  const auto close = [](const auto& self) { run([&](Call&) { self->close(); }); };
  nb::class_<Handle<Session>>(module, "Session")
      .def("close", [close](const Handle<Session>& self) { close(self); })
      .def("execute", [](const Handle<Session>& self, const string& statement, const nb::dict& values,
                         bool controls_transaction, nb::list outcome) {
        const Parameters parameters = to_parameters(values);
        commit_into(
            outcome, [&](Call& call) { return self->execute(call, statement, parameters, controls_transaction); },
            [](const Answer& answer) {
              return nb::make_tuple(Handle<Rows>{answer.rows}, to_python(answer.columns), to_python(answer.notices),
                                    answer.written ? nb::object(to_python(*answer.written)) : nb::none());
            });
      });

  nb::class_<Handle<Feed>>(module, "Feed")
      .def("poll",
           [](const Handle<Feed>& self) {
             const auto rows = compute([&](Call& call) { return self->poll(call); });
             return nb::make_tuple(rows ? nb::cast(Handle<Rows>{rows}) : nb::none(), self->position());
           })
      .def("acknowledge", [](const Handle<Feed>& self) { run([&](Call& call) { self->acknowledge(call); }); });

  module.def("split_statements", [](const string& script) {
    nb::list texts;
    for (const Statement& statement : split_statements(script)) texts.append(statement.text);
    return texts;
  });
  module.def("find_placeholders", [](const string& statement) {
    nb::list found;
    for (const auto& [name, offset, size] : find_placeholders(statement))
      found.append(nb::make_tuple(name, offset, size));
    return found;
  });
}

// Its thread must end when the lake closes, and not with the GIL held.
class OpenLookup : public Resource {
 public:
  explicit OpenLookup(Lookup lookup) : Resource("the lookup is closed"), lookup_(std::move(lookup)) {}

  // Held only for the copy, so that threads look up at once.
  Lookup get(Call& call) {
    const Hold hold(*this, call);
    return lookup_.value();  // NOLINT(bugprone-unchecked-optional-access): a closed one cannot be held.
  }

 private:
  void release() override { lookup_.reset(); }

  std::optional<Lookup> lookup_;
};

void bind_lookup(nb::module_& module) {
  using Self = const Handle<OpenLookup>&;
  nb::class_<Handle<OpenLookup>>(module, "Lookup")
      .def(
          "key_schema",
          [](Self self) {
            return schema_capsule([&](ArrowSchema* out) { run([&](Call& call) { self->get(call).key_schema(out); }); });
          })
      .def("find",
           [](Self self, nb::handle capsule) {
             ArrowArrayStream* keys = stream_in(capsule);
             ArrowArrayStream found{};
             const string position = compute([&](Call& call) { return self->get(call).find(keys, &found); });
             return nb::make_tuple(Handle<Rows>{Rows::alone(&found)}, position);
           })
      .def("refresh", [](Self self) { run([&](Call& call) { self->get(call).refresh(); }); })
      .def("status",
           [](Self self) {
             const LookupStatus now = compute([&](Call& call) { return self->get(call).status(); });
             return nb::make_tuple(now.position, now.is_in_memory, now.memory_bytes, now.loads, now.rows_applied,
                                   to_python(now.problem));
           })
      .def("close", [](Self self) { run([&](Call&) { self->close(); }); });
}

void bind_table(nb::module_& module) {
  nb::class_<Handle<Writer>>(module, "Writer")
      .def("write",
           [](const Handle<Writer>& self, const string& name, const Handle<Rows>& rows) {
             const Operation operation = to_operation(name);
             run([&](Call& call) { self->write(call, operation, *rows.object); });
           })
      .def("commit", [](const Handle<Writer>& self,
                        nb::list outcome) { commit_into(outcome, [&](Call& call) { return self->commit(call); }); })
      .def("close", [](const Handle<Writer>& self) { run([&](Call&) { self->close(); }); });

  nb::class_<Scan>(module, "Scan")
      .def("schema", [](const Scan& self) { return schema_capsule([&](ArrowSchema* out) { self.schema(out); }); })
      .def("task_count", &Scan::task_count)
      .def("read",
           [](const Scan& self) {
             ArrowArrayStream stream{};
             self.read(&stream);
             return Handle<Rows>{Rows::alone(&stream)};
           })
      .def("read_task",
           [](const Scan& self, std::size_t task) {
             ArrowArrayStream stream{};
             self.read_task(task, &stream);
             return Handle<Rows>{Rows::alone(&stream)};
           })
      .def("save_task", [](const Scan& self, std::size_t task) {
        const string saved = self.save_task(task);
        return nb::bytes(saved.data(), saved.size());
      });

  nb::class_<Table>(module, "Table")
      .def("path", &Table::path)
      .def("schema",
           [](const Table& self) {
             return schema_capsule([&](ArrowSchema* out) { run([&](Call&) { self.schema(out); }); });
           })
      .def("properties", [](const Table& self) { return compute([&](Call&) { return self.properties(); }); })
      .def("set_properties",
           [](const Table& self, const Properties& changes, nb::list outcome) {
             commit_into(outcome, [&](Call&) { return self.set_properties(changes); });
           })
      .def("scan",
           [](const Table& self, const nb::dict& given) {
             const ScanOptions options = to_scan_options(given);
             return compute([&](Call&) { return self.scan(options); });
           })
      .def("open_lookup",
           [](const Table& self, Owner owner, const std::vector<string>& by, const nb::dict& given, bool follows,
              bool holds_rows) {
             const ScanOptions scan = to_scan_options(given);
             return compute([&](Call& call) {
               return owned<OpenLookup>(
                   owner, self.open_lookup({by, scan.columns, scan.filter, follows, holds_rows, call.progress()}));
             });
           })
      .def("begin", [](const Table& self,
                       Owner owner) { return compute([&](Call&) { return owned<Writer>(owner, self.begin()); }); })
      .def("resolve", [](const Table& self,
                         const string& instant) { return compute([&](Call&) { return self.resolve(instant); }); })
      .def("maintain",
           [](const Table& self, bool full, bool dry_run) {
             return to_python(compute([&](Call& call) { return self.maintain({full, dry_run, call.progress()}); }));
           })
      .def("diagnose", [](const Table& self) {
        return to_python(compute([&](Call& call) { return self.diagnose(call.progress()); }));
      });
}

void bind_lake(nb::module_& module) {
  nb::class_<Lake>(module, "Lake")
      .def("create_table",
           [](const Lake& self, const string& name, nb::handle capsule, const nb::dict& given, nb::list outcome) {
             const TableOptions options = to_table_options(given);
             ArrowSchema* schema = schema_in(capsule);
             commit_into(
                 outcome, [&](Call&) { return self.create_table(name, schema, options); },
                 [](const Table& table) { return table; });
           })
      .def("table",
           [](const Lake& self, const string& name) { return compute([&](Call&) { return self.table(name); }); })
      .def("table_names", [](const Lake& self) { return compute([&](Call&) { return self.table_names(); }); })
      .def("load",
           [](const Lake& self, const string& table, const std::vector<string>& files, const nb::dict& given,
              nb::list outcome) {
             LoadOptions options = to_load_options(given);
             commit_into(outcome, [&](Call& call) {
               options.progress = call.progress();
               return self.load(table, files, options);
             });
           })
      .def("restore_task",
           [](const Lake& self, const nb::bytes& bytes) {
             const string saved(bytes.c_str(), bytes.size());
             return compute([&](Call&) { return self.restore_task(saved); });
           })
      .def("connect", [](const Lake& self,
                         Owner owner) { return compute([&](Call&) { return owned<Session>(owner, self.connect()); }); })
      .def("changes",
           [](const Lake& self, Owner owner, const string& table, const string& since, const string& consumer) {
             return compute([&](Call&) { return owned<Feed>(owner, self.changes(table, {since, consumer})); });
           });

  module.def("open_lake", [](const string& path, std::size_t memory_bytes, int threads) {
    return compute([&](Call&) { return Lake::open(path, {memory_bytes, threads}); });
  });
  module.def("close_all", [](Owner owner) { run([&](Call&) { Resource::close_all(owner); }); });
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = to_python(error);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

// No query may still be running when the libraries' static objects are destroyed.
void shut_down() {
  stop_other_threads();
  const nb::gil_scoped_release unlocked;
  Resource::close_all(std::nullopt);
}

}  // namespace
}  // namespace tarn::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): the macro's.
  namespace python = tarn::python;
  // A daemon thread's objects are never freed, which is no fault.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  python::bind_rows(module);
  python::bind_sql(module);
  python::bind_lookup(module);
  python::bind_table(module);
  python::bind_lake(module);
  python::bind_cluster(module);
  module.def("version", &tarn::version);
  module.def("shut_down", &python::shut_down);
}
