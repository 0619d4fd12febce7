package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Table;
import java.util.Base64;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Keys as a command line gives them. */
final class KeyText {
  private KeyText() {}

  static String column(Table table, String uri) {
    return table
        .keyColumn()
        .orElseThrow(() -> new InvalidInputException(uri + ": the table has no key column"));
  }

  /** Returns the key of a row that was read from that line. */
  static Object of(Row row, String keyColumn, long line) {
    Object key = row.toMap().get(keyColumn);
    if (key == null) {
      throw new InvalidInputException(
          "line " + line + ": the key \"" + keyColumn + "\" is missing or null");
    }
    return key;
  }

  static List<Object> parseAll(List<String> keys, Table table) {
    ArrowType type =
        table
            .keyColumn()
            .map(key -> table.schema().findField(key).getType())
            .orElse(ArrowType.Utf8.INSTANCE);
    return keys.stream().map(key -> parse(key, type)).toList();
  }

  private static Object parse(String key, ArrowType type) {
    try {
      return switch (type.getTypeID()) {
        case Int -> Long.parseLong(key);
        case Binary, LargeBinary, FixedSizeBinary -> Base64.getDecoder().decode(key);
        default -> key;
      };
    } catch (IllegalArgumentException malformed) {
      throw new InvalidInputException(
          "the key \""
              + key
              + "\" is not "
              + (type instanceof ArrowType.Int ? "an integer" : "Base64"));
    }
  }
}
