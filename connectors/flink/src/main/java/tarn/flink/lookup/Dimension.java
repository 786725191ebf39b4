package tarn.flink.lookup;

import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.arrow.vector.IntVector;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import tarn.flink.arrow.BatchReader;
import tarn.flink.arrow.BatchWriter;
import tarn.flink.client.Client;

/**
 * One subtask's way to a table's rows by key. Thread safe. Its metrics have the names of Flink's
 * own caches.
 */
final class Dimension implements AutoCloseable {
  private final LookupSpec spec;
  private final Client client;
  private final String route;
  private final RowData.FieldGetter[] keyFields;
  private final KeyCache cache;
  private final Counter hits;
  private final Counter misses;
  private final Counter loads;
  private final Counter failures;
  private volatile long latestLoadMillis;

  Dimension(LookupSpec spec, MetricGroup parent) {
    this.spec = spec;
    client = new Client(spec.server);
    route = spec.route("/lookup");
    keyFields = new RowData.FieldGetter[spec.keyType.getFieldCount()];
    Arrays.setAll(
        keyFields, i -> RowData.createFieldGetter(spec.keyType.getTypeAt(i).copy(true), i));
    boolean caches =
        spec.options.get(LookupOptions.CACHE_TYPE) == LookupOptions.LookupCacheType.PARTIAL;
    cache = caches ? new KeyCache(spec, client) : null;
    MetricGroup metrics = parent.addGroup("cache");
    hits = metrics.counter("hitCount");
    misses = metrics.counter("missCount", new ThreadSafeSimpleCounter());
    loads = metrics.counter("loadCount", new ThreadSafeSimpleCounter());
    failures = metrics.counter("numLoadFailure", new ThreadSafeSimpleCounter());
    metrics.gauge("latestLoadTime", () -> latestLoadMillis);
    metrics.gauge("numCachedRecords", () -> caches ? cache.size() : 0);
  }

  /** A copy that shares no memory with Flink's row, or null for a key that no row can have. */
  RowData toKey(RowData given) {
    GenericRowData key = new GenericRowData(keyFields.length);
    for (int i = 0; i < keyFields.length; i++) {
      Object value = keyFields[i].getFieldOrNull(given);
      if (value == null
          || (value instanceof TimestampData
              && ((TimestampData) value).getNanoOfMillisecond() % 1000 != 0)) {
        return null;
      }
      if (value instanceof StringData) {
        value = StringData.fromBytes(((StringData) value).toBytes().clone());
      }
      key.setField(i, value instanceof byte[] ? ((byte[]) value).clone() : value);
    }
    return key;
  }

  /** Null if the server must be asked. */
  List<RowData> known(RowData key) {
    if (key == null) {
      return List.of();
    }
    List<RowData> rows = cache == null ? null : cache.get(key);
    if (rows != null) {
      hits.inc();
    }
    return rows;
  }

  /** Each key's rows, all from one snapshot. */
  List<List<RowData>> fetch(List<RowData> keys) throws IOException {
    long start = System.nanoTime();
    byte[] body;
    try (BatchWriter batch = new BatchWriter(spec.keyType)) {
      keys.forEach(batch::add);
      body = batch.finish();
    }
    List<List<RowData>> rows =
        client.persist(
            spec.options.get(LookupOptions.MAX_RETRIES),
            () -> {
              try {
                return client.postArrow(route, body, reply -> read(keys, reply));
              } catch (IOException e) {
                failures.inc();
                throw e;
              }
            });
    misses.inc(keys.size());
    loads.inc();
    latestLoadMillis = (System.nanoTime() - start) / 1_000_000;
    return rows;
  }

  @Override
  public void close() {
    if (cache != null) {
      cache.close();
    }
  }

  private List<List<RowData>> read(List<RowData> keys, HttpResponse<InputStream> reply)
      throws IOException {
    List<List<RowData>> found = new ArrayList<>(keys.size());
    keys.forEach(key -> found.add(new ArrayList<>(1)));
    try (BatchReader batch = new BatchReader(reply.body())) {
      while (batch.next()) {
        IntFunction<RowData> rows = batch.rows(spec.rowType, 0);
        IntVector places = batch.integers(spec.rowType.getFieldCount());
        for (int row = 0; row < places.getValueCount(); row++) {
          found.get(places.get(row)).add(rows.apply(row));
        }
      }
    }
    if (cache != null) {
      cache.put(keys, found, reply.headers().firstValue("Tarn-Version").orElseThrow());
    }
    return found;
  }
}
