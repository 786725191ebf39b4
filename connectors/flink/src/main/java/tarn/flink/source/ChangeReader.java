package tarn.flink.source;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.table.data.RowData;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tarn.flink.client.Client;

/** Emits the changes, and moves the consumer as checkpoints complete. */
final class ChangeReader
    extends SingleThreadMultiplexSourceReaderBase<
        ChangeFetcher.Step, RowData, Progress, ChangeReader.State> {
  static final class State {
    Progress progress;
  }

  private static final Logger LOG = LoggerFactory.getLogger(ChangeReader.class);

  private final ChangelogSource source;
  private final Client client;
  private final TreeMap<Long, String> neededByCheckpoint = new TreeMap<>();
  private String held = "";

  ChangeReader(ChangelogSource source, Client client, SourceReaderContext context) {
    super(
        () -> new ChangeFetcher(source, client),
        ChangeReader::emit,
        context.getConfiguration(),
        context);
    this.source = source;
    this.client = client;
  }

  private static void emit(ChangeFetcher.Step step, SourceOutput<RowData> output, State state) {
    if (step.before != null) {
      output.collect(step.before);
    }
    if (step.after != null) {
      output.collect(step.after);
    }
    state.progress = step.reached;
  }

  @Override
  public List<Progress> snapshotState(long checkpoint) {
    List<Progress> splits = super.snapshotState(checkpoint);
    splits.forEach(split -> neededByCheckpoint.put(checkpoint, split.needed()));
    return splits;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    String needed = neededByCheckpoint.getOrDefault(checkpoint, held);
    neededByCheckpoint.headMap(checkpoint, true).clear();
    try {
      if (!needed.equals(held)) {
        source.moveConsumer(client, needed);
        held = needed;
      }
    } catch (IOException e) {
      LOG.warn(
          "The consumer of {} stays behind until the next checkpoint: {}",
          source.table,
          e.toString());
    }
  }

  @Override
  protected void onSplitFinished(Map<String, State> finished) {}

  @Override
  protected State initializedState(Progress split) {
    State state = new State();
    state.progress = split;
    return state;
  }

  @Override
  protected Progress toSplitType(String id, State state) {
    return state.progress;
  }
}
