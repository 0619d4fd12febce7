package dev.tarn.spark;

import dev.tarn.LentBatches;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Shows Spark an array of Arrow's C data interface where it lies. */
final class LentColumn extends ColumnVector {
  // The places of an ArrowArray's fields.
  private static final int LENGTH = 0;
  private static final int NULL_COUNT = 8;
  private static final int OFFSET = 16;
  private static final int BUFFER_COUNT = 24;
  private static final int BUFFERS = 40;
  private static final int CHILDREN = 48;

  private static final long DAY_MILLIS = 86_400_000;

  /** Only held, so that the memory stays as long as Spark can reach it. */
  @SuppressWarnings("UnusedVariable")
  private final LentBatches owner;

  private final int nulls;
  private final long offset;
  private final long validity;

  /** The values, or the offsets of values that differ in size. */
  private final long values;

  private final long bytes;
  private final LentColumn[] children;
  private final Layout layout;

  /**
   * How values are stored, where Spark's type doesn't say.
   *
   * @param width of a value or an offset in bytes, or 0 where there are none
   * @param size of a list or binary value of fixed size, or else 0
   * @param scale makes a time into Spark's unit: a factor, or a divisor if it is negative
   */
  private record Layout(int width, boolean isUnsigned, int size, long scale) {
    static Layout of(ArrowType type) {
      return switch (type.getTypeID()) {
        case Int ->
            new Layout(
                ((ArrowType.Int) type).getBitWidth() / 8,
                !((ArrowType.Int) type).getIsSigned(),
                0,
                1);
        case FloatingPoint ->
            plain(
                ((ArrowType.FloatingPoint) type).getPrecision() == FloatingPointPrecision.HALF
                    ? 2
                    : 4);
        case Decimal -> plain(((ArrowType.Decimal) type).getBitWidth() / 8);
        case Date ->
            ((ArrowType.Date) type).getUnit() == DateUnit.DAY
                ? plain(4)
                : new Layout(8, false, 0, -DAY_MILLIS);
        case Time ->
            new Layout(
                ((ArrowType.Time) type).getBitWidth() / 8,
                false,
                0,
                nanos(((ArrowType.Time) type).getUnit()));
        case Timestamp -> inMicros(((ArrowType.Timestamp) type).getUnit());
        case Duration -> inMicros(((ArrowType.Duration) type).getUnit());
        case FixedSizeBinary ->
            new Layout(0, false, ((ArrowType.FixedSizeBinary) type).getByteWidth(), 1);
        case FixedSizeList ->
            new Layout(0, false, ((ArrowType.FixedSizeList) type).getListSize(), 1);
        case LargeUtf8, LargeBinary, LargeList -> plain(8);
        default -> plain(4);
      };
    }

    private static Layout plain(int width) {
      return new Layout(width, false, 0, 1);
    }

    private static Layout inMicros(TimeUnit unit) {
      return new Layout(8, false, 0, unit == TimeUnit.NANOSECOND ? -1000 : nanos(unit) / 1000);
    }

    private static long nanos(TimeUnit unit) {
      return switch (unit) {
        case SECOND -> 1_000_000_000;
        case MILLISECOND -> 1_000_000;
        case MICROSECOND -> 1000;
        case NANOSECOND -> 1;
      };
    }
  }

  private LentColumn(LentBatches owner, Field field, long array, long parentOffset) {
    super(Types.toSpark(field));
    this.owner = owner;
    layout = Layout.of(field.getType());
    boolean isAllNull = field.getType() instanceof ArrowType.Null;
    nulls = (int) word(array + (isAllNull ? LENGTH : NULL_COUNT));
    offset = parentOffset + word(array + OFFSET);
    validity = buffer(array, 0);
    values = buffer(array, 1);
    bytes = buffer(array, 2);
    children =
        children(
            owner,
            field.getChildren(),
            array,
            field.getType() instanceof ArrowType.Struct ? offset : 0);
  }

  /** The batch that {@code batches} has just given the address of. */
  static ColumnarBatch batch(LentBatches batches, long array) {
    return new ColumnarBatch(
        children(batches, batches.schema().getFields(), array, word(array + OFFSET)),
        (int) word(array + LENGTH));
  }

