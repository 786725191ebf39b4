package tarn.flink.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.DataType;
import tarn.flink.TarnTableFactory;
import tarn.flink.arrow.BatchReader;
import tarn.flink.arrow.Types;
import tarn.flink.client.Client;
import tarn.flink.client.Server;

/** The databases and tables of a lake that the user may see. */
final class TarnCatalog extends ListingCatalog {
  private final Server server;
  private final Client client;

  TarnCatalog(String name, String defaultDatabase, Server server) {
    super(name, defaultDatabase);
    this.server = server;
    client = new Client(server);
  }

  @Override
  public void open() {
    // A wrong address or login shows now, and at once.
    try {
      client.get("/v1/databases", Client::json);
    } catch (IOException e) {
      throw new CatalogException("tarn: cannot use " + server + ": " + e, e);
    }
  }

  @Override
  public Optional<Factory> getFactory() {
    return Optional.of(new TarnTableFactory(server));
  }

  @Override
  public List<String> listDatabases() {
    return ask(() -> client.get("/v1/databases", Client::json)).findValuesAsText("name");
  }

  @Override
  public boolean databaseExists(String name) {
    return listDatabases().stream().anyMatch(name::equalsIgnoreCase);
  }

  @Override
  public CatalogDatabase getDatabase(String name) throws DatabaseNotExistException {
    if (!databaseExists(name)) {
      throw new DatabaseNotExistException(getName(), name);
    }
    return new CatalogDatabaseImpl(Map.of(), null);
  }

  @Override
  public List<String> listTables(String database) throws DatabaseNotExistException {
    getDatabase(database);
    return tablesOf(database);
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    return tablesOf(path.getDatabaseName()).stream()
        .anyMatch(path.getObjectName()::equalsIgnoreCase);
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    if (!tableExists(path)) {
      throw new TableNotExistException(getName(), path);
    }
    JsonNode described = ask(() -> client.get(Client.route(path.getFullName(), ""), Client::json));
    List<Field> fields = ask(() -> fieldsOf(path));
    Schema.Builder schema = Schema.newBuilder();
    List<String> key = new ArrayList<>();
    boolean keyIsNullable = false;
    for (JsonNode column : described.get("columns")) {
      String name = column.get("name").asText();
      boolean isNullable = column.get("is_nullable").asBoolean();
      DataType type =
          Types.toFlink(org.apache.arrow.vector.types.pojo.Schema.findField(fields, name));
      schema
          .column(name, isNullable ? type : type.notNull())
          .withComment(column.get("comment").textValue());
      if (column.get("is_identifying").asBoolean()) {
        key.add(name);
        keyIsNullable |= isNullable;
      }
    }
    if (!key.isEmpty() && !keyIsNullable) {
      schema.primaryKey(key);
    }
    Map<String, String> options = Map.of(FactoryUtil.CONNECTOR.key(), TarnTableFactory.IDENTIFIER);
    return CatalogTable.newBuilder()
        .schema(schema.build())
        .comment(described.get("comment").textValue())
        .options(options)
        .build();
  }

  private List<Field> fieldsOf(ObjectPath path) throws IOException {
    String table =
        Client.quoteName(path.getDatabaseName()) + "." + Client.quoteName(path.getObjectName());
    try (InputStream rows = client.query("SELECT * FROM " + table + " LIMIT 0", List.of());
        BatchReader batch = new BatchReader(rows)) {
      return batch.fields();
    }
  }

  private List<String> tablesOf(String database) {
    List<String> names = new ArrayList<>();
    for (JsonNode entry : ask(() -> client.get("/v1/tables", Client::json))) {
      if (entry.get("database").asText().equalsIgnoreCase(database)
          && entry.get("kind").asText().equals("table")) {
        names.add(entry.get("name").asText());
      }
    }
    return names;
  }

  private <T> T ask(Client.Attempt<T> attempt) {
    try {
      return client.persist(attempt);
    } catch (IOException e) {
      throw new CatalogException(e.getMessage(), e);
    }
  }
}
