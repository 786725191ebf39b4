package tarn.flink.lookup;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.data.RowData;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tarn.flink.arrow.BatchReader;
import tarn.flink.client.Client;

/**
 * The rows of recent keys. A thread asks the server which keys change, and drops them. While it
 * cannot ask, nothing is kept. Thread safe.
 */
final class KeyCache implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(KeyCache.class);
  private static final long DEFAULT_MAX_ROWS = 100_000;

  private final LookupSpec spec;
  private final Client client;
  private final Cache<RowData, List<RowData>> entries;
  private final boolean keepsMisses;
  private final Thread follower = new Thread(this::follow, "tarn-lookup-changes");
  // Every change up to this version is applied. Empty if none is known.
  private String version = "";

  KeyCache(LookupSpec spec, Client client) {
    this.spec = spec;
    this.client = client;
    Caffeine<RowData, List<RowData>> builder =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(
                spec.options
                    .getOptional(LookupOptions.PARTIAL_CACHE_MAX_ROWS)
                    .orElse(DEFAULT_MAX_ROWS))
            .weigher((RowData key, List<RowData> rows) -> Math.max(rows.size(), 1));
    spec.options
        .getOptional(LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_ACCESS)
        .ifPresent(builder::expireAfterAccess);
    spec.options
        .getOptional(LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_WRITE)
        .ifPresent(builder::expireAfterWrite);
    entries = builder.build();
    keepsMisses = spec.options.get(LookupOptions.PARTIAL_CACHE_CACHE_MISSING_KEY);
    follower.setDaemon(true);
    follower.start();
  }

  /** Null if the key is not here. */
  List<RowData> get(RowData key) {
    return entries.getIfPresent(key);
  }

  long size() {
    return entries.estimatedSize();
  }

  /**
   * Rows that are older than the changes already applied would never be dropped, so they are not
   * kept.
   */
  synchronized void put(List<RowData> keys, List<List<RowData>> rows, String readAt) {
    int dot = version.indexOf('.') + 1;
    if (dot == 0
        || !readAt.regionMatches(0, version, 0, dot)
        || Long.parseLong(readAt.substring(dot)) < Long.parseLong(version.substring(dot))) {
      return;
    }
    for (int i = 0; i < keys.size(); i++) {
      if (keepsMisses || !rows.get(i).isEmpty()) {
        entries.put(keys.get(i), rows.get(i));
      }
    }
  }

  @Override
  public void close() {
    follower.interrupt();
  }

  /** With no keys, it drops all. */
  private synchronized void advance(String next, List<RowData> keys) {
    version = next;
    if (keys == null) {
      entries.invalidateAll();
    } else {
      entries.invalidateAll(keys);
    }
  }

  private String apply(HttpResponse<InputStream> reply) throws IOException {
    List<RowData> keys = new ArrayList<>();
    try (BatchReader batch = new BatchReader(reply.body())) {
      while (batch.next()) {
        IntStream.range(0, batch.size()).mapToObj(batch.rows(spec.keyType, 0)).forEach(keys::add);
      }
    }
    String next = reply.headers().firstValue("Tarn-Version").orElseThrow();
    advance(
        next,
        reply.headers().firstValue("Tarn-Changed").orElseThrow().equals("these") ? keys : null);
    return next;
  }

  private void follow() {
    String seen = "";
    while (!Thread.currentThread().isInterrupted()) {
      try {
        seen = client.poll(spec.route("/lookup/changes") + "&wait=1&version=" + seen, this::apply);
      } catch (IOException | RuntimeException e) {
        advance("", null);
        if (!seen.isEmpty() && !Thread.currentThread().isInterrupted()) {
          LOG.warn(
              "The cache of {} is off until its changes can be read: {}", spec.table, e.toString());
        }
        seen = "";
        LockSupport.parkNanos(500_000_000);
      }
    }
  }
}
