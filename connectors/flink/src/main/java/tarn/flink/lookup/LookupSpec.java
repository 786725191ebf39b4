package tarn.flink.lookup;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.types.logical.RowType;
import tarn.flink.client.Client;
import tarn.flink.client.Server;

/** What one join looks up, and how it caches. */
public final class LookupSpec implements Serializable {
  private static final long serialVersionUID = 1L;

  final Server server;
  final String table;
  final RowType keyType;
  final RowType rowType;
  final Configuration options;

  public LookupSpec(
      Server server, String table, RowType rowType, int[][] keys, Configuration options) {
    this.server = server;
    this.table = table;
    this.rowType = rowType;
    this.options = options;
    if (Arrays.stream(keys).anyMatch(path -> path.length > 1)) {
      throw new ValidationException("tarn: rows cannot be looked up by a nested field");
    }
    if (options.get(LookupOptions.CACHE_TYPE) == LookupOptions.LookupCacheType.FULL) {
      throw new ValidationException(
          "tarn: 'lookup.cache' is NONE or PARTIAL; the server holds the full table");
    }
    keyType =
        new RowType(
            Arrays.stream(keys)
                .map(path -> rowType.getFields().get(path[0]))
                .collect(Collectors.toList()));
  }

  public static Set<ConfigOption<?>> options() {
    return Set.of(
        LookupOptions.MAX_RETRIES,
        LookupOptions.CACHE_TYPE,
        LookupOptions.PARTIAL_CACHE_MAX_ROWS,
        LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_ACCESS,
        LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_WRITE,
        LookupOptions.PARTIAL_CACHE_CACHE_MISSING_KEY);
  }

  String route(String route) {
    return Client.route(
        table,
        route,
        "by",
        String.join(",", keyType.getFieldNames()),
        "columns",
        String.join(",", rowType.getFieldNames()),
        "format",
        "arrow");
  }
}
