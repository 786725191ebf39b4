package tarn.flink.arrow;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.LongFunction;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.TimeMicroVector;
import org.apache.arrow.vector.TimeMilliVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;

/** Reads an Arrow vector as Flink's values. A declared type that would lose a value is an error. */
final class Values {
  private Values() {}

  static IntFunction<RowData> rows(RowType type, List<FieldVector> vectors, String prefix) {
    List<IntFunction<Object>> columns = new ArrayList<>();
    for (int i = 0; i < type.getFieldCount(); i++) {
      columns.add(of(prefix + type.getFieldNames().get(i), type.getTypeAt(i), vectors.get(i)));
    }
    return row -> {
      GenericRowData values = new GenericRowData(columns.size());
      for (int i = 0; i < columns.size(); i++) {
        values.setField(i, columns.get(i).apply(row));
      }
      return values;
    };
  }

  private static IntFunction<Object> of(String name, LogicalType type, FieldVector vector) {
    IntFunction<Object> present = present(name, type, vector);
    if (present == null) {
      throw new ValidationException(
          String.format(
              "tarn: %s is declared as %s, but the table's is %s",
              name, type, Types.toFlink(vector.getField())));
    }
    return row -> {
      if (!vector.isNull(row)) {
        return present.apply(row);
      }
      if (!type.isNullable()) {
        throw new TableException(
            "tarn: " + name + " is declared NOT NULL, but a row has no value for it");
      }
      return null;
    };
  }

  /** Null if the types do not fit. */
  private static IntFunction<Object> present(String name, LogicalType type, FieldVector vector) {
    if (vector instanceof BaseIntVector) {
      return integers(name, type, (BaseIntVector) vector);
    }
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return vector instanceof BitVector ? vector::getObject : null;
      case FLOAT:
        return vector instanceof Float4Vector ? vector::getObject : null;
      case DOUBLE:
        return vector instanceof FloatingPointVector
            ? ((FloatingPointVector) vector)::getValueAsDouble
            : null;
      case DECIMAL:
        return vector instanceof DecimalVector
            ? decimals((DecimalType) type, (DecimalVector) vector)
            : null;
      case CHAR:
      case VARCHAR:
        return vector instanceof VarCharVector
            ? row -> StringData.fromBytes(((VarCharVector) vector).get(row))
            : null;
      case BINARY:
      case VARBINARY:
        return vector instanceof VarBinaryVector || vector instanceof FixedSizeBinaryVector
            ? vector::getObject
            : null;
      case DATE:
        return vector instanceof DateDayVector ? vector::getObject : null;
      case TIME_WITHOUT_TIME_ZONE:
        if (vector instanceof TimeMicroVector) {
          return row -> (int) (((TimeMicroVector) vector).get(row) / 1000);
        }
        return vector instanceof TimeMilliVector ? ((TimeMilliVector) vector)::get : null;
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        return vector instanceof TimeStampVector
            ? timestamps(type, (TimeStampVector) vector)
            : null;
      case ARRAY:
        return vector.getClass() == ListVector.class
            ? arrays(name, type, (ListVector) vector)
            : null;
      case MAP:
      case MULTISET:
        return vector instanceof MapVector ? maps(name, type, (MapVector) vector) : null;
      case ROW:
        return vector instanceof StructVector ? structs(name, (RowType) type, vector) : null;
      default:
        return null;
    }
  }

  private static IntFunction<Object> integers(String name, LogicalType type, BaseIntVector vector) {
    LongFunction<Number> narrow;
    switch (type.getTypeRoot()) {
      case TINYINT:
        narrow = value -> (byte) value;
        break;
      case SMALLINT:
        narrow = value -> (short) value;
        break;
      case INTEGER:
      case TIME_WITHOUT_TIME_ZONE:
        narrow = value -> (int) value;
        break;
      case BIGINT:
        return vector::getValueAsLong;
      default:
        return null;
    }
    return row -> {
      long value = vector.getValueAsLong(row);
      Number narrowed = narrow.apply(value);
      if (narrowed.longValue() != value) {
        throw new TableException(
            "tarn: " + name + " is declared as " + type + ", but a row has " + value);
      }
      return narrowed;
    };
  }

  private static IntFunction<Object> decimals(DecimalType type, DecimalVector vector) {
    if (type.getScale() < vector.getScale()
        || type.getPrecision() - type.getScale() < vector.getPrecision() - vector.getScale()) {
      return null;
    }
    return row ->
        DecimalData.fromBigDecimal(vector.getObject(row), type.getPrecision(), type.getScale());
  }

  // Hudi keeps no precision, so TIMESTAMP(3) must be able to read microseconds. The rest is cut, as
  // by a cast.
  private static IntFunction<Object> timestamps(LogicalType type, TimeStampVector vector) {
    long perSecond =
        (long)
            Math.pow(
                1000, ((ArrowType.Timestamp) vector.getField().getType()).getUnit().getFlatbufID());
    long stepNanos = (long) Math.pow(10, 9 - LogicalTypeChecks.getPrecision(type));
    return row -> {
      long value = vector.get(row);
      long nanos =
          Math.floorMod(value, perSecond) * (1_000_000_000 / perSecond) / stepNanos * stepNanos;
      return TimestampData.fromEpochMillis(
          Math.floorDiv(value, perSecond) * 1000 + nanos / 1_000_000, (int) (nanos % 1_000_000));
    };
  }

  private static IntFunction<Object> arrays(String name, LogicalType type, ListVector vector) {
    IntFunction<Object> elements =
        of(name + ".element", type.getChildren().get(0), vector.getDataVector());
    Class<?> kind = LogicalTypeUtils.toInternalConversionClass(type.getChildren().get(0));
    return row -> {
      int start = vector.getElementStartIndex(row);
      // Flink takes the array of a GenericArrayData for one of the elements' own class.
      Object[] values = (Object[]) Array.newInstance(kind, vector.getElementEndIndex(row) - start);
      Arrays.setAll(values, i -> elements.apply(start + i));
      return new GenericArrayData(values);
    };
  }

  private static IntFunction<Object> maps(String name, LogicalType type, MapVector vector) {
    List<FieldVector> pair = vector.getDataVector().getChildrenFromFields();
    IntFunction<Object> keys = of(name + ".key", Types.keyOf(type), pair.get(0));
    IntFunction<Object> values = of(name + ".value", Types.valueOf(type), pair.get(1));
    return row -> {
      Map<Object, Object> entries = new LinkedHashMap<>();
      for (int i = vector.getElementStartIndex(row); i < vector.getElementEndIndex(row); i++) {
        entries.put(keys.apply(i), values.apply(i));
      }
      return new GenericMapData(entries);
    };
  }

  private static IntFunction<Object> structs(String name, RowType type, FieldVector vector) {
    List<FieldVector> fields = new ArrayList<>();
    for (String field : type.getFieldNames()) {
      fields.add(
          vector.getChildrenFromFields().stream()
              .filter(it -> it.getName().equalsIgnoreCase(field))
              .findFirst()
              .orElseThrow(
                  () ->
                      new ValidationException(
                          "tarn: the table has no field " + name + "." + field)));
    }
    return rows(type, fields, name + ".")::apply;
  }
}
