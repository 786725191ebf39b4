package tarn.flink.sink;

import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.InitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import tarn.flink.client.Client;
import tarn.flink.client.Server;

/** Upserts and deletes, as one commit for each checkpoint. */
public final class UpsertSink
    implements Sink<RowData>,
        SupportsWriterState<RowData, PartWriter.State>,
        SupportsCommitter<Part>,
        SupportsPreCommitTopology<Part, Part> {
  private static final long serialVersionUID = 1L;

  private final Server server;
  private final String table;
  private final RowType rowType;
  // A job that starts from an old savepoint uses offsets again, so each submission must be a job of
  // its own.
  private final String submission = UUID.randomUUID().toString().substring(0, 8);

  public UpsertSink(Server server, String table, RowType rowType) {
    this.server = server;
    this.table = table;
    this.rowType = rowType;
  }

  @Override
  public StatefulSinkWriter<RowData, PartWriter.State> restoreWriter(
      WriterInitContext context, Collection<PartWriter.State> states) {
    PartWriter.State state =
        states.stream().findFirst().orElse(new PartWriter.State(UUID.randomUUID().toString(), 0));
    String job = "flink-" + context.getJobInfo().getJobId() + "-" + submission;
    return new PartWriter(new Client(server), table, rowType, job, state, context.metricGroup());
  }

  @Override
  public SinkWriter<RowData> createWriter(WriterInitContext context) {
    return restoreWriter(context, List.of());
  }

  /** Flink 1.20 demands this one, and calls the other. */
  @Override
  @SuppressWarnings("deprecation")
  public SinkWriter<RowData> createWriter(InitContext context) {
    throw new UnsupportedOperationException("tarn: the connector needs Flink 1.20");
  }

  @Override
  public DataStream<CommittableMessage<Part>> addPreCommitTopology(
      DataStream<CommittableMessage<Part>> parts) {
    return parts.global();
  }

  @Override
  public Committer<Part> createCommitter(CommitterInitContext context) {
    return new PartCommitter(new Client(server), table);
  }

  @Override
  public SimpleVersionedSerializer<PartWriter.State> getWriterStateSerializer() {
    return PartWriter.State.FORMAT;
  }

  @Override
  public SimpleVersionedSerializer<Part> getWriteResultSerializer() {
    return Part.FORMAT;
  }

  @Override
  public SimpleVersionedSerializer<Part> getCommittableSerializer() {
    return Part.FORMAT;
  }
}
