package dev.tarn;

import dev.tarn.internal.WireWriter;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An expression, and a value for each {@code ?} in it. */
record Sql(String text, List<@Nullable Object> parameters) {
  /** A lone {@code null} among variable arguments arrives as a null array. */
  static Sql of(String text, @Nullable Object @Nullable [] parameters) {
    return new Sql(
        Objects.requireNonNull(text, "SQL"),
        parameters == null ? Collections.singletonList(null) : Arrays.asList(parameters.clone()));
  }

  static WireWriter write(WireWriter request, Sql sql) {
    return Values.writeAll(request.text(sql.text), sql.parameters);
  }
}
