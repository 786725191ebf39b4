package tarn.flink.sink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Committer;
import tarn.flink.client.Client;

/**
 * Commits a checkpoint's parts at once. The table records their offsets, so doing it again changes
 * nothing.
 */
final class PartCommitter implements Committer<Part> {
  private final Client client;
  private final String table;

  PartCommitter(Client client, String table) {
    this.client = client;
    this.table = table;
  }

  @Override
  public void commit(Collection<CommitRequest<Part>> requests) throws IOException {
    Map<String, List<String>> byJob = new LinkedHashMap<>();
    requests.stream()
        .map(CommitRequest::getCommittable)
        .sorted(Comparator.comparingLong(part -> part.offset))
        .forEach(part -> byJob.computeIfAbsent(part.job, job -> new ArrayList<>()).add(part.id));
    for (Map.Entry<String, List<String>> job : byJob.entrySet()) {
      client.persist(
          () ->
              client.postJson(
                  Client.route(table, "/commits"),
                  Map.of("job", job.getKey(), "parts", job.getValue())));
    }
  }

  @Override
  public void close() {}
}
