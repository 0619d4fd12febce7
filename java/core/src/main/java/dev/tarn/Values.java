package dev.tarn;

import static java.time.ZoneOffset.UTC;

import dev.tarn.internal.WireReader;
import dev.tarn.internal.WireWriter;
import java.io.File;
import java.io.InputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Rows on the wire. Each value is a tag and then its content; native/jni/src/rows is the other
 * side.
 */
final class Values {
  private static final int NULL = 0;
  private static final int BOOLEAN = 1;
  private static final int INT = 2;
  private static final int LONG = 3;
  private static final int FLOAT = 4;
  private static final int DOUBLE = 5;
  private static final int STRING = 6;
  private static final int BYTES = 7;
  private static final int FLOATS = 8;
  private static final int DECIMAL = 9;
  private static final int DATE = 10;
  private static final int TIME = 11;
  private static final int INSTANT = 12;
  private static final int DATE_TIME = 13;
  private static final int DURATION = 14;
  private static final int LIST = 15;
  private static final int MAP = 16;
  private static final int ROW = 17;
  private static final int SPOOLED = 18;

  private static final int DECIMAL_BYTES = 32;
  private static final BigDecimal LEAST_LONG = BigDecimal.valueOf(Long.MIN_VALUE);
  private static final BigDecimal GREATEST_LONG = BigDecimal.valueOf(Long.MAX_VALUE);

  private Values() {}

  static WireWriter write(WireWriter request, @Nullable Object value) {
    return write(request, value, 0);
  }

  private static WireWriter write(WireWriter request, @Nullable Object given, int depth) {
    Object value = JavaValues.standard(given);
    if (value == null) {
      return request.writeByte(NULL);
    } else if (value instanceof String text) {
      return request.writeByte(STRING).text(text);
    } else if (value instanceof Long || value instanceof Integer) {
      return request.writeByte(LONG).writeLong(((Number) value).longValue());
    } else if (value instanceof Double || value instanceof Float) {
      return request
          .writeByte(DOUBLE)
          .writeLong(Double.doubleToRawLongBits(((Number) value).doubleValue()));
    } else if (value instanceof Boolean flag) {
      return request.writeByte(BOOLEAN).flag(flag);
    } else if (value instanceof byte[] bytes) {
      return request.writeByte(BYTES).bytes(bytes);
    } else if (value instanceof float[] floats) {
      return request.writeByte(FLOATS).floats(floats);
    } else if (value instanceof BigDecimal decimal) {
      return writeDecimal(request, decimal);
    } else if (value instanceof InputStream bytes) {
      return writeSpooled(request, Spool.ofBlob(bytes));
    } else if (value instanceof Path file) {
      return writeSpooled(request, Spool.ofBlob(file));
    } else if (value instanceof File file) {
      return writeSpooled(request, Spool.ofBlob(file.toPath()));
    }
    return writeNested(request, value, JavaValues.deeper(depth));
  }

  /** The call closes the handle. If it is never sent, garbage collection does. */
  private static WireWriter writeSpooled(WireWriter request, Handle spool) {
    return request.writeByte(SPOOLED).writeLong(spool.id()).keepAlive(spool);
  }

  private static WireWriter writeNested(WireWriter request, Object value, int depth) {
    if (value instanceof Row row) {
      request.writeByte(ROW).writeInt(row.columns().size());
      row.forEach((column, cell) -> write(request.text(column), cell, depth));
      return request;
    } else if (value instanceof Collection<?> items) {
      return request.writeByte(LIST).list(items, (list, item) -> write(list, item, depth));
    } else if (value instanceof Map<?, ?> map) {
      return request
          .writeByte(MAP)
          .list(
              map.entrySet(),
              (list, entry) -> write(write(list, entry.getKey(), depth), entry.getValue(), depth));
    }
    return writeTemporal(request, value);
  }

