package tarn.flink;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import tarn.flink.client.Server;
import tarn.flink.lookup.EitherLookup;
import tarn.flink.lookup.LookupSpec;
import tarn.flink.source.ChangelogSource;

/** A table to scan, or to look rows up in. */
final class TarnTableSource
    implements ScanTableSource, LookupTableSource, SupportsProjectionPushDown {
  private final Server server;
  private final String table;
  private final Configuration options;
  private final boolean isBatch;
  private RowType rowType;

  TarnTableSource(
      Server server, String table, RowType rowType, Configuration options, boolean isBatch) {
    this.server = server;
    this.table = table;
    this.rowType = rowType;
    this.options = options;
    this.isBatch = isBatch;
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return isBatch ? ChangelogMode.insertOnly() : ChangelogMode.all();
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    return SourceProvider.of(new ChangelogSource(server, table, rowType, options, isBatch));
  }

  @Override
  public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
    return new EitherLookup(new LookupSpec(server, table, rowType, context.getKeys(), options));
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] columns, DataType produced) {
    rowType = (RowType) produced.getLogicalType();
  }

  @Override
  public DynamicTableSource copy() {
    return new TarnTableSource(server, table, rowType, options, isBatch);
  }

  @Override
  public String asSummaryString() {
    return "tarn " + table;
  }
}
