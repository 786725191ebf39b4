package tarn.flink.sink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import tarn.flink.arrow.BatchWriter;
import tarn.flink.client.Client;
import tarn.flink.client.Texts;

/** Sends one subtask's rows to the server, as numbered parts. */
final class PartWriter
    implements CommittingSinkWriter<RowData, Part>, StatefulSinkWriter<RowData, PartWriter.State> {
  /**
   * A writer keeps its name through failures, so the table's record of offsets does not grow with
   * them.
   */
  static final class State {
    static final Texts<State> FORMAT =
        new Texts<>(
            state -> List.of(state.name, Long.toString(state.nextOffset)),
            texts -> new State(texts.get(0), Long.parseLong(texts.get(1))));

    final String name;
    final long nextOffset;

    State(String name, long nextOffset) {
      this.name = name;
      this.nextOffset = nextOffset;
    }
  }

  private static final String DELETED = "_hoodie_is_deleted";
  private static final long PART_BYTES = 16 << 20;

  private final Client client;
  private final String table;
  private final String job;
  private final RowType sentType;
  private final RowData.FieldGetter[] fields;
  private final int deletedColumn;
  private final SinkWriterMetricGroup metrics;
  private final List<Part> sent = new ArrayList<>();
  private State state;
  private BatchWriter batch;

  PartWriter(
      Client client,
      String table,
      RowType rowType,
      String job,
      State state,
      SinkWriterMetricGroup metrics) {
    this.client = client;
    this.table = table;
    this.job = job;
    this.state = state;
    this.metrics = metrics;
    List<RowType.RowField> columns = new ArrayList<>(rowType.getFields());
    if (rowType.getFieldIndex(DELETED) < 0) {
      columns.add(new RowType.RowField(DELETED, new BooleanType()));
    }
    sentType = new RowType(columns);
    deletedColumn = sentType.getFieldIndex(DELETED);
    fields = new RowData.FieldGetter[rowType.getFieldCount()];
    Arrays.setAll(fields, i -> RowData.createFieldGetter(rowType.getTypeAt(i).copy(true), i));
    batch = new BatchWriter(sentType);
  }

  @Override
  public void write(RowData row, Context context) throws IOException {
    GenericRowData marked = new GenericRowData(sentType.getFieldCount());
    for (int i = 0; i < fields.length; i++) {
      marked.setField(i, fields[i].getFieldOrNull(row));
    }
    boolean isDelete =
        row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE;
    if (isDelete || deletedColumn == fields.length) {
      marked.setField(deletedColumn, isDelete);
    }
    batch.add(marked);
    if (batch.heldBytes() > PART_BYTES) {
      flush(false);
    }
  }

  @Override
  public void flush(boolean isEnd) throws IOException {
    if (batch.size() == 0) {
      return;
    }
    byte[] rows = batch.finish();
    String path =
        Client.route(table, "/parts", "job", job, "source", state.name, "offset", state.nextOffset);
    sent.add(
        new Part(
            job,
            client.persist(() -> client.postArrow(path, rows, Client::json)).get("id").asText(),
            state.nextOffset));
    state = new State(state.name, state.nextOffset + 1);
    metrics.getNumRecordsSendCounter().inc(batch.size());
    metrics.getNumBytesSendCounter().inc(rows.length);
    batch.close();
    batch = new BatchWriter(sentType);
  }

  @Override
  public Collection<Part> prepareCommit() {
    List<Part> parts = List.copyOf(sent);
    sent.clear();
    return parts;
  }

  @Override
  public List<State> snapshotState(long checkpoint) {
    return List.of(state);
  }

  @Override
  public void close() {
    batch.close();
  }
}
