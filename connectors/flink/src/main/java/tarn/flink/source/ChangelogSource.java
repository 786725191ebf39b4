package tarn.flink.source;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import tarn.flink.client.Client;
import tarn.flink.client.Server;

/** A table's snapshot and then its changes, each once. A bounded one is the snapshot alone. */
public final class ChangelogSource implements Source<RowData, Progress, Optional<Progress>> {
  private static final long serialVersionUID = 1L;

  static final String EARLIEST = "earliest";
  private static final String INITIAL = "initial";
  public static final ConfigOption<String> START =
      ConfigOptions.key("scan.start").stringType().defaultValue(INITIAL);
  public static final ConfigOption<String> CONSUMER =
      ConfigOptions.key("consumer-id").stringType().noDefaultValue();

  final String table;
  final RowType rowType;
  private final Server server;
  private final String start;
  private final String consumer;
  private final boolean isBounded;

  public ChangelogSource(
      Server server, String table, RowType rowType, ReadableConfig options, boolean isBounded) {
    this.server = server;
    this.table = table;
    this.rowType = rowType;
    this.start = isBounded ? INITIAL : options.get(START);
    this.consumer = isBounded ? null : options.get(CONSUMER);
    this.isBounded = isBounded;
  }

  boolean isBounded() {
    return isBounded;
  }

  void moveConsumer(Client client, String position) throws IOException {
    if (consumer != null) {
      client.postJson(
          Client.route(table, "/consumers"), Map.of("name", consumer, "position", position));
    }
  }

  @Override
  public Boundedness getBoundedness() {
    return isBounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, Progress> createReader(SourceReaderContext context) {
    return new ChangeReader(this, new Client(server), context);
  }

  @Override
  public SplitEnumerator<Progress, Optional<Progress>> createEnumerator(
      SplitEnumeratorContext<Progress> context) throws IOException {
    Client client = new Client(server);
    boolean isInitial = start.equals(INITIAL);
    String path = Client.route(table, "/position", "since", isInitial ? "latest" : start);
    String position =
        client.persist(
            () -> {
              String found = client.get(path, Client::json).get("since").asText();
              moveConsumer(client, found);
              return found;
            });
    return new OneSplit(
        context,
        Optional.of(
            isInitial ? new Progress(Progress.SNAPSHOT, position, 0) : Progress.at(position)));
  }

  @Override
  public SplitEnumerator<Progress, Optional<Progress>> restoreEnumerator(
      SplitEnumeratorContext<Progress> context, Optional<Progress> unassigned) {
    return new OneSplit(context, unassigned);
  }

  @Override
  public SimpleVersionedSerializer<Progress> getSplitSerializer() {
    return Progress.FORMAT;
  }

  @Override
  public SimpleVersionedSerializer<Optional<Progress>> getEnumeratorCheckpointSerializer() {
    return OneSplit.FORMAT;
  }
}
