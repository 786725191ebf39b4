package tarn.flink.lookup;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;

/** Asks for one key at a time. */
public final class SyncLookup extends LookupFunction {
  private static final long serialVersionUID = 1L;

  private final LookupSpec spec;
  private transient Dimension dimension;

  SyncLookup(LookupSpec spec) {
    this.spec = spec;
  }

  @Override
  public void open(FunctionContext context) {
    dimension = new Dimension(spec, context.getMetricGroup());
  }

  @Override
  public Collection<RowData> lookup(RowData given) throws IOException {
    RowData key = dimension.toKey(given);
    List<RowData> rows = dimension.known(key);
    return rows != null ? rows : dimension.fetch(List.of(key)).get(0);
  }

  @Override
  public void close() {
    if (dimension != null) {
      dimension.close();
    }
  }
}
