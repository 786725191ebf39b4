package tarn.flink.source;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import tarn.flink.arrow.BatchReader;
import tarn.flink.client.Client;

/**
 * Reads the snapshot and then each range of changes. After a lost connection it goes on from the
 * row that it reached.
 */
final class ChangeFetcher implements SplitReader<ChangeFetcher.Step, Progress> {
  /** No checkpoint may part an update's two rows. */
  static final class Step {
    final RowData before;
    final RowData after;
    final Progress reached;

    Step(RowData before, RowData after, Progress reached) {
      this.before = before;
      this.after = after;
      this.reached = reached;
    }
  }

  // Within a commit, a key's delete comes before its insert.
  private static final String KIND = "CASE op WHEN 'd' THEN 0 WHEN 'u' THEN 1 ELSE 2 END";
  private static final int DELETE = 0;
  private static final int INSERT = 2;

  private final ChangelogSource source;
  private final Client client;
  private Progress progress;
  private InputStream body;
  private BatchReader batch;

  ChangeFetcher(ChangelogSource source, Client client) {
    this.source = source;
    this.client = client;
  }

  @Override
  public RecordsWithSplitIds<Step> fetch() throws IOException {
    List<Step> steps =
        client.persist(
            () -> {
              try {
                return progress.since.equals(progress.until) ? awaitCommit() : nextBatch();
              } catch (IOException e) {
                close();
                throw e;
              }
            });
    RecordsBySplits.Builder<Step> records = new RecordsBySplits.Builder<>();
    if (!steps.isEmpty()) {
      records.addAll(Progress.ID, steps);
      progress = steps.get(steps.size() - 1).reached;
    }
    if (source.isBounded() && progress.since.equals(progress.until)) {
      records.addFinishedSplit(Progress.ID);
    }
    return records.build();
  }

  @Override
  public void handleSplitsChanges(SplitsChange<Progress> change) {
    progress = change.splits().get(0);
  }

  /** A wait for a commit ends by itself within a second. */
  @Override
  public void wakeUp() {}

  @Override
  public void close() throws IOException {
    if (batch != null) {
      BatchReader open = batch;
      batch = null;
      body.close();
      open.close();
    }
  }

  private List<Step> awaitCommit() throws IOException {
    if (source.isBounded()) {
      return List.of();
    }
    String path = Client.route(source.table, "/position", "after", progress.since, "wait", 1);
    String last = client.poll(path, Client::json).get("position").asText();
    boolean isNew = !last.equals(ChangelogSource.EARLIEST) && !last.equals(progress.since);
    return isNew ? List.of(new Step(null, null, new Progress(progress.since, last, 0))) : List.of();
  }

  private String columns(String prefix) {
    return source.rowType.getFieldNames().stream()
        .map(name -> ", " + prefix + Client.quoteName(name))
        .collect(Collectors.joining());
  }

  private InputStream query() throws IOException {
    String order = " ORDER BY ALL OFFSET " + progress.rows;
    if (progress.isSnapshot()) {
      String from = " FROM hudi_table_changes(?, 'latest_state', 'earliest', ?)";
      return client.query(
          "SELECT 0" + columns("") + from + order, List.of(source.table, progress.until));
    }
    String sql =
        "SELECT position, "
            + KIND
            + columns("before.")
            + columns("after.")
            + " FROM tarn_changes(?, ?, ?)";
    return client.query(sql + order, List.of(source.table, progress.since, progress.until));
  }

  private List<Step> nextBatch() throws IOException {
    boolean isEmpty = progress.until.equals(ChangelogSource.EARLIEST);
    if (batch == null && !isEmpty) {
      body = query();
      batch = new BatchReader(body);
    }
    if (isEmpty || !batch.next()) {
      if (!isEmpty) {
        // Arrow takes a stream that is cut between two batches for a whole one, and HTTP does not.
        body.readAllBytes();
      }
      close();
      return List.of(new Step(null, null, Progress.at(progress.until)));
    }
    boolean isSnapshot = progress.isSnapshot();
    IntFunction<RowData> before = batch.rows(source.rowType, isSnapshot ? 1 : 2);
    IntFunction<RowData> after =
        isSnapshot ? before : batch.rows(source.rowType, 2 + source.rowType.getFieldCount());
    List<Step> steps = new ArrayList<>();
    for (int row = 0; row < batch.size(); row++) {
      int kind = isSnapshot ? INSERT : batch.integers(1).get(row);
      steps.add(
          new Step(
              kind == INSERT
                  ? null
                  : as(before.apply(row), kind == DELETE ? RowKind.DELETE : RowKind.UPDATE_BEFORE),
              kind == DELETE
                  ? null
                  : as(after.apply(row), kind == INSERT ? RowKind.INSERT : RowKind.UPDATE_AFTER),
              new Progress(progress.since, progress.until, progress.rows + row + 1)));
    }
    return steps;
  }

  private static RowData as(RowData row, RowKind kind) {
    row.setRowKind(kind);
    return row;
  }
}
