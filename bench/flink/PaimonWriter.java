import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.apache.paimon.types.DataTypes;

/**
 * Makes the dimension in Paimon. Then for each line of its input, a version and keys, it commits
 * those rows and prints a line. Paimon's writer compacts as it goes.
 */
public final class PaimonWriter {
  private PaimonWriter() {}

  public static void main(String[] arguments) throws Exception {
    Catalog catalog =
        CatalogFactory.createCatalog(
            CatalogContext.create(Options.fromMap(Map.of("warehouse", arguments[0]))));
    Identifier name = Identifier.create("default", "d");
    catalog.createDatabase("default", true);
    catalog.createTable(
        name,
        Schema.newBuilder()
            .column("id", DataTypes.BIGINT())
            .column("ver", DataTypes.BIGINT())
            .column("cell", DataTypes.STRING())
            .column("tier", DataTypes.INT())
            .primaryKey("id")
            .option("bucket", "1")
            .build(),
        false);
    StreamWriteBuilder builder = catalog.getTable(name).newStreamWriteBuilder();
    try (StreamTableWrite write = builder.newWrite();
        StreamTableCommit commit = builder.newCommit()) {
      for (long id = 0, rows = Long.parseLong(arguments[1]); id < rows; id++) {
        write.write(row(id, 0));
      }
      write.compact(BinaryRow.EMPTY_ROW, 0, true);
      commit.commit(0, write.prepareCommit(true, 0));
      System.out.println("loaded");
      BufferedReader input =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        long[] numbers = Arrays.stream(line.split(" ", -1)).mapToLong(Long::parseLong).toArray();
        for (int i = 1; i < numbers.length; i++) {
          write.write(row(numbers[i], numbers[0]));
        }
        commit.commit(numbers[0], write.prepareCommit(false, numbers[0]));
        System.out.println("committed");
      }
    }
    System.exit(0);
  }

  private static GenericRow row(long id, long version) {
    return GenericRow.of(
        id,
        version,
        BinaryString.fromString("cell-" + (id * 7919 + version) % 5000),
        (int) (id % 100));
  }
}
