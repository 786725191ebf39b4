package tarn.flink.arrow;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.stats.Date;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;

/** Flink's types, and those that a table keeps them in. */
public final class Types {
  private Types() {}

  /** The Arrow field that a table stores such values as. */
  public static Field toArrow(String name, LogicalType type) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return field(name, ArrowType.Bool.INSTANCE);
      case TINYINT:
      case SMALLINT:
      case INTEGER:
      case TIME_WITHOUT_TIME_ZONE:
        return field(name, new ArrowType.Int(32, true));
      case BIGINT:
        return field(name, new ArrowType.Int(64, true));
      case FLOAT:
        return field(name, new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE));
      case DOUBLE:
        return field(name, new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));
      case DECIMAL:
        DecimalType decimal = (DecimalType) type;
        return field(name, new ArrowType.Decimal(decimal.getPrecision(), decimal.getScale(), 128));
      case CHAR:
      case VARCHAR:
        return field(name, ArrowType.Utf8.INSTANCE);
      case BINARY:
      case VARBINARY:
        return field(name, ArrowType.Binary.INSTANCE);
      case DATE:
        return field(name, new ArrowType.Date(DateUnit.DAY));
      case TIMESTAMP_WITHOUT_TIME_ZONE:
        return field(name, new ArrowType.Timestamp(TimeUnit.MICROSECOND, null));
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        return field(name, new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC"));
      case ARRAY:
        return field(name, ArrowType.List.INSTANCE, toArrow("element", type.getChildren().get(0)));
      case MAP:
      case MULTISET:
        if (!keyOf(type).is(LogicalTypeFamily.CHARACTER_STRING)) {
          throw new ValidationException(
              "tarn: " + name + " is " + type + ", and a Hudi map's keys are strings");
        }
        Field key = Field.notNullable("key", ArrowType.Utf8.INSTANCE);
        List<Field> pair = List.of(key, toArrow("value", valueOf(type)));
        return field(
            name,
            new ArrowType.Map(false),
            new Field("entries", FieldType.notNullable(ArrowType.Struct.INSTANCE), pair));
      case ROW:
        return field(
            name, ArrowType.Struct.INSTANCE, toArrow((RowType) type).toArray(new Field[0]));
      default:
        throw new ValidationException(
            "tarn: " + name + " is " + type + ", which a Hudi table cannot hold");
    }
  }

  public static List<Field> toArrow(RowType row) {
    return row.getFields().stream()
        .map(it -> toArrow(it.getName(), it.getType()))
        .collect(Collectors.toList());
  }

  /** The narrowest type that holds all of the field's values. */
  public static DataType toFlink(Field field) {
    ArrowType type = field.getType();
    switch (type.getTypeID()) {
      case Bool:
        return DataTypes.BOOLEAN();
      case Int:
        return ((ArrowType.Int) type).getBitWidth() == 64 ? DataTypes.BIGINT() : DataTypes.INT();
      case FloatingPoint:
        return ((ArrowType.FloatingPoint) type).getPrecision() == FloatingPointPrecision.DOUBLE
            ? DataTypes.DOUBLE()
            : DataTypes.FLOAT();
      case Decimal:
        return DataTypes.DECIMAL(
            ((ArrowType.Decimal) type).getPrecision(), ((ArrowType.Decimal) type).getScale());
      case Utf8:
        return DataTypes.STRING();
      case Binary:
      case FixedSizeBinary:
        return DataTypes.BYTES();
      case Date:
        return DataTypes.DATE();
      case Time:
        return DataTypes.TIME(3);
      case Timestamp:
        return ((ArrowType.Timestamp) type).getTimezone() == null
            ? DataTypes.TIMESTAMP(6)
            : DataTypes.TIMESTAMP_LTZ(6);
      case List:
        return DataTypes.ARRAY(toFlink(field.getChildren().get(0)));
      case Map:
        List<Field> pair = field.getChildren().get(0).getChildren();
        return DataTypes.MAP(toFlink(pair.get(0)), toFlink(pair.get(1)));
      case Struct:
        return DataTypes.ROW(
            field.getChildren().stream()
                .map(it -> DataTypes.FIELD(it.getName(), toFlink(it)))
                .collect(Collectors.toList()));
      default:
        throw new ValidationException("tarn: " + field + " has no type in Flink");
    }
  }

  static LogicalType keyOf(LogicalType map) {
    return map.getChildren().get(0);
  }

  static LogicalType valueOf(LogicalType map) {
    return map instanceof MapType ? map.getChildren().get(1) : new IntType();
  }

  private static Field field(String name, ArrowType type, Field... children) {
    return new Field(name, FieldType.nullable(type), List.of(children));
  }
}