  private static WireWriter writeTemporal(WireWriter request, Object value) {
    if (value instanceof Instant instant) {
      return writeInstant(request, INSTANT, instant);
    } else if (value instanceof LocalDateTime dateTime) {
      return writeInstant(request, DATE_TIME, dateTime.toInstant(UTC));
    } else if (value instanceof LocalDate date) {
      return writeInstant(request, DATE, date.atStartOfDay().toInstant(UTC));
    } else if (value instanceof LocalTime time) {
      return writeInstant(request, TIME, time.atDate(LocalDate.EPOCH).toInstant(UTC));
    } else if (value instanceof Duration duration) {
      return request
          .writeByte(DURATION)
          .writeLong(duration.toSeconds())
          .writeInt(duration.toNanosPart());
    }
    throw new InvalidInputException("no column can hold a " + value.getClass().getName());
  }

  private static WireWriter writeInstant(WireWriter request, int tag, Instant instant) {
    return request.writeByte(tag).writeLong(instant.getEpochSecond()).writeInt(instant.getNano());
  }

  private static WireWriter writeDecimal(WireWriter request, BigDecimal decimal) {
    BigDecimal shortest = decimal.stripTrailingZeros();
    // As an integer, it can be a key too.
    if (shortest.scale() <= 0
        && shortest.compareTo(LEAST_LONG) >= 0
        && shortest.compareTo(GREATEST_LONG) <= 0) {
      return request.writeByte(LONG).writeLong(shortest.longValue());
    }
    byte[] unscaled = shortest.unscaledValue().toByteArray();
    if (unscaled.length > DECIMAL_BYTES) {
      throw new InvalidInputException(
          "no column can hold a decimal of " + shortest.precision() + " digits");
    }
    byte[] sign = new byte[DECIMAL_BYTES - unscaled.length];
    Arrays.fill(sign, (byte) (shortest.signum() < 0 ? -1 : 0));
    return request.writeByte(DECIMAL).writeInt(shortest.scale()).raw(sign).raw(unscaled);
  }

  static List<Row> readRows(WireReader reply) {
    List<String> columns = reply.list(WireReader::text);
    return reply.list(
        row -> {
          @Nullable Object[] values = new Object[columns.size()];
          Arrays.setAll(values, column -> read(row));
          return new Row(columns, values);
        });
  }

  static Object readKey(WireReader reply) {
    return Objects.requireNonNull(read(reply));
  }

  private static @Nullable Object read(WireReader reply) {
    int tag = reply.readByte();
    return switch (tag) {
      case NULL -> null;
      case BOOLEAN -> reply.readByte() != 0;
      case INT -> reply.readInt();
      case LONG -> reply.readLong();
      case FLOAT -> Float.intBitsToFloat(reply.readInt());
      case DOUBLE -> Double.longBitsToDouble(reply.readLong());
      case STRING -> reply.text();
      case BYTES -> reply.bytes();
      case FLOATS -> reply.floats();
      case DECIMAL -> readDecimal(reply);
      case LIST -> reply.list(Values::read);
      case MAP -> readMap(reply);
      case ROW -> readRow(reply);
      default -> readTemporal(tag, Duration.ofSeconds(reply.readLong(), reply.readInt()));
    };
  }

  private static BigDecimal readDecimal(WireReader reply) {
    int scale = reply.readInt();
    return new BigDecimal(new BigInteger(reply.raw(DECIMAL_BYTES)), scale);
  }

  private static Map<@Nullable Object, @Nullable Object> readMap(WireReader reply) {
    Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
    for (int left = reply.readInt(); left > 0; left--) {
      map.put(read(reply), read(reply));
    }
    return Collections.unmodifiableMap(map);
  }

  private static Row readRow(WireReader reply) {
    Row.Builder row = Row.builder();
    for (int left = reply.readInt(); left > 0; left--) {
      row.set(reply.text(), read(reply));
    }
    return row.build();
  }

  private static Object readTemporal(int tag, Duration sinceEpoch) {
    try {
      return switch (tag) {
        case DATE -> LocalDate.ofInstant(Instant.EPOCH.plus(sinceEpoch), UTC);
        case TIME -> LocalTime.MIDNIGHT.plus(sinceEpoch);
        case INSTANT -> Instant.EPOCH.plus(sinceEpoch);
        case DATE_TIME -> LocalDateTime.ofInstant(Instant.EPOCH.plus(sinceEpoch), UTC);
        default -> sinceEpoch;
      };
    } catch (DateTimeException | ArithmeticException outOfRange) {
      throw new UnsupportedException(
          "java.time can't hold the time " + sinceEpoch + " after 1970; read it as Arrow");
    }
  }
}
