package tarn.flink.arrow;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Gathers Flink's rows into one Arrow batch. For one thread at a time. */
public final class BatchWriter implements AutoCloseable {
  private interface Setter {
    void set(int row, Object value);
  }

  private final BufferAllocator memory = new RootAllocator();
  private final VectorSchemaRoot batch;
  private final Setter columns;
  private int size;

  public BatchWriter(RowType type) {
    batch = VectorSchemaRoot.create(new Schema(Types.toArrow(type)), memory);
    batch.getFieldVectors().forEach(vector -> vector.setInitialCapacity(64));
    batch.allocateNew();
    columns = fields(type, batch.getFieldVectors());
  }

  public void add(RowData row) {
    columns.set(size++, row);
  }

  public int size() {
    return size;
  }

  public long heldBytes() {
    return memory.getAllocatedMemory();
  }

  /** The rows as an Arrow stream. No more can be added. */
  public byte[] finish() throws IOException {
    batch.setRowCount(size);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ArrowStreamWriter writer = new ArrowStreamWriter(batch, null, bytes)) {
      writer.writeBatch();
    }
    return bytes.toByteArray();
  }

  @Override
  public void close() {
    batch.close();
    memory.close();
  }

  private static Setter fields(RowType type, List<FieldVector> vectors) {
    Setter[] setters = new Setter[type.getFieldCount()];
    RowData.FieldGetter[] getters = new RowData.FieldGetter[setters.length];
    for (int i = 0; i < setters.length; i++) {
      setters[i] = of(type.getTypeAt(i), vectors.get(i));
      // A delete may have only its key.
      getters[i] = RowData.createFieldGetter(type.getTypeAt(i).copy(true), i);
    }
    return (row, value) -> {
      for (int i = 0; i < setters.length; i++) {
        setters[i].set(row, getters[i].getFieldOrNull((RowData) value));
      }
    };
  }

  /** A place that is not set is null. */
  private static Setter of(LogicalType type, FieldVector vector) {
    Setter present = present(type, vector);
    return (row, value) -> {
      if (value != null) {
        present.set(row, value);
      }
    };
  }

  private static Setter present(LogicalType type, FieldVector vector) {
    switch (vector.getMinorType()) {
      case BIT:
        return (row, value) -> ((BitVector) vector).setSafe(row, (Boolean) value ? 1 : 0);
      case INT:
      case BIGINT:
        return (row, value) ->
            ((BaseIntVector) vector).setWithPossibleTruncate(row, ((Number) value).longValue());
      case FLOAT4:
        return (row, value) -> ((Float4Vector) vector).setSafe(row, (Float) value);
      case FLOAT8:
        return (row, value) -> ((Float8Vector) vector).setSafe(row, (Double) value);
      case DECIMAL:
        DecimalVector decimals = (DecimalVector) vector;
        return (row, value) ->
            decimals.setSafe(
                row, ((DecimalData) value).toBigDecimal().setScale(decimals.getScale()));
      case VARCHAR:
        return (row, value) ->
            ((VarCharVector) vector).setSafe(row, ((StringData) value).toBytes());
      case VARBINARY:
        return (row, value) -> ((VarBinaryVector) vector).setSafe(row, (byte[]) value);
      case DATEDAY:
        return (row, value) -> ((DateDayVector) vector).setSafe(row, (Integer) value);
      case TIMESTAMPMICRO:
      case TIMESTAMPMICROTZ:
        return (row, value) ->
            ((TimeStampVector) vector).setSafe(row, toMicros((TimestampData) value));
      case LIST:
        return arrays(type.getChildren().get(0), (ListVector) vector);
      case MAP:
        return maps(type, (MapVector) vector);
      default:
        Setter fields = fields((RowType) type, vector.getChildrenFromFields());
        return (row, value) -> {
          ((StructVector) vector).setIndexDefined(row);
          fields.set(row, value);
        };
    }
  }

  private static long toMicros(TimestampData time) {
    return Math.multiplyExact(time.getMillisecond(), 1000) + time.getNanoOfMillisecond() / 1000;
  }

  /** Sets all of an array's elements, from the given place on. */
  private static Setter elements(LogicalType type, FieldVector vector) {
    Setter setter = of(type, vector);
    ArrayData.ElementGetter getter = ArrayData.createElementGetter(type.copy(true));
    return (start, value) -> {
      for (int i = 0; i < ((ArrayData) value).size(); i++) {
        setter.set(start + i, getter.getElementOrNull((ArrayData) value, i));
      }
    };
  }

  private static Setter arrays(LogicalType element, ListVector vector) {
    Setter elements = elements(element, vector.getDataVector());
    return (row, value) -> {
      elements.set(vector.startNewValue(row), value);
      vector.endValue(row, ((ArrayData) value).size());
    };
  }

  private static Setter maps(LogicalType type, MapVector vector) {
    StructVector entries = (StructVector) vector.getDataVector();
    Setter keys = elements(Types.keyOf(type), entries.getChildrenFromFields().get(0));
    Setter values = elements(Types.valueOf(type), entries.getChildrenFromFields().get(1));
    return (row, value) -> {
      MapData map = (MapData) value;
      ArrayData names = map.keyArray();
      int start = vector.startNewValue(row);
      for (int i = 0; i < map.size(); i++) {
        if (names.isNullAt(i)) {
          throw new TableException(
              "tarn: a map of " + vector.getName() + " has a null key, which Hudi cannot hold");
        }
        entries.setIndexDefined(start + i);
      }
      keys.set(start, names);
      values.set(start, map.valueArray());
      vector.endValue(row, map.size());
    };
  }
}
