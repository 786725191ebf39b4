package tarn.flink;

import java.util.HashSet;
import java.util.Set;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;
import tarn.flink.arrow.Types;
import tarn.flink.client.Server;
import tarn.flink.lookup.LookupSpec;
import tarn.flink.source.ChangelogSource;

/** {@code 'connector' = 'tarn'}. docs/flink.md describes its options. */
public final class TarnTableFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  public static final String IDENTIFIER = "tarn";
  private static final ConfigOption<String> TABLE_NAME =
      ConfigOptions.key("table-name").stringType().noDefaultValue();

  private final Server ofCatalog;

  public TarnTableFactory() {
    this(null);
  }

  /** A catalog's tables have no options for the login, which SHOW CREATE TABLE would print. */
  public TarnTableFactory(Server ofCatalog) {
    this.ofCatalog = ofCatalog;
  }

  @Override
  public String factoryIdentifier() {
    return IDENTIFIER;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    Set<ConfigOption<?>> options = new HashSet<>(Server.options());
    options.addAll(LookupSpec.options());
    options.addAll(
        Set.of(
            TABLE_NAME,
            ChangelogSource.START,
            ChangelogSource.CONSUMER,
            FactoryUtil.SINK_PARALLELISM));
    return options;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    Configuration options = checkedOptions(context);
    boolean isBatch =
        context.getConfiguration().get(ExecutionOptions.RUNTIME_MODE) == RuntimeExecutionMode.BATCH;
    return new TarnTableSource(
        server(options), table(context, options), rowType(context), options, isBatch);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    Configuration options = checkedOptions(context);
    return new TarnTableSink(
        server(options),
        table(context, options),
        context.getCatalogTable().getResolvedSchema(),
        options.get(FactoryUtil.SINK_PARALLELISM));
  }

  private Configuration checkedOptions(Context context) {
    FactoryUtil.createTableFactoryHelper(this, context).validate();
    // It refuses a type that no table has.
    Types.toArrow(rowType(context));
    return Configuration.fromMap(context.getCatalogTable().getOptions());
  }

  private Server server(Configuration options) {
    return ofCatalog == null || options.contains(Server.URL) ? new Server(options) : ofCatalog;
  }

  private String table(Context context, Configuration options) {
    ObjectIdentifier name = context.getObjectIdentifier();
    return options
        .getOptional(TABLE_NAME)
        .orElseGet(
            () -> ofCatalog == null ? name.getObjectName() : name.toObjectPath().getFullName());
  }

  private static RowType rowType(Context context) {
    return (RowType) context.getPhysicalRowDataType().getLogicalType();
  }
}
