package tarn.flink.lookup;

import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.LookupFunction;

/** Flink takes the asynchronous function unless a hint says otherwise. */
public final class EitherLookup implements LookupFunctionProvider, AsyncLookupFunctionProvider {
  private final LookupSpec spec;

  public EitherLookup(LookupSpec spec) {
    this.spec = spec;
  }

  @Override
  public LookupFunction createLookupFunction() {
    return new SyncLookup(spec);
  }

  @Override
  public AsyncLookupFunction createAsyncLookupFunction() {
    return new AsyncLookup(spec);
  }
}
