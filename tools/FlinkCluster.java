import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.util.ExceptionUtils;

/**
 * A Flink mini-cluster on loopback. It answers each line of JSON on its input with one. See
 * flink_cluster.py.
 */
public final class FlinkCluster {
  private static final ObjectMapper JSON = new ObjectMapper();

  private FlinkCluster() {}

  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    for (String key :
        List.of(
            "jobmanager.rpc.address",
            "jobmanager.bind-host",
            "taskmanager.host",
            "taskmanager.bind-host",
            "rest.address",
            "rest.bind-address")) {
      settings.setString(key, "127.0.0.1");
    }
    settings.setString("rest.bind-port", "0");
    settings.setString("metrics.fetcher.update-interval", "100 ms");
    PrintStream replies = System.out;
    System.setOut(System.err);
    try (MiniCluster cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setNumSlotsPerTaskManager(8)
                .build())) {
      cluster.start();
      URI address = cluster.getRestAddress().get();
      replies.println(JSON.writeValueAsString(Map.of("url", address)));
      BufferedReader requests =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        replies.println(JSON.writeValueAsString(answer(JSON.readTree(line), address)));
      }
    }
    System.exit(0);
  }

  private static Map<String, Object> answer(JsonNode request, URI address) {
    Configuration settings = new Configuration();
    settings.setString("execution.target", "remote");
    settings.setString("rest.address", address.getHost());
    settings.setString("rest.port", Integer.toString(address.getPort()));
    request
        .get("settings")
        .fields()
        .forEachRemaining(it -> settings.setString(it.getKey(), it.getValue().asText()));
    try {
      TableEnvironment tables = TableEnvironment.create(settings);
      TableResult result = null;
      String last = "";
      for (JsonNode statement : request.get("statements")) {
        last = statement.asText();
        result = tables.executeSql(last);
      }
      if (last.startsWith("INSERT")) {
        return Map.of("job", result.getJobClient().orElseThrow().getJobID().toString());
      }
      List<String> rows = new ArrayList<>();
      result.collect().forEachRemaining(row -> rows.add(row.toString()));
      return Map.of("rows", rows);
    } catch (RuntimeException e) {
      return Map.of("error", ExceptionUtils.stringifyException(e));
    }
  }
}
