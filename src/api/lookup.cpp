#include "tarn/lookup.h"

#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include "api/stream.h"
#include "base/error.h"
#include "lookup/dimension.h"
#include "tarn/table.h"

namespace tarn {

Lookup Table::open_lookup(const LookupOptions& options) const {
  return Lookup(std::make_shared<lookup::Dimension>(table_, options));
}

void Lookup::key_schema(ArrowSchema* out) const { check(arrow::ExportSchema(*dimension_->key_schema(), out)); }

std::string Lookup::find(ArrowArrayStream* keys, ArrowArrayStream* out) const {
  const auto reader = unwrap(arrow::ImportRecordBatchReader(keys), ErrorKind::Invalid);
  const auto all = unwrap(unwrap(reader->ToTable(), ErrorKind::Invalid)->CombineChunksToBatch(), ErrorKind::Invalid);
  check(all->ValidateFull(), ErrorKind::Invalid);
  const lookup::Found found = dimension_->find(*all);
  api::export_stream(unwrap(arrow::RecordBatchReader::Make({found.rows})), out);
  return found.position;
}

void Lookup::refresh() const { dimension_->refresh(); }

LookupStatus Lookup::status() const { return dimension_->status(); }

}  // namespace tarn
