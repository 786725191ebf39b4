package tarn.flink.catalog;

import java.util.HashSet;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CommonCatalogOptions;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;
import tarn.flink.TarnTableFactory;
import tarn.flink.client.Server;

/** {@code CREATE CATALOG lake WITH ('type' = 'tarn', ...)}. */
public final class TarnCatalogFactory implements CatalogFactory {
  private static final ConfigOption<String> DEFAULT_DATABASE =
      ConfigOptions.key(CommonCatalogOptions.DEFAULT_DATABASE_KEY)
          .stringType()
          .defaultValue("default");

  @Override
  public String factoryIdentifier() {
    return TarnTableFactory.IDENTIFIER;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    Set<ConfigOption<?>> options = new HashSet<>(Server.options());
    options.add(DEFAULT_DATABASE);
    return options;
  }

  @Override
  public Catalog createCatalog(Context context) {
    FactoryUtil.CatalogFactoryHelper helper = FactoryUtil.createCatalogFactoryHelper(this, context);
    helper.validate();
    return new TarnCatalog(
        context.getName(),
        helper.getOptions().get(DEFAULT_DATABASE),
        new Server(helper.getOptions()));
  }
}
