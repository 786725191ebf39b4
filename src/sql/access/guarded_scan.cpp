#include "sql/access/guarded_scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <duckdb/common/serializer/serializer.hpp>

#include "sql/filters.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::column_t;
using duckdb::FunctionData;
using duckdb::idx_t;

struct Binding : duckdb::TableFunctionData {
  Binding(duckdb::TableFunction function, std::shared_ptr<FunctionData> bound, ScanRules applied)
      : inner(std::move(function)), data(std::move(bound)), rules(std::move(applied)) {}
  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<Binding>(*this); }
  bool Equals(const FunctionData& other) const override { return data == other.Cast<Binding>().data; }
  bool SupportStatementCache() const override { return false; }

  duckdb::TableFunction inner;
  std::shared_ptr<FunctionData> data;
  ScanRules rules;
};

struct Shared : duckdb::GlobalTableFunctionState {
  Shared(ClientContext& context, const Binding& binding, const duckdb::TableFunctionInitInput& input)
      : wanted(input.column_ids) {
    const RowRules& rules = *binding.rules.rows;
    std::set<idx_t> needed;
    rules.add_filter_inputs(needed);
    for (const column_t column : wanted) {
      if (!duckdb::IsVirtualColumn(column)) rules.add_inputs(column, needed);
      if (binding.rules.shown_virtual.contains(column)) needed.insert(column);
    }
    if (needed.empty()) needed.insert(duckdb::COLUMN_IDENTIFIER_EMPTY);
    read.assign(needed.begin(), needed.end());
    const auto virtual_columns = binding.inner.get_virtual_columns(context, binding.data.get());
    for (const column_t column : read)
      types.push_back(duckdb::IsVirtualColumn(column) ? virtual_columns.at(column).type : rules.stored.types[column]);
    if (input.filters) split_filters(binding, *input.filters);
    auto own = inner_input(binding);
    inner = binding.inner.init_global(context, own);
  }

  // A comparison of a plainly shown column with a constant cannot fail, so it may run first, and prune.
  void split_filters(const Binding& binding, const duckdb::TableFilterSet& filters) {
    const RowRules& rules = *binding.rules.rows;
    for (const auto& [place, filter] : filters.filters) {
      const column_t column = wanted[place];
      const bool is_early = binding.inner.filter_pushdown && !duckdb::IsVirtualColumn(column) &&
                            !rules.is_masked(column) && is_comparison(*filter);
      (is_early ? early.filters[place_of(rules.sources[column])] : late.filters[place]) = filter->Copy();
    }
  }

  idx_t place_of(column_t column) const { return std::ranges::find(read, column) - read.begin(); }
  duckdb::TableFunctionInitInput inner_input(const Binding& binding) { return {binding.data.get(), read, {}, &early}; }
  idx_t MaxThreads() const override { return inner->MaxThreads(); }

  const duckdb::vector<column_t> wanted;
  duckdb::vector<column_t> read;
  duckdb::vector<duckdb::LogicalType> types;  // Of `read`.
  duckdb::TableFilterSet early;
  duckdb::TableFilterSet late;
  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> inner;
};

class Thread : public duckdb::LocalTableFunctionState {
 public:
  Thread(duckdb::ExecutionContext& context, const Binding& binding, Shared& shared)
      : executor_(context.client, *binding.rules.rows), late_(context.client, &shared.late) {
    auto input = shared.inner_input(binding);
    if (binding.inner.init_local != nullptr) inner_ = binding.inner.init_local(context, input, shared.inner.get());
    read_.Initialize(context.client, shared.types);
    stored_.Initialize(context.client, binding.rules.rows->stored.types);
  }

