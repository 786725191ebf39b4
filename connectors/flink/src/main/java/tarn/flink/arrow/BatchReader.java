package tarn.flink.arrow;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Reads an Arrow stream a batch at a time. */
public final class BatchReader implements Closeable {
  private final BufferAllocator memory = new RootAllocator();
  private final ArrowStreamReader stream;

  /** Closing this leaves the bytes open. */
  public BatchReader(InputStream bytes) {
    stream = new ArrowStreamReader(bytes, memory);
  }

  public List<Field> fields() throws IOException {
    return stream.getVectorSchemaRoot().getSchema().getFields();
  }

  public boolean next() throws IOException {
    return stream.loadNextBatch();
  }

  public int size() throws IOException {
    return stream.getVectorSchemaRoot().getRowCount();
  }

  /** The rows of the batch's columns from the given one on. They outlast the batch. */
  public IntFunction<RowData> rows(RowType type, int firstColumn) throws IOException {
    List<FieldVector> vectors = stream.getVectorSchemaRoot().getFieldVectors();
    return Values.rows(type, vectors.subList(firstColumn, vectors.size()), "");
  }

  public IntVector integers(int column) throws IOException {
    return (IntVector) stream.getVectorSchemaRoot().getVector(column);
  }

  @Override
  public void close() throws IOException {
    stream.close(false);
    memory.close();
  }
}
