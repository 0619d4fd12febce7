package dev.tarn;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Which columns, or all if null, of which rows a read gives. */
record Selection(@Nullable List<String> columns, Source source) {
  static final Selection EVERYTHING = new Selection(null, Source.ALL);

  Selection select(String... names) {
    return new Selection(List.of(names), source);
  }

  Selection from(Source other) {
    return new Selection(columns, Objects.requireNonNull(other, "source"));
  }

  Bridge.ReadOptions toBridge() {
    return new Bridge.ReadOptions(columns, source);
  }
}