  // False at the end.
  bool next(ClientContext& context, const Binding& binding, Shared& shared, duckdb::DataChunk& output) {
    read_.Reset();
    duckdb::TableFunctionInput input(binding.data.get(), inner_.get(), shared.inner.get());
    binding.inner.function(context, input, read_);
    if (read_.size() == 0) return false;
    stored_.Reset();
    stored_.SetCardinality(read_.size());
    for (idx_t i = 0; i < stored_.ColumnCount(); ++i) refer(stored_.data[i], shared.place_of(i));
    const duckdb::SelectionVector kept = executor_.filter(stored_);
    if (stored_.size() == 0) return true;
    output.SetCardinality(stored_.size());
    for (idx_t i = 0; i < shared.wanted.size(); ++i) {
      if (duckdb::IsVirtualColumn(shared.wanted[i])) {
        const bool is_shown = binding.rules.shown_virtual.contains(shared.wanted[i]);
        refer(output.data[i], is_shown ? shared.place_of(shared.wanted[i]) : read_.ColumnCount());
        if (kept.IsSet()) output.data[i].Slice(kept, stored_.size());
      } else {
        executor_.show(stored_, shared.wanted[i], output.data[i]);
      }
    }
    late_.apply(output);
    return true;
  }

 private:
  void refer(duckdb::Vector& vector, idx_t place) {
    if (place < read_.ColumnCount()) return vector.Reference(read_.data[place]);
    vector.Reference(duckdb::Value(vector.GetType()));
  }

  RuleExecutor executor_;
  ChunkFilter late_;
  duckdb::unique_ptr<duckdb::LocalTableFunctionState> inner_;
  duckdb::DataChunk read_;
  duckdb::DataChunk stored_;
};

void read(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  const auto& binding = input.bind_data->Cast<Binding>();
  try {
    do {
      if (context.interrupted) throw duckdb::InterruptException();
      output.Reset();
    } while (input.local_state->Cast<Thread>().next(context, binding, input.global_state->Cast<Shared>(), output) &&
             output.size() == 0);
  } catch (const std::exception&) {
    binding.rules.rows->rethrow_discreetly(context);
  }
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  const auto& binding = input.bind_data->Cast<Binding>();
  try {
    return duckdb::make_uniq<Shared>(context, binding, input);
  } catch (const std::exception&) {
    binding.rules.rows->rethrow_discreetly(context);
  }
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> start_thread(duckdb::ExecutionContext& context,
                                                                 duckdb::TableFunctionInitInput& input,
                                                                 duckdb::GlobalTableFunctionState* shared) {
  return duckdb::make_uniq<Thread>(context, input.bind_data->Cast<Binding>(), shared->Cast<Shared>());
}

}  // namespace

duckdb::TableFunction guard_scan(duckdb::TableFunction inner, duckdb::unique_ptr<FunctionData>& data,
                                 const ScanRules& rules) {
  if (!rules.rows) return inner;
  duckdb::TableFunction function("guarded_scan", {}, read, nullptr, start, start_thread);
  function.order_preservation_type = inner.order_preservation_type;
  function.projection_pushdown = function.filter_pushdown = true;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = input.bind_data->Cast<Binding>().rules.rows->table;
    return lines;
  };
  // Without an estimate it would pass for one row, and be the side of each join that is held in memory.
  function.cardinality = [](ClientContext&, const FunctionData*) {
    return duckdb::make_uniq<duckdb::NodeStatistics>(1'000'000);
  };
  // DuckDB takes two scans that serialize alike for one.
  function.serialize = [](duckdb::Serializer& out, duckdb::optional_ptr<FunctionData> own,
                          const duckdb::TableFunction&) {
    out.WriteProperty(100, "scan", fmt::format("{}", fmt::ptr(own->Cast<Binding>().data.get())));
  };
  function.deserialize = [](duckdb::Deserializer&, duckdb::TableFunction&) -> duckdb::unique_ptr<FunctionData> {
    throw duckdb::NotImplementedException("a guarded scan cannot be copied by way of its serialized form");
  };
  function.verify_serialization = false;
  function.get_virtual_columns = [](ClientContext& context, duckdb::optional_ptr<FunctionData> own) {
    const auto& binding = own->Cast<Binding>();
    return binding.inner.get_virtual_columns(context, binding.data.get());
  };
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> own) {
    const auto& binding = own->Cast<Binding>();
    return binding.inner.get_bind_info(binding.data.get());
  };
  data = duckdb::make_uniq<Binding>(std::move(inner), std::shared_ptr<FunctionData>(data.release()), rules);
  return function;
}

}  // namespace tarn::sql