  private static LentColumn[] children(
      LentBatches owner, List<Field> fields, long array, long offset) {
    LentColumn[] children = new LentColumn[fields.size()];
    Arrays.setAll(
        children,
        at ->
            new LentColumn(owner, fields.get(at), word(word(array + CHILDREN) + 8L * at), offset));
    return children;
  }

  private static long buffer(long array, int number) {
    return number < word(array + BUFFER_COUNT) ? word(word(array + BUFFERS) + 8L * number) : 0;
  }

  private static long word(long address) {
    return Platform.getLong(null, address);
  }

  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return nulls > 0;
  }

  @Override
  public int numNulls() {
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return nulls != 0 && (validity == 0 || !bit(validity, row));
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(values, row);
  }

  @Override
  public byte getByte(int row) {
    return (byte) integer(row);
  }

  @Override
  public short getShort(int row) {
    return (short) integer(row);
  }

  @Override
  public int getInt(int row) {
    return (int) getLong(row);
  }

  @Override
  public long getLong(int row) {
    long stored = integer(row);
    if (layout.scale == 1) {
      return stored;
    }
    return layout.scale > 0
        ? Math.multiplyExact(stored, layout.scale)
        : Math.floorDiv(stored, -layout.scale);
  }

  @Override
  public float getFloat(int row) {
    return layout.width == 4
        ? Platform.getFloat(null, values + 4 * (offset + row))
        : widen((int) integer(row));
  }

  @Override
  public double getDouble(int row) {
    return Platform.getDouble(null, values + 8 * (offset + row));
  }

  @Override
  public @Nullable Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    }
    long address = values + layout.width * (offset + row);
    if (precision <= Decimal.MAX_LONG_DIGITS()) {
      return Decimal.createUnsafe(word(address), precision, scale);
    }
    byte[] unscaled =
        ByteBuffer.allocate(16)
            .putLong(layout.isUnsigned ? 0 : word(address + 8))
            .putLong(word(address))
            .array();
    return Decimal.apply(new BigDecimal(new BigInteger(unscaled), scale), precision, scale);
  }

  @Override
  public @Nullable UTF8String getUTF8String(int row) {
    return isNullAt(row) ? null : UTF8String.fromAddress(null, bytes + start(row), length(row));
  }

  @Override
  public byte @Nullable [] getBinary(int row) {
    if (isNullAt(row)) {
      return null;
    }
    byte[] copy = new byte[length(row)];
    Platform.copyMemory(
        null,
        (layout.size > 0 ? values : bytes) + start(row),
        copy,
        Platform.BYTE_ARRAY_OFFSET,
        copy.length);
    return copy;
  }

  @Override
  public @Nullable ColumnarArray getArray(int row) {
    return isNullAt(row)
        ? null
        : new ColumnarArray(children[0], Math.toIntExact(start(row)), length(row));
  }

  @Override
  public @Nullable ColumnarMap getMap(int row) {
    LentColumn[] parts = children[0].children;
    return isNullAt(row)
        ? null
        : new ColumnarMap(parts[0], parts[1], Math.toIntExact(start(row)), length(row));
  }

  @Override
  public ColumnVector getChild(int position) {
    return children[position];
  }

  private boolean bit(long bits, int row) {
    long at = offset + row;
    return ((Platform.getByte(null, bits + (at >> 3)) >> (at & 7)) & 1) == 1;
  }

  private long integer(int row) {
    long address = values + layout.width * (offset + row);
    if (layout.width == 8) {
      return word(address);
    }
    long signed =
        switch (layout.width) {
          case 4 -> Platform.getInt(null, address);
          case 2 -> Platform.getShort(null, address);
          default -> Platform.getByte(null, address);
        };
    return layout.isUnsigned ? signed & ((1L << (8 * layout.width)) - 1) : signed;
  }

  private long start(int row) {
    return layout.size > 0 ? layout.size * (offset + row) : integer(row);
  }

  private int length(int row) {
    return Math.toIntExact(start(row + 1) - start(row));
  }

  /** From the 16 bits of a half-precision float. */
  private static float widen(int half) {
    int exponent = (half >> 10) & 0x1f;
    int fraction = half & 0x3ff;
    float size =
        switch (exponent) {
          case 0 -> Math.scalb((float) fraction, -24);
          case 0x1f -> fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN;
          default -> Math.scalb((float) (fraction | 0x400), exponent - 25);
        };
    return (half & 0x8000) == 0 ? size : -size;
  }
}
