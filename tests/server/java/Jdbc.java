import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Prints what PostgreSQL's JDBC driver sees. Arguments: the port and the password. */
public class Jdbc {
  static void show(String label, ResultSet rows, String... columns) throws SQLException {
    List<String> all = new ArrayList<>();
    while (rows.next()) {
      List<String> values = new ArrayList<>();
      for (String column : columns) values.add(rows.getString(column));
      all.add(String.join("/", values));
    }
    System.out.println(label + ": " + String.join(", ", all));
  }

  public static void main(String[] arguments) throws Exception {
    String url = "jdbc:postgresql://127.0.0.1:" + arguments[0] + "/tarn";
    try (Connection connection = DriverManager.getConnection(url, "admin", arguments[1])) {
      DatabaseMetaData catalog = connection.getMetaData();
      show("catalogs", catalog.getCatalogs(), "TABLE_CAT");
      show("schemas", catalog.getSchemas(), "TABLE_SCHEM");
      show(
          "tables",
          catalog.getTables(null, "shop", "%", new String[] {"TABLE", "VIEW"}),
          "TABLE_NAME",
          "TABLE_TYPE",
          "REMARKS");
      show(
          "columns",
          catalog.getColumns(null, "shop", "orders", "%"),
          "COLUMN_NAME",
          "TYPE_NAME",
          "IS_NULLABLE",
          "REMARKS");
      show(
          "scale",
          catalog.getColumns(null, "shop", "orders", "fee"),
          "COLUMN_SIZE",
          "DECIMAL_DIGITS");
      show("key", catalog.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "KEY_SEQ");
      show(
          "indexes",
          catalog.getIndexInfo(null, "shop", "orders", false, true),
          "INDEX_NAME",
          "COLUMN_NAME");
      show("foreign keys", catalog.getImportedKeys(null, "shop", "orders"), "FK_NAME");
      show("procedures", catalog.getProcedures(null, "shop", "%"), "PROCEDURE_NAME");
      show("functions", catalog.getFunctions(null, "shop", "%"), "FUNCTION_NAME");
      System.out.println("types: " + catalog.getTypeInfo().next());
      System.out.println("keywords: " + catalog.getSQLKeywords().contains("qualify"));
      System.out.println("name length: " + catalog.getMaxTableNameLength());
      System.out.println(
          "isolation: "
              + (connection.getTransactionIsolation() == Connection.TRANSACTION_REPEATABLE_READ));

      connection.setAutoCommit(false);
      PreparedStatement insert =
          connection.prepareStatement("INSERT INTO shop.orders VALUES (?, ?, ?, ?)");
      for (int id = 10; id < 17; id++) {
        insert.setLong(1, id);
        insert.setString(2, "it's " + id);
        insert.setBigDecimal(3, new BigDecimal("0.0" + id));
        insert.setDate(4, java.sql.Date.valueOf("2026-04-" + id));
        insert.addBatch();
      }
      System.out.println("batch: " + Arrays.stream(insert.executeBatch()).sum());
      connection.commit();

      // From its fifth run, the driver keeps the statement and asks for binary values.
      PreparedStatement select =
          connection.prepareStatement("SELECT * FROM shop.orders WHERE id = ?");
      for (int id = 10; id < 17; id++) {
        select.setInt(1, id);
        show("row", select.executeQuery(), "id", "item", "fee", "day");
      }

      Statement paged = connection.createStatement();
      paged.setFetchSize(1000);
      long sum = 0;
      for (ResultSet rows = paged.executeQuery("FROM range(10000)"); rows.next(); ) {
        sum += rows.getLong(1);
        if (rows.getLong(1) == 1500) select.executeQuery().close();
      }
      System.out.println("paged: " + sum);
    }
  }
}
