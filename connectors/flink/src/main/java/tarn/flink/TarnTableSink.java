package tarn.flink;

import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import tarn.flink.client.Server;
import tarn.flink.sink.UpsertSink;

/** A table to write to. */
final class TarnTableSink implements DynamicTableSink {
  private final Server server;
  private final String table;
  private final ResolvedSchema schema;
  private final Integer parallelism;

  TarnTableSink(Server server, String table, ResolvedSchema schema, Integer parallelism) {
    this.server = server;
    this.table = table;
    this.schema = schema;
    this.parallelism = parallelism;
  }

  /** Without a declared key an update may change it, so the old row must be deleted. */
  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    if (requested.containsOnly(RowKind.INSERT)) {
      return requested;
    }
    return schema.getPrimaryKey().isPresent() ? ChangelogMode.upsert() : ChangelogMode.all();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    return SinkV2Provider.of(
        new UpsertSink(server, table, (RowType) schema.toPhysicalRowDataType().getLogicalType()),
        parallelism);
  }

  @Override
  public DynamicTableSink copy() {
    return new TarnTableSink(server, table, schema, parallelism);
  }

  @Override
  public String asSummaryString() {
    return "tarn " + table;
  }
}
